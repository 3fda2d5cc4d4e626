"""Reads what the settings need from the environment and `METIS_HOME`, or says what is wrong."""

import os
from pathlib import Path
from urllib.parse import urlsplit

from django.core.exceptions import ImproperlyConfigured

LOOPBACK = ["127.0.0.1", "localhost", "[::1]"]
LAST_URL = "last_url"


def open_home(setting: str) -> Path:
    home = Path(setting).expanduser().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "keys").mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise ImproperlyConfigured(
            f"METIS_HOME is {home}, which cannot be used ({error.strerror}); "
            "set it to a folder that you can write to."
        ) from error
    return home


def base_url(setting: str, home: Path) -> str:
    """Unset, it is where `metis serve` last listened, so that every process links there."""
    if not setting:
        served = home / LAST_URL
        return served.read_text().strip() if served.exists() else "http://127.0.0.1:8000"
    parts = urlsplit(setting)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.path.strip("/"):
        raise ImproperlyConfigured(
            f"METIS_BASE_URL is {setting!r}; give a scheme and a host, as https://metis.example.org."
        )
    return f"{parts.scheme}://{parts.netloc}"


def positive_number(name: str, default: int) -> int:
    text = os.environ.get(name, "").strip() or str(default)
    if not (text.isascii() and text.isdigit() and 0 < int(text) < 10**9):
        raise ImproperlyConfigured(f"{name} is {text!r}; give a whole number above 0.")
    return int(text)
