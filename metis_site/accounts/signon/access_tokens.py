"""Checks an OAuth access token from the site's provider. It says who is calling, and no more."""

import logging
import time
from contextlib import suppress
from functools import cache
from math import inf
from typing import Any
from urllib.parse import urlsplit

import jwt
from django.conf import settings
from django.http import HttpRequest, JsonResponse
from django.urls import path
from django.views.decorators.http import require_safe

from audit.people.callers import RESOURCE_PATHS, WELL_KNOWN, resource_of, scope_for
from audit.people.roles import Channel
from audit.people.subjects import site_issuer
from audit.refusals import NotIdentified, Unavailable
from metis_site.accounts.signon import dialects

logger = logging.getLogger(__name__)

# Only public-key ones: under HS256, the provider's public key would serve as the secret.
ALGORITHMS = (
    *(f"{kind}{bits}" for kind in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    "EdDSA",
)
CLOCK_SKEW_SECONDS = 30
LONGEST = 16_384

_KEY_TYPES = {"RS": "RSA", "PS": "RSA", "ES": "EC", "Ed": "OKP"}
_TYPES = ("jwt", "at+jwt", "application/at+jwt")
_FAULTS: dict[type[Exception], str] = {
    jwt.ExpiredSignatureError: "has expired; get a new one",
    jwt.ImmatureSignatureError: "is not valid yet; check the provider's clock",
    jwt.InvalidIssuerError: "{wrong_issuer}",
    jwt.InvalidAudienceError: "is for another audience; ask for the resource {resource}",
    jwt.MissingRequiredClaimError: "lacks one of the claims iss, sub, aud and exp",
}


def subject_of(token: str, channel: Channel) -> str:
    """A token for MCP does not open REST, where a reviewer's could vote."""
    resource, dialect = resource_of(channel), dialects.current()
    try:
        claims = _verified(token, [resource, *filter(None, [settings.METIS_OIDC_AUDIENCE])])
    except (jwt.PyJWTError, OverflowError, TypeError) as error:
        fault = _FAULTS.get(type(error), "is not a well-formed JWT")
        raise _refused(fault.format(resource=resource, wrong_issuer=dialect.wrong_issuer)) from None
    if (
        "at_hash" in claims
        or claims.get("typ") in ("ID", "Refresh", "Logout")
        or "events" in claims
        or dialect.is_an_id_token(claims)
    ):
        raise _refused("is another kind of token, such as an ID token")
    if "cnf" in claims:
        raise _refused("is bound to its sender, which Metis cannot check; ask for a bearer token")
    if dialect.subject_claim not in claims:
        raise _refused(f"lacks the claim {dialect.subject_claim}")
    return str(claims[dialect.subject_claim])


def _verified(token: str, audiences: list[str]) -> dict[str, Any]:
    """The key comes from the provider alone, whatever key or address the header offers."""
    if len(token) > LONGEST:
        raise _refused(f"is over {LONGEST:,} characters long")
    header = jwt.get_unverified_header(token)
    if (algorithm := header.get("alg")) not in ALGORITHMS:
        raise _refused("is not signed with a public-key algorithm, such as RS256 or ES256")
    if str(header.get("typ", "jwt")).lower() not in _TYPES:
        raise _refused("is another kind of token, such as an ID token")
    provider = of_this_site()
    for key in provider.named(header.get("kid")):
        if key.key_type == _KEY_TYPES[algorithm[:2]]:
            with suppress(jwt.InvalidSignatureError, jwt.InvalidKeyError):
                return jwt.decode(
                    token,
                    key.key,
                    algorithms=[algorithm],
                    audience=audiences,
                    issuer=provider.issuer,
                    leeway=CLOCK_SKEW_SECONDS,
                    options={
                        "require": ["iss", "sub", "aud", "exp"],
                        "enforce_minimum_key_length": True,
                    },
                )
    raise _refused("is not signed by any of the provider's keys")


def _refused(fault: str) -> NotIdentified:
    return NotIdentified(f"That access token {fault}.")


# The provider's issuer name and public keys, from its discovery document.

FRESH_SECONDS = 300  # so a key that the provider withdraws stops working within this time
USABLE_SECONDS = 3_600  # while the provider cannot be reached
BETWEEN_FETCHES_SECONDS = 10  # anyone can send a token that names an unknown key
TIMEOUT_SECONDS = 3


class ProviderKeys(jwt.PyJWKClient):
    """Adds discovery to PyJWT's client, and rides out an outage of the provider.

    Left alone, the client would try a provider that hangs for each token in turn, and those
    requests would tie up every thread of the server.
    """

    def __init__(self, issuer: str) -> None:
        super().__init__(
            issuer,
            lifespan=FRESH_SECONDS,
            timeout=TIMEOUT_SECONDS,
            cooldown_duration=BETWEEN_FETCHES_SECONDS,
        )
        self.issuer = issuer  # once fetched, as tokens have it, which may be with a closing slash
        self._last_fetched, self._fetched_at, self._failed_at = None, -inf, -inf

    def named(self, key_id: str | None) -> list[jwt.PyJWK]:
        """A token that names no key may be signed by any."""
        if key_id is None:
            return [key for key in self.get_jwk_set().keys if key.public_key_use in (None, "sig")]
        with suppress(jwt.PyJWKClientError):
            return [self.get_signing_key(key_id)]
        return []

    def fetch_data(self) -> Any:
        if time.monotonic() - self._failed_at >= BETWEEN_FETCHES_SECONDS:
            try:
                self._discover()
                self._last_fetched, self._fetched_at = super().fetch_data(), time.monotonic()
            except (jwt.PyJWTError, OSError, ValueError, KeyError) as error:
                logger.error("METIS_OIDC_ISSUER gave no usable signing keys: %r", error)
                self._failed_at = time.monotonic()
        # What is returned here is kept for `FRESH_SECONDS` more.
        if time.monotonic() - self._fetched_at > USABLE_SECONDS - FRESH_SECONDS:
            raise Unavailable("The sign-on provider cannot be reached just now; try again.")
        return self._last_fetched

    def _discover(self) -> None:
        issuer = self.issuer.rstrip("/")
        address = f"{issuer}/.well-known/openid-configuration"
        about = jwt.PyJWKClient(address, cache_jwk_set=False, timeout=TIMEOUT_SECONDS).fetch_data()
        if about["issuer"] not in (issuer, f"{issuer}/"):
            raise ValueError("its discovery document names another issuer")
        where = urlsplit(str(about["jwks_uri"]))
        if where.scheme != "https" and where[:2] != urlsplit(issuer)[:2]:
            raise ValueError("its jwks_uri is not an https address")
        self.issuer, self.uri = about["issuer"], where.geturl()


def of_this_site() -> ProviderKeys:
    return _for_issuer(site_issuer())


_for_issuer = cache(ProviderKeys)


# Tells a client which provider issues tokens for MCP and REST (RFC 9728).


@require_safe
def metadata(request: HttpRequest, channel: Channel) -> JsonResponse:
    provider = of_this_site()
    try:
        provider.get_jwk_set()  # which finds out how the provider spells its name
    except Unavailable as refusal:
        return JsonResponse({"detail": str(refusal)}, status=503, headers=refusal.headers)
    scopes = scope_for(channel).split()
    document = {
        "resource": resource_of(channel),
        "resource_name": "Metis",
        "authorization_servers": [provider.issuer],
        "bearer_methods_supported": ["header"],
        **({"scopes_supported": scopes} if scopes else {}),
    }
    return JsonResponse(document)


urlpatterns = [
    path(f"{WELL_KNOWN}/{name}", metadata, {"channel": channel})
    for channel, name in RESOURCE_PATHS.items()
]
