"""`METIS_OIDC_*`"""

from typing import Any

from django.core.exceptions import ImproperlyConfigured

from metis_site.config import variables
from metis_site.config.variables import text

_NEEDED = ("METIS_OIDC_ISSUER", "METIS_OIDC_CLIENT_ID", "METIS_OIDC_CLIENT_SECRET")


def provider() -> dict[str, Any]:
    """The provider, as allauth declares one. Empty where there is none."""
    name, claim = text("METIS_OIDC_NAME", "your work account"), text("METIS_OIDC_CLAIM", "email")
    issuer, client_id, secret = map(text, _NEEDED)
    if not (issuer or client_id or secret):
        return {}
    variables.require("Single sign-on", *_NEEDED)
    variables.web_address("METIS_OIDC_ISSUER", "https://id.example.org/realms/plant")
    if len(issuer) > 200:
        raise ImproperlyConfigured("METIS_OIDC_ISSUER is too long; the limit is 200 characters.")
    issuer = issuer.removesuffix("/.well-known/openid-configuration").rstrip("/")
    return {
        "provider_id": issuer,  # a subject means something only to the issuer that gave it
        "name": name,
        "client_id": client_id,
        "secret": secret,
        "settings": {"server_url": issuer, "oauth_pkce_enabled": True, "naming_claim": claim},
    }


def audience() -> str:
    """One more that access tokens may have, for a provider that ignores `resource`."""
    named = text("METIS_OIDC_AUDIENCE")
    if named and named == text("METIS_OIDC_CLIENT_ID"):
        raise ImproperlyConfigured(
            "METIS_OIDC_AUDIENCE is the client id, so ID tokens would pass for access tokens; "
            "register the API at the provider under a name of its own."
        )
    return named


def scope() -> str:
    """What clients are told to ask the provider for."""
    named = " ".join(text("METIS_OIDC_SCOPE").split())
    if not (named.isascii() and named.isprintable()) or set(named) & set('"\\'):
        raise ImproperlyConfigured("METIS_OIDC_SCOPE cannot be read; give scopes between spaces.")
    return named
