"""`METIS_HOME` and `METIS_BASE_URL`: where the site keeps its files, and where people find it."""

import os
from pathlib import Path

from django.conf.locale import LANG_INFO
from django.core.exceptions import ImproperlyConfigured
from django.utils.translation import to_language

from audit.doors.language import ENGLISH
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


# The languages of the worker's pages: those that Metis carries, and those that a plant adds.

LOCALE_DIR = Path(__file__).resolve().parents[1] / "locale"
COMPILED = "*/LC_MESSAGES/django.mo"


def offered_languages(plants_own: Path) -> list[tuple[str, str]]:
    """Each language's code, and its name in itself."""
    locales = {mo.parts[-3] for folder in (LOCALE_DIR, plants_own) for mo in folder.glob(COMPILED)}
    return [(ENGLISH, "English"), *((to_language(one), _name(one)) for one in sorted(locales))]


def _name(locale: str) -> str:
    name = str(LANG_INFO.get(to_language(locale), {}).get("name_local", ""))
    if not name:
        from babel import Locale, UnknownLocaleError

        try:
            name = Locale.parse(locale).get_display_name() or locale
        except (UnknownLocaleError, ValueError):
            return locale
    return name[0].upper() + name[1:]


# The mark that a restore leaves in a home until it has ended. It imports nothing of Django's.

RESTORE_UNFINISHED = (
    "A restore is running in this home, or was stopped; run `metis restore` to its end."
)


def restore_mark_in(home: Path) -> Path:
    return home / "restore-unfinished"
