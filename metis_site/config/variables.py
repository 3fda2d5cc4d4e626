"""Single variables: text, numbers, secrets and addresses."""

import os
from difflib import get_close_matches
from urllib.parse import SplitResult, urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from django.core.exceptions import ImproperlyConfigured

LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]

_asked_for: set[str] = set()


def text(name: str, default: str = "") -> str:
    """A blank variable counts as unset."""
    _asked_for.add(name)
    return os.environ.get(name, "").strip() or default


def positive_number(name: str, default: int) -> int:
    value = text(name, str(default))
    if not (value.isascii() and value.isdigit() and len(value) < 10 and int(value)):
        raise ImproperlyConfigured(f"{name} is {value!r}; give a whole number above 0.")
    return int(value)


def secret(name: str, shortest: int) -> str:
    value = text(name)
    is_weak = len(value) < shortest or len(set(value)) < 5 or value.startswith("django-insecure-")
    if value and is_weak:
        raise ImproperlyConfigured(
            f"{name} could be guessed; give {shortest} random characters or more, "
            "as from `openssl rand -hex 32`."
        )
    return value


def address(name: str, schemes: tuple[str, ...], example: str) -> SplitResult | None:
    if not (value := text(name)):
        return None
    try:
        parts = urlsplit(value)
        # A password's own / ? or # cuts the URL short, and leaves its @ further on.
        is_whole = "@" not in parts.path + parts.query and "#" not in value and " " not in value
        if is_whole and parts.scheme in schemes and parts.hostname and parts.port != 0:
            return parts
    except ValueError:
        pass
    encoded = ", with the password percent-encoded" if "PASSWORD" in example else ""
    raise ImproperlyConfigured(f"{name} cannot be read; give it as {example}{encoded}.")


def web_address(name: str, example: str) -> SplitResult | None:
    """An address that browsers send passwords to."""
    parts = address(name, ("https", "http"), example)
    if parts and (parts.query or "@" in parts.netloc or not parts.netloc.isascii()):
        raise ImproperlyConfigured(f"{name} cannot be read; give it as {example}.")
    if parts and parts.scheme == "http" and host_in(parts) not in LOOPBACK:
        raise ImproperlyConfigured(
            f"{name} would put plain HTTP on the network; give an https address, as {example}."
        )
    return parts


def host_in(parts: SplitResult) -> str:
    host = parts.hostname or ""
    return f"[{host}]" if ":" in host else host


def time_zone(name: str) -> str:
    value = text(name, "UTC")
    try:
        ZoneInfo(value)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ImproperlyConfigured(
            f"{name} is {value!r}, which is no time zone; give one such as Europe/Dublin."
        ) from None
    return value


def require(whose: str, *names: str) -> None:
    if missing := [name for name in names if not text(name)]:
        listed = " and ".join(filter(None, [", ".join(missing[:-1]), missing[-1]]))
        raise ImproperlyConfigured(
            f"{whose} needs {listed} to be set; see docs/operating/settings.md."
        )


def refuse_misspellings() -> None:
    """Call it last. A slip in a name would otherwise leave its default quietly in force."""
    unset = [name for name in _asked_for if name not in os.environ]
    for name in sorted(set(os.environ) - _asked_for):
        if name.startswith("METIS_") and (meant := get_close_matches(name, unset, 1, cutoff=0.9)):
            raise ImproperlyConfigured(f"{name} is not a setting; did you mean {meant[0]}?")
