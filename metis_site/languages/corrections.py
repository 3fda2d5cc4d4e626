"""A plant's own catalogues, in `METIS_HOME/locale`. They come before those that Metis carries."""

from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message
from django.conf import settings
from django.utils.translation import to_locale

from audit.inputs.verbs import Result
from audit.refusals import InvalidInput, quoted
from metis_site.config.languages import CARRIED
from metis_site.languages import catalogues

_HEADER = """\
# This plant's own wording. Fill in msgstr only where you want to change or add something.
# An empty one leaves Metis's model-made translation, shown above it, or else the English.
# Then run `metis language compile`, and restart Metis."""


class Coverage(Result):
    language: str
    strings: int
    from_the_plant: int
    left_in_english: int


def start(language: str) -> Path:
    """Write a file with every string. Done again, it adds new strings and keeps what was typed."""
    locale = _locale(language)
    path = catalogues.path_of(_folder(), locale)
    own, carried = _read(_folder(), locale), _read(CARRIED, locale)
    fresh = Catalog(locale=locale, header_comment=_HEADER, project="Metis", fuzzy=False)
    if path.exists():
        fresh.mime_headers = own.mime_headers
    for message in _every_string():
        ours = carried.get(message.id, message.context)
        theirs = own.get(message.id, message.context) or Message(message.id)
        fresh.add(
            message.id,
            theirs.string,
            message.locations,
            theirs.flags,
            auto_comments=catalogues.forms(ours.string) if ours else (),
            user_comments=theirs.user_comments,
            context=message.context,
        )
    for message in catalogues.translated(own):  # such as a correction to one of Django's strings
        if fresh.get(message.id, message.context) is None:
            fresh[message.id] = message
    catalogues.write(path, fresh)
    return path


def compile_all() -> None:
    """Nothing is compiled unless every file is sound."""
    found = {path: catalogues.read(path) for path in catalogues.all_in(_folder())}
    for path, catalogue in found.items():
        if (locale := _locale(path.parts[-3])) != path.parts[-3]:
            raise InvalidInput(f"{path.parents[1]} would not be found; name it {locale}.")
        if faults := list(catalogues.faults(catalogue)):
            raise InvalidInput("\n".join([f"Nothing was compiled. In {path}:", *faults]))
    for path, catalogue in found.items():
        catalogues.compile_file(path, catalogue)


def coverage() -> list[Coverage]:
    needed = {(one.context, one.id) for one in _every_string()}
    paths = [*catalogues.all_in(CARRIED), *catalogues.all_in(_folder())]
    found = []
    for locale in sorted({path.parts[-3] for path in paths}):
        carried, own = (
            {(one.context, one.id) for one in catalogues.translated(_read(folder, locale))}
            for folder in (CARRIED, _folder())
        )
        found.append(
            Coverage(
                language=locale,
                strings=len(needed),
                from_the_plant=len(own),
                left_in_english=len(needed - carried - own),
            )
        )
    return found


def _folder() -> Path:
    return Path(settings.LOCALE_PATHS[0])


def _read(folder: Path, locale: str) -> Catalog:
    path = catalogues.path_of(folder, locale)
    return catalogues.read(path) if path.exists() else Catalog(locale=locale)


def _every_string() -> list[Message]:
    """Each carried catalogue has them all."""
    return [message for message in catalogues.read(catalogues.all_in(CARRIED)[0]) if message.id]


def _locale(language: str) -> str:
    locale = to_locale(language.replace("_", "-"))
    try:
        spoken = Locale.parse(locale).language
    except (UnknownLocaleError, ValueError):
        raise InvalidInput(
            f"{quoted(language)} is no language's code; give one such as es, ro or pt-br."
        ) from None
    if spoken == "en":
        raise InvalidInput("English cannot be reworded, because the record is kept in it.")
    return locale
