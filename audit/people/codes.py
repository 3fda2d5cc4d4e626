"""Short one-time codes, made to be read from paper and typed."""

import secrets

from django.utils.crypto import salted_hmac

_ALPHABET = "0123456789ABCDEFGHJKMNPQRSTVWXYZ"  # Crockford's, which has no I, L, O or U
_LOOK_ALIKES = str.maketrans("ILO", "110")
_HALF = 5


def new_code() -> str:
    halves = ("".join(secrets.choice(_ALPHABET) for _ in range(_HALF)) for _ in range(2))
    return "-".join(halves)


def code_hash(typed: str) -> str:
    """Case, spaces, dashes and look-alike letters make no difference."""
    return secret_hash("".join(filter(str.isalnum, typed)).upper().translate(_LOOK_ALIKES))


def secret_hash(secret: str) -> str:
    """Keyed with the site's secret, so that a copy of the database cannot be searched for codes."""
    return salted_hmac("metis.codes", secret, algorithm="sha256").hexdigest()
