"""Reading, checking and compiling catalogues with Babel, so that no gettext program is needed."""

import io
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from babel import UnknownLocaleError
from babel.messages import Catalog, Message, mofile, pofile

from audit.db import whole_files
from audit.inputs import files
from audit.refusals import InvalidInput

# Anything that the program fills in, or that a browser would read as markup.
_FIXED_PARTS = re.compile(r"%\(\w+\)[sd]|%.?|\{\w*\}|</?\w+>|[<>\"]")


def path_of(folder: Path, locale: str) -> Path:
    return folder / locale / "LC_MESSAGES" / "django.po"


def all_in(folder: Path) -> list[Path]:
    return sorted(folder.glob("*/LC_MESSAGES/django.po"))


def read(path: Path) -> Catalog:
    lines = files.decode(path.read_bytes(), str(path)).splitlines()
    try:
        return pofile.read_po(lines, locale=path.parts[-3], abort_invalid=True)
    except (pofile.PoFileError, UnknownLocaleError, ValueError) as error:
        raise InvalidInput(f"{path} cannot be read as a catalogue: {error}.") from None


def write(path: Path, catalogue: Catalog) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("wb") as file:
        pofile.write_po(file, catalogue, width=100, include_lineno=False, ignore_obsolete=True)


def forms(text: object) -> tuple[str, ...]:
    """A message's singular and plurals."""
    return tuple(text) if isinstance(text, list | tuple) else (str(text or ""),)


def translated(catalogue: Catalog) -> list[Message]:
    return [one for one in catalogue if one.id and any(forms(one.string)) and not one.fuzzy]


def faults(catalogue: Catalog) -> Iterator[str]:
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
    whole_files.write(path.with_suffix(".mo"), compiled(catalogue))
