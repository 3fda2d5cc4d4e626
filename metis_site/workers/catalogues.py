"""Reading, checking and compiling catalogues with Babel, so that no gettext program is needed."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from babel import Locale, UnknownLocaleError
from babel.messages import Catalog, Message, mofile, pofile
from django.conf import settings
from django.utils.translation import to_locale

from audit.doors import files
from audit.doors.verbs import Result
from audit.refusals import InvalidInput, quoted
from metis_site.config.home import LOCALE_DIR

# Anything that the program fills in, or that a browser would read as markup.
_FIXED_PARTS = re.compile(r"%\(\w+\)[sd]|%.?|\{\w*\}|</?\w+>|[<>\"]")


def path_of(folder: Path, locale: str) -> Path:
    return folder / locale / "LC_MESSAGES" / "django.po"


def all_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/LC_MESSAGES/django.po"))


def read_catalogue(path: Path) -> Catalog:
    lines = files.decode(path.read_bytes(), str(path)).splitlines()
    try:
        return pofile.read_po(lines, locale=path.parts[-3], abort_invalid=True)
    except (pofile.PoFileError, UnknownLocaleError, ValueError) as error:
        raise InvalidInput(f"{path} cannot be read as a catalogue: {error}.") from None


def write_catalogue(path: Path, catalogue: Catalog) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pofile.write_po(file, catalogue, width=100, include_lineno=False, ignore_obsolete=True)


def forms(text: object) -> tuple[str, ...]:
    """A message's singular and plurals."""
    return tuple(text) if isinstance(text, list | tuple) else (str(text or ""),)


def translated(catalogue: Catalog) -> list[Message]:
    return [one for one in catalogue if one.id and any(forms(one.string)) and not one.fuzzy]


def faults_in(catalogue: Catalog) -> Iterator[str]:
    """Translations that would break a page, or leave out what it says."""
    for message in translated(catalogue):
        english, given = forms(message.id), forms(message.string)
        if len(english) > 1 and (len(given) != catalogue.num_plurals or not all(given)):
            yield f"“{english[0]}” needs {catalogue.num_plurals} plural forms."
            continue
        needed = [Counter(_FIXED_PARTS.findall(one)) for one in english]
        for place, text in enumerate(given):
            # Only the singular may do as the English singular does, and leave its number out.
            if Counter(_FIXED_PARTS.findall(text)) not in (needed[-1:] if place else needed):
                parts = " ".join(needed[-1].elements()) or "nothing"
                yield (
                    f"“{text}” must hold {parts} to be filled in, as “{english[-1]}” does, and no "
                    "other %, <, > or straight double quote."
                )


def compiled(catalogue: Catalog) -> bytes:
    """An entry that is empty or fuzzy is left out, so that the next catalogue answers for it."""
    kept = Catalog(locale=catalogue.locale, fuzzy=False)
    kept.mime_headers = catalogue.mime_headers
    kept.charset = "utf-8"
    for message in translated(catalogue):
        kept[message.id] = message
    mofile.write_mo(buffer := io.BytesIO(), kept)
    return buffer.getvalue()


def compile_file(path: Path, catalogue: Catalog) -> None:
    """The file is swapped whole, since a server may be reading it."""
    files.write_whole(path.with_suffix(".mo"), compiled(catalogue))


# A plant's own catalogues, in `METIS_HOME/locale`. They come before those that Metis carries.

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
    path = path_of(_folder(), locale)
    own, carried = _read(_folder(), locale), _read(LOCALE_DIR, locale)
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
            auto_comments=forms(ours.string) if ours else (),
            user_comments=theirs.user_comments,
            context=message.context,
        )
    for message in translated(own):  # such as a correction to one of Django's strings
        if fresh.get(message.id, message.context) is None:
            fresh[message.id] = message
    write_catalogue(path, fresh)
    return path


def compile_all() -> None:
    """Nothing is compiled unless every file is sound."""
    found = {path: read_catalogue(path) for path in all_in(_folder())}
    for path, catalogue in found.items():
        if (locale := _locale(path.parts[-3])) != path.parts[-3]:
            raise InvalidInput(f"{path.parents[1]} would not be found; name it {locale}.")
        if faults := list(faults_in(catalogue)):
            raise InvalidInput("\n".join([f"Nothing was compiled. In {path}:", *faults]))
    for path, catalogue in found.items():
        compile_file(path, catalogue)


def coverage() -> list[Coverage]:
    needed = {(one.context, one.id) for one in _every_string()}
    paths = [*all_in(LOCALE_DIR), *all_in(_folder())]
    found = []
    for locale in sorted({path.parts[-3] for path in paths}):
        carried, own = (
            {(one.context, one.id) for one in translated(_read(folder, locale))}
            for folder in (LOCALE_DIR, _folder())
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
    path = path_of(folder, locale)
    return read_catalogue(path) if path.exists() else Catalog(locale=locale)


def _every_string() -> list[Message]:
    """Each carried catalogue has them all."""
    return [message for message in read_catalogue(all_in(LOCALE_DIR)[0]) if message.id]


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
