"""Where Microsoft Entra ID and Google differ from plain OpenID Connect."""

import logging
from typing import Any

from django.conf import settings

logger = logging.getLogger(__name__)

Claims = dict[str, Any]


class Standard:
    subject_claim = "sub"  # who an access token stands for
    wrong_issuer = "is from another issuer than this site's provider"

    def to_ask(self) -> dict[str, str]:
        """Terminals are shared, so a session that the last person left must not be enough."""
        return {"prompt": "login", "max_age": "0"}

    def admits(self, token: Claims, *, is_new: bool) -> bool:
        """Whether the account is one of the site's own. It is asked at every sign-in."""
        return True

    def vouches_for_address(self, claims: Claims) -> bool:
        return claims.get("email_verified") in (True, "true")

    def is_an_id_token(self, claims: Claims) -> bool:
        """By any sign that only this provider gives."""
        return False


class Entra(Standard):
    subject_claim = "oid"  # `sub` differs for each application, so no admin could look it up
    wrong_issuer = (
        f"{Standard.wrong_issuer}; Entra ID issues its tokens from sts.windows.net until the "
        "API's manifest has requestedAccessTokenVersion 2"
    )

    def to_ask(self) -> dict[str, str]:
        """Entra cuts a token's life down to `max_age`, so with 0 it arrives expired."""
        return {"prompt": "login"}

    def admits(self, token: Claims, *, is_new: bool) -> bool:
        """A guest's token has the tenant's own issuer, but a name that is set elsewhere."""
        tenant = str(token.get("tid"))
        if tenant not in token["iss"] or tenant not in str(token.get("idp", tenant)):
            return False
        if "acct" not in token and is_new:
            logger.error("Nobody new can sign in until Entra's ID tokens have the claim acct.")
            return False
        return token.get("acct", 0) in (0, "0")

    def vouches_for_address(self, claims: Claims) -> bool:
        """`email` can be any text, unless the tenant has proved that it owns the domain."""
        if "email" in claims and "xms_edov" not in claims:
            logger.warning("An address was not trusted, as Entra sent no claim xms_edov with it.")
        return claims.get("xms_edov") in (True, "true", "1")

    def is_an_id_token(self, claims: Claims) -> bool:
        """Only an access token names the client that asked for it."""
        return "azp" not in claims and "appid" not in claims


class Google(Standard):
    def to_ask(self) -> dict[str, str]:
        """Google has no way to ask for credentials. `hd` only shortens its list of accounts."""
        domains = _configured("domains")
        hint = {"hd": domains[0] if len(domains) == 1 else "*"} if domains else {}
        return {"prompt": "select_account", **hint}

    def admits(self, token: Claims, *, is_new: bool) -> bool:
        domains = _configured("domains")
        return not domains or str(token.get("hd")).lower() in domains

    def vouches_for_address(self, claims: Claims) -> bool:
        """A personal account keeps a work address as verified after its owner has left."""
        is_googles = "hd" in claims or str(claims.get("email")).lower().endswith("@gmail.com")
        return is_googles and super().vouches_for_address(claims)


def current() -> Standard:
    return {"entra": Entra, "google": Google}.get(_configured("kind"), Standard)()


def _configured(name: str) -> Any:
    return settings.METIS_OIDC.get("settings", {}).get(name)
