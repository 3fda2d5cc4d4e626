"""What a 401 from MCP or REST tells a client about getting an access token."""

from django.conf import settings

from audit.people.roles import Channel
from audit.refusals import NotIdentified, Refusal

WELL_KNOWN = ".well-known/oauth-protected-resource"
PATHS = {Channel.MCP: "mcp", Channel.API: "v1"}


def resource_of(channel: Channel) -> str:
    return f"{settings.METIS_BASE_URL}/{PATHS[channel]}"


def headers_for(refusal: Refusal, channel: Channel, authorization: str) -> dict[str, str]:
    if not (isinstance(refusal, NotIdentified) and settings.METIS_OIDC):
        return refusal.headers
    parts = {
        # RFC 6750: a request that sent no bearer token gets no error code.
        "error": "invalid_token" if authorization.lower().startswith("bearer ") else "",
        "resource_metadata": f"{settings.METIS_BASE_URL}/{WELL_KNOWN}/{PATHS[channel]}",
        "scope": settings.METIS_OIDC_SCOPE,
    }
    listed = ", ".join(f'{name}="{value}"' for name, value in parts.items() if value)
    return {"WWW-Authenticate": f"Bearer {listed}"}
