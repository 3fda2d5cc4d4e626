"""The languages of the worker's pages: those that Metis carries, and those that a plant adds."""

from pathlib import Path

from django.conf.locale import LANG_INFO
from django.utils.translation import to_language

from audit.inputs.language import ENGLISH

CARRIED = Path(__file__).resolve().parents[1] / "locale"
COMPILED = "*/LC_MESSAGES/django.mo"


def offered(plants_own: Path) -> list[tuple[str, str]]:
    """Each language's code, and its name in itself."""
    locales = {mo.parts[-3] for folder in (CARRIED, plants_own) for mo in folder.glob(COMPILED)}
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
