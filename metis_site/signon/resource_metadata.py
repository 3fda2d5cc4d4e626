"""Tells a client which provider issues tokens for MCP and REST (RFC 9728)."""

from django.conf import settings
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.http import require_safe

from audit.people.roles import Channel
from audit.refusals import Unavailable
from metis_site.api.challenges import PATHS, WELL_KNOWN, resource_of
from metis_site.signon import signing_keys


@require_safe
def metadata(request: HttpRequest, channel: Channel) -> JsonResponse:
    provider = signing_keys.of_this_site()
    try:
        provider.get_jwk_set()  # which finds out how the provider spells its name
    except Unavailable as refusal:
        return JsonResponse({"detail": str(refusal)}, status=503, headers=refusal.headers)
    scopes = settings.METIS_OIDC_SCOPE.split()
    document = {
        "resource": resource_of(channel),
        "resource_name": "Metis",
        "authorization_servers": [provider.issuer],
        "bearer_methods_supported": ["header"],
        **({"scopes_supported": scopes} if scopes else {}),
    }
    return JsonResponse(document)


urlpatterns = [
    path(f"{WELL_KNOWN}/{name}", metadata, {"channel": channel}) for channel, name in PATHS.items()
]
