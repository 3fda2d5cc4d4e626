"""The provider's issuer name and public keys, from its discovery document."""

import logging
import threading
import time
from dataclasses import dataclass
from functools import cache
from math import inf
from typing import Any
from urllib.parse import urlsplit

import httpx2

from audit.people.subjects import site_issuer
from audit.refusals import Unavailable
from metis_site.config.variables import LOOPBACK

logger = logging.getLogger(__name__)

FRESH_SECONDS = 300  # so a key that the provider withdraws stops working within this time
USABLE_SECONDS = 3_600  # while the provider cannot be reached
BETWEEN_FETCHES_SECONDS = 10  # anyone can send a token that names an unknown key
PATIENCE_SECONDS = 5
WAIT_FOR_ANOTHER_SECONDS = 1


@dataclass(frozen=True)
class Published:
    issuer: str  # exactly as tokens have it, which may be with a closing slash
    keys: list[dict[str, Any]]
    fetched_at: float

    def named(self, key_id: object) -> list[dict[str, Any]]:
        return [key for key in self.keys if key_id in (None, key.get("kid"))]


class _Cache:
    def __init__(self, issuer: str) -> None:
        self.issuer, self.published = issuer, Published(issuer, [], -inf)
        self._tried_at, self._fetching = -inf, threading.Lock()

    def get(self, key_id: object) -> Published:
        if self._age() > FRESH_SECONDS or not self.published.named(key_id):
            self._refresh(can_wait=self._age() > USABLE_SECONDS or not self.published.named(key_id))
        if self._age() > USABLE_SECONDS:
            raise Unavailable("The sign-on provider cannot be reached just now; try again.")
        return self.published

    def _age(self) -> float:
        return time.monotonic() - self.published.fetched_at

    def _refresh(self, *, can_wait: bool) -> None:
        """One thread fetches, so that a provider which hangs cannot hold up callers with keys."""
        if not self._fetching.acquire(timeout=WAIT_FOR_ANOTHER_SECONDS * can_wait):
            return
        try:
            if time.monotonic() - self._tried_at >= BETWEEN_FETCHES_SECONDS:
                try:
                    self.published = _fetch(self.issuer)
                except (
                    httpx2.HTTPError,
                    httpx2.InvalidURL,
                    ValueError,
                    KeyError,
                    TypeError,
                ) as error:
                    logger.error("METIS_OIDC_ISSUER gave no usable signing keys: %r", error)
                self._tried_at = time.monotonic()
        finally:
            self._fetching.release()


def published(key_id: object = None) -> Published:
    """Fetched again when it is old, or lacks this key, as it does after a rotation."""
    return _cache_for(site_issuer()).get(key_id)


_cache_for = cache(_Cache)


def _fetch(issuer: str) -> Published:
    direct = dict.fromkeys(f"all://{host}" for host in LOOPBACK)
    with httpx2.Client(timeout=PATIENCE_SECONDS, mounts=direct) as client:
        about = client.get(f"{issuer}/.well-known/openid-configuration").raise_for_status().json()
        if about["issuer"] not in (issuer, f"{issuer}/"):
            raise ValueError("its discovery document names another issuer")
        where = urlsplit(str(about["jwks_uri"]))
        if where.scheme != "https" and where[:2] != urlsplit(issuer)[:2]:
            raise ValueError("its jwks_uri is not an https address")
        keys = [dict(key) for key in client.get(where.geturl()).raise_for_status().json()["keys"]]
    signing = [key for key in keys if key.get("use", "sig") == "sig"]
    return Published(about["issuer"], signing, time.monotonic())
