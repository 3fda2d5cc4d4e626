"""`METIS_OIDC_*`"""

import re
from typing import Any
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

from metis_site.config import variables
from metis_site.config.variables import text

_NEEDED = ("METIS_OIDC_ISSUER", "METIS_OIDC_CLIENT_ID", "METIS_OIDC_CLIENT_SECRET")
_KINDS = ("standard", "entra", "google")
_SIGNING = ("provider", "second_factor")
_KIND_BY_HOST = {
    "login.microsoftonline.com": "entra",
    "login.microsoftonline.us": "entra",
    "login.partner.microsoftonline.cn": "entra",
    "accounts.google.com": "google",
}
# The last is the tenant of all personal Microsoft accounts.
_SHARED_TENANTS = {"common", "organizations", "consumers", "9188040d-6c67-4c5b-b112-36a304b66dad"}


def provider() -> dict[str, Any]:
    """The provider, as allauth declares one. Empty where there is none."""
    name, claim = text("METIS_OIDC_NAME", "your work account"), text("METIS_OIDC_CLAIM", "email")
    issuer, client_id, secret = map(text, _NEEDED)
    kind, signing = _one_of("METIS_OIDC_KIND", _KINDS), _one_of("METIS_OIDC_SIGNING", _SIGNING)
    domains = text("METIS_OIDC_DOMAINS").lower().replace(",", " ").split()
    if not (issuer or client_id or secret):
        return {}
    variables.require("Single sign-on", *_NEEDED)
    variables.web_address("METIS_OIDC_ISSUER", "https://id.example.org/realms/plant")
    if len(issuer) > 200:
        raise ImproperlyConfigured("METIS_OIDC_ISSUER is too long; the limit is 200 characters.")
    issuer = issuer.removesuffix("/.well-known/openid-configuration").rstrip("/")
    kind = kind or _KIND_BY_HOST.get(urlsplit(issuer).hostname or "", "standard")
    _refuse_what_is_unsafe(kind, issuer, signing, domains)
    both_ways = [issuer, issuer.partition("://")[2]]  # Google's tokens may leave out the scheme
    return {
        "provider_id": issuer,  # a subject means something only to the issuer that gave it
        "name": name,
        "client_id": client_id,
        "secret": secret,
        "settings": {
            "server_url": issuer,
            "oauth_pkce_enabled": True,
            "fetch_userinfo": kind == "standard",  # the others put everything in the ID token
            "openid_configuration_overrides": {"issuer": both_ways} if kind == "google" else {},
            "kind": kind,
            "naming_claim": claim,
            "domains": domains,
            "authenticates_again": kind != "google" and signing != "second_factor",
        },
    }


def _one_of(name: str, choices: tuple[str, ...]) -> str:
    if (value := text(name).lower()) not in ("", *choices):
        raise ImproperlyConfigured(f"{name} is {value!r}; give one of {', '.join(choices)}.")
    return value


def _refuse_what_is_unsafe(kind: str, issuer: str, signing: str, domains: list[str]) -> None:
    if kind == "entra" and _SHARED_TENANTS.intersection(urlsplit(issuer.lower()).path.split("/")):
        raise ImproperlyConfigured(
            "METIS_OIDC_ISSUER would admit accounts from outside your tenant; give it as "
            "https://login.microsoftonline.com/TENANT_ID/v2.0."
        )
    if kind == "google" and signing == "provider":
        raise ImproperlyConfigured(
            "METIS_OIDC_SIGNING is provider, but Google cannot make a person sign in again; "
            "leave it unset."
        )
    if domains and kind != "google":
        raise ImproperlyConfigured(
            "METIS_OIDC_DOMAINS is checked only for Google, and would keep nobody out here; "
            "unset it, and limit who may sign in at the provider."
        )
    if not all(re.fullmatch(r"[a-z0-9-]+(\.[a-z0-9-]+)+", domain) for domain in domains):
        raise ImproperlyConfigured(
            "METIS_OIDC_DOMAINS cannot be read; give it as example.org, example.com."
        )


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
