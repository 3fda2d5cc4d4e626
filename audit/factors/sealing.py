"""Encrypts a factor under the site's secret key, for one person.

So whoever has only the database can neither read a factor, nor add one, nor move their own to
somebody else.
"""

import json
from base64 import urlsafe_b64encode
from collections.abc import Iterable
from typing import Any

from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from django.conf import settings
from django.utils.crypto import salted_hmac


def seal(person_id: int, secret: Any) -> str:
    return _cipher([settings.SECRET_KEY]).encrypt(json.dumps([person_id, secret]).encode()).decode()


def unseal(person_id: int, sealed: str, *, with_old_keys: bool = True) -> Any:
    """None if it was sealed for somebody else, or under a key that the site no longer has."""
    keys = [settings.SECRET_KEY, *(settings.SECRET_KEY_FALLBACKS if with_old_keys else [])]
    try:
        owner, secret = json.loads(_cipher(keys).decrypt(sealed))
    except (InvalidToken, ValueError):
        return None
    return secret if owner == person_id else None


def _cipher(keys: Iterable[str | bytes]) -> MultiFernet:
    derived = (salted_hmac("metis.factors", "", key, algorithm="sha256").digest() for key in keys)
    return MultiFernet([Fernet(urlsafe_b64encode(key)) for key in derived])
