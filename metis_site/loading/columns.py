"""Works out which field each column of a file holds."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches

from audit.refusals import InvalidInput, quoted, suggestion
from fragments.conditions.fields import ENVIRONMENT
from fragments.conditions.values import normalise

READING_PREFIX = f"{ENVIRONMENT}."
_ALSO_CALLED = {"role": "roles", "name": "display_name", "parent": "parents", "alias": "aliases"}


def renamings(pairs: Sequence[str]) -> dict[str, str]:
    for pair in pairs:
        if not all(part.strip() for part in pair.partition("=")):
            raise InvalidInput(f"has {quoted(pair)}; write it as FIELD=COLUMN.", field="map")
    return {name.strip(): heading.strip() for name, heading in (p.split("=", 1) for p in pairs)}


def _bare(heading: object) -> str:
    return re.sub(r"[\W_]+", "", normalise(str(heading)))


@dataclass
class Columns:
    """The fields that a kind of file can have. `renamed` gives the heading used for some."""

    required: Sequence[str]
    optional: Sequence[str]
    renamed: Mapping[str, str] = field(default_factory=dict)
    ignored: set[str] = field(default_factory=set)

    def __post_init__(self) -> None:
        self.known = [*self.required, *self.optional]
        for name in self.renamed:
            if name not in self.known and not self._reading(name):
                raise InvalidInput(
                    f"names {quoted(name)}; {suggestion(name, self.known)}", field="map"
                )
        usual = {_bare(also): name for also, name in _ALSO_CALLED.items() if name in self.known}
        usual |= {_bare(name): name for name in self.known}
        self._by_heading = {bare: name for bare, name in usual.items() if name not in self.renamed}
        self._by_heading |= {_bare(heading): name for name, heading in self.renamed.items()}

    def field_for(self, heading: object) -> str | None:
        return self._by_heading.get(_bare(heading)) or self._reading(str(heading))

    def fit(self, row: Sequence[object]) -> int:
        """How much a row looks like the header."""
        names = set(map(self.field_for, row)) - {None}
        return len(names) + 100 * len(names.intersection(self.required))

    def fields_for(self, header: Sequence[object]) -> list[str | None]:
        names = [self.field_for(heading) for heading in header]
        for heading, name in zip(header, names, strict=True):
            if name and names.count(name) > 1:
                raise InvalidInput(f"Two columns give {name}; remove or rename one.")
            if not name and _bare(heading):
                self._ignore(str(heading))
        return names

    def require(self, names: Sequence[str | None]) -> None:
        for name in (*self.required, *self.renamed):
            if name not in names:
                wanted = self.renamed.get(name, name)
                raise InvalidInput(
                    f"The file has no column {quoted(wanted)}; add it, or map {name} to another."
                )

    def _ignore(self, heading: str) -> None:
        """A column that was meant for a field must not be dropped: a condition would be lost."""
        if heading not in self.ignored and _bare(heading) not in map(_bare, self.renamed):
            for close in get_close_matches(_bare(heading), self._by_heading, n=1, cutoff=0.85):
                meant = self._by_heading[close]
                raise InvalidInput(
                    f"The column {quoted(heading)} is not known; did you mean {meant}?"
                )
        self.ignored.add(heading)

    def _reading(self, heading: str) -> str | None:
        group, dot, key = heading.partition(".")
        is_reading = dot and _bare(group) == _bare(ENVIRONMENT) and ENVIRONMENT in self.known
        return READING_PREFIX + normalise(key) if is_reading else None
