"""`METIS_HOME` and `METIS_BASE_URL`: where the site keeps its files, and where people find it."""

import os
from pathlib import Path

from django.core.exceptions import ImproperlyConfigured

from metis_site.config import variables

LAST_URL = "last_url"

_EXAMPLE = "https://metis.example.org"


def base_url() -> str:
    """Unset, it is where `metis serve` last listened, so that every process links there.

    So a command that is given only a production site's home knows it for one, and stops.
    """
    parts = variables.web_address("METIS_BASE_URL", _EXAMPLE)
    if parts is None:
        try:
            return (_named_home().resolve() / LAST_URL).read_text(encoding="utf-8").strip()
        except OSError:
            return "http://127.0.0.1:8000"
    if parts.path.strip("/"):
        raise ImproperlyConfigured(
            f"METIS_BASE_URL has a path, but Metis needs a host of its own; give it as {_EXAMPLE}."
        )
    # As a browser writes an origin, since the two are compared as text.
    is_usual_port = parts.port in (None, 443 if parts.scheme == "https" else 80)
    return f"{parts.scheme}://{variables.host_in(parts)}{'' if is_usual_port else f':{parts.port}'}"


def open_home(*, production: bool) -> Path:
    if production and not _named_home().is_absolute():
        raise ImproperlyConfigured(
            "METIS_HOME would move with each process's working folder; give an absolute path."
        )
    home = _named_home().resolve()
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        (home / "keys").mkdir(mode=0o700, exist_ok=True)
        trouble = None if os.access(home, os.W_OK) else "it is read-only"
    except OSError as error:
        trouble = error.strerror
    if trouble:
        raise ImproperlyConfigured(
            f"METIS_HOME is {home}, which cannot be used ({trouble}); "
            "set it to a folder that you can write to."
        )
    return home


def _named_home() -> Path:
    return Path(variables.text("METIS_HOME", ".metis")).expanduser()
