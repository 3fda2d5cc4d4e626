"""The provider's issuer name and public keys, from its discovery document."""

import logging
import time
from contextlib import suppress
from functools import cache
from math import inf
from typing import Any
from urllib.parse import urlsplit

import jwt

from audit.people.subjects import site_issuer
from audit.refusals import Unavailable

logger = logging.getLogger(__name__)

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
