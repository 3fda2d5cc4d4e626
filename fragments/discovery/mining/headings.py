"""What a column's heading says: the field or reading that it holds, and in which unit."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import count

from audit.refusals import InvalidInput, quoted, suggestion
from fragments.conditions import fields, units
from fragments.conditions.validation import misspelt_field
from fragments.conditions.vocabulary import Vocabulary, normalise

_KEY_LIMIT = 80
_WITH_UNIT = (
    re.compile(r"(.+?)\s*\[(.+)\]"),
    re.compile(r"(.+?)\s*\((.+)\)"),
    re.compile(r"(.+?)(?:,\s*|\s+in\s+|\s+/\s+)(\S+)"),
    re.compile(r"(.+?)[\s_]*([°º][CF]|%)"),
)
_FIELDS = {
    spelling.replace("_", ""): name
    for spelling, name in ({name: name for name in fields.NAMED} | fields.CALLED).items()
}
_ID_WORDS = {"id", "uid", "udi", "uuid", "guid", "no", "nr", "code", "serial", "ref", "number"}
_CLOCKS = re.compile(
    r"(unix|epoch|utc|elapsed|log|event)?(t|ts|time|date|datetime|timestamp|epoch|elapsed)(utc|m?s)?"
)


@dataclass(frozen=True)
class Heading:
    place: int
    text: str
    name: str  # its text without the unit
    key: str  # its name in conditions
    unit: str
    words: tuple[str, ...]

    @property
    def is_a_field(self) -> bool:
        return self.key in fields.NAMED

    @property
    def names_an_id(self) -> bool:
        return not self.unit and bool(self.words) and self.words[-1] in _ID_WORDS

    @property
    def names_a_clock(self) -> bool:
        return bool(_CLOCKS.fullmatch("".join(self.words)))


def read_headings(header: Sequence[str], units_row: Sequence[str] = ()) -> list[Heading]:
    """Each gets a key of its own, which the gate accepts. A historian's tag is a heading too."""
    headings: list[Heading] = []
    for place, text in enumerate(header):
        below = units_row[place].strip("[]() ") if place < len(units_row) else ""
        heading = _read(place, " ".join(text.split()), below)
        taken = {earlier.key for earlier in headings}
        if heading.key in taken:
            others = (f"{heading.key}_column_{n}" for n in count(place + 1))
            heading = replace(heading, key=next(key for key in others if key not in taken))
        headings.append(heading)
    return headings


def is_a_row_of_units(row: Sequence[str]) -> bool:
    """Historians put the units on a line of their own, under the headings."""
    cells = [text for cell in row if (text := cell.strip("[]()- "))]
    known = sum(units.find_unit(cell) is not None for cell in cells)
    return 2 * known > len(cells) and not any(cell[0].isdigit() for cell in cells)


def called(headings: Sequence[Heading], name: str) -> list[Heading]:
    """The columns that someone may mean, by a heading with or without its unit."""
    wanted = normalise(name)
    return [one for one in headings if normalise(one.text) == wanted] or [
        one for one in headings if wanted in (one.key, "_".join(one.words))
    ]


def find_heading(headings: Sequence[Heading], name: str, argument: str) -> Heading:
    found = called(headings, name)
    if len(found) > 1:
        raise InvalidInput(f"names {quoted(name)}, which heads two columns.", field=argument)
    if not found:
        shown = [one.text for one in headings if one.text]
        raise InvalidInput(
            f"names {quoted(name)}, which is no column or tag; {suggestion(name, shown)}",
            field=argument,
        )
    return found[0]


def _read(place: int, text: str, unit_below: str) -> Heading:
    name, unit = text, unit_below if units.find_unit(unit_below) else ""
    for pattern in _WITH_UNIT:
        if (parts := pattern.fullmatch(text)) and units.find_unit(parts[2]):
            name, unit = parts[1], parts[2].strip()
            break
    name = re.sub(rf"(?i)^{fields.ENVIRONMENT}\.", "", name)
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", name).replace("#", " no ")
    words = tuple(re.findall(r"[^\W_]+", normalise(spaced)))
    if not unit and (field := _FIELDS.get("".join(words))):
        return Heading(place, text, name, field, "", words)
    key = normalise(re.sub(r"[\[\](){}]", " ", name))[:_KEY_LIMIT].strip("_")
    if key in fields.EVERY or misspelt_field(key):  # the gate would take it for that field
        key = f"measured_{key}"
    return Heading(place, text, name, key or f"column_{place + 1}", unit, words)


# Keeps people out of patterns.
#
# No list of headings or names could be complete, so any column may say who did the work. Its values
# are shown only where there is a reason to think that they say something else.

# These catch only the plainest slips, in a context field or in the action that a user typed.
_WHO = r"(crew|team|gang|squad|operator|worker|badge|employee|technician|user)"
_SAYS_WHO = re.compile(rf"{_WHO}( ?(id|no|number|name))?|name|\w+ed ?by")
_IS_SOMEONE = re.compile(
    rf"""
    \S+@\S+\.\S+ | human:\S+ | ([A-Z]\.\s?)+[A-Z][a-z'-]+
    | (?i:{_WHO}[\s_#-]*(\d+|[a-z]) | (crew|team)[\s_-]\w+ | \w+[\s_-](crew|team))
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Disclosure:
    """Which of a log's values may be shown and stored."""

    included: Collection[Heading]
    vocabulary: Vocabulary

    def allows(self, heading: Heading, value: str) -> bool:
        return (
            heading in self.included
            or self.vocabulary[heading.key].knows(normalise(value))
            or (heading.is_a_field and not _IS_SOMEONE.fullmatch(value))
        )


def plainly_says_who(heading: Heading, value: str) -> bool:
    """True of "Operator ID=7" and "Closed by=JS", and not of "Operator action=ease off"."""
    return bool(_SAYS_WHO.fullmatch(" ".join(heading.words)) or _IS_SOMEONE.fullmatch(value))
