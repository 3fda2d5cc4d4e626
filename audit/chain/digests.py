"""Salted digests: how the chain commits to words and identities without holding them."""

import hmac
import json
import secrets
from datetime import UTC, date, datetime
from functools import partial
from typing import Any

# Migrations write a partial out in full, where they would import a function from this module.
new_salt = partial(secrets.token_hex, 16)


def salted_digest(salt: str, value: Any) -> str:
    return hmac.digest(salt.encode(), _ENCODER.encode(value).encode(), "sha256").hex()


def timestamp(moment: datetime) -> str:
    """A time as CHAP writes it."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _moment(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"A {type(value).__name__} has no agreed form in a digest.")


_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_moment)
