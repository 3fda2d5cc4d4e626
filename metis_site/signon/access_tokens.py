"""Checks an OAuth access token from the site's provider. It says who is calling, and no more."""

from contextlib import suppress
from typing import Any

import jwt
from django.conf import settings

from audit.people.roles import Channel
from audit.refusals import NotIdentified
from metis_site.api.challenges import resource_of
from metis_site.signon import dialects, signing_keys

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
    jwt.InvalidIssuerError: "is from another issuer than this site's provider",
    jwt.InvalidAudienceError: "is for another audience; ask for the resource {resource}",
    jwt.MissingRequiredClaimError: "lacks one of the claims iss, sub, aud and exp",
}


def subject_of(token: str, channel: Channel) -> str:
    """A token for MCP does not open REST, where a reviewer's could vote."""
    resource = resource_of(channel)
    try:
        claims = _verified(token, [resource, *filter(None, [settings.METIS_OIDC_AUDIENCE])])
    except (jwt.PyJWTError, OverflowError, TypeError) as error:
        fault = _FAULTS.get(type(error), "is not a well-formed JWT")
        raise _refused(fault.format(resource=resource)) from None
    if (
        "at_hash" in claims
        or claims.get("typ") in ("ID", "Refresh", "Logout")
        or "events" in claims
        or dialects.current().is_an_id_token(claims)
    ):
        raise _refused("is another kind of token, such as an ID token")
    if "cnf" in claims:
        raise _refused("is bound to its sender, which Metis cannot check; ask for a bearer token")
    return str(claims["sub"])


def _verified(token: str, audiences: list[str]) -> dict[str, Any]:
    """The key comes from the provider alone, whatever key or address the header offers."""
    if len(token) > LONGEST:
        raise _refused(f"is over {LONGEST:,} characters long")
    header = jwt.get_unverified_header(token)
    if (algorithm := header.get("alg")) not in ALGORITHMS:
        raise _refused("is not signed with a public-key algorithm, such as RS256 or ES256")
    if str(header.get("typ", "jwt")).lower() not in _TYPES:
        raise _refused("is another kind of token, such as an ID token")
    provider = signing_keys.of_this_site()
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
