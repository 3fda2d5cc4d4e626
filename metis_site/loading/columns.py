"""Works out which fields each column of a file holds."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import lru_cache

from audit.refusals import InvalidInput, quoted, suggestion
from fragments.conditions.fields import ENVIRONMENT
from fragments.conditions.vocabulary import normalise
from metis_site.loading.tables import COMPLETE

READING_PREFIX = f"{ENVIRONMENT}."
MORE_CONTENT = re.compile(r"content_\d+")  # a further column, whose words are added to the content
_ALSO_CALLED = {
    "role": "roles",
    "name": "display_name",
    "parent": "parents",
    "alias": "aliases",
    "rev": "revision",
    "type": "work_type",
    "order_type": "work_type",
    "work_order_type": "work_type",
    "pm_type": "work_type",
    "file_name": "file",
}


@lru_cache(maxsize=10_000)
def _bare(heading: str) -> str:
    return re.sub(r"[\W_]+", "", normalise(heading[:500]))


@dataclass
class Columns:
    """The fields that a kind of file can have. `renamed` gives the heading used for some."""

    required: Sequence[str]
    optional: Sequence[str]
    renamed: Mapping[str, str] = field(default_factory=dict)
    unwanted: Collection[str] = ()  # headings that the person said to leave out
    ignored: set[str] = field(default_factory=set)
    found: dict[str, str] = field(default_factory=dict)  # by field, its heading in the file

    def __post_init__(self) -> None:
        self.known = [*self.required, *self.optional]
        for name in self.renamed:
            whole = "content" if MORE_CONTENT.fullmatch(name) else name
            if whole not in self.known and not self._reading(name):
                raise InvalidInput(
                    f"names {quoted(name)}; {suggestion(name, self.known)}", field="map"
                )
        usual = {_bare(also): name for also, name in _ALSO_CALLED.items() if name in self.known}
        usual |= {_bare(name): name for name in self.known}
        self._usual = {bare: name for bare, name in usual.items() if name not in self.renamed}
        self._mapped: dict[str, list[str]] = defaultdict(list)
        for name, heading in self.renamed.items():
            self._mapped[_bare(heading)].append(name)
        self._unwanted = set(map(_bare, self.unwanted))

    def fit(self, row: Sequence[str]) -> int:
        """How much a row looks like the header."""
        names = {name for heading in row if heading for name in self._fields_for(heading)}
        return len(names) + COMPLETE * names.issuperset(self.required)

    def places(self, header: Sequence[str]) -> dict[str, int]:
        """By field, its column. Of "Line" and "Line #", the one that is named better is taken."""
        claims: dict[str, list[tuple[int, int]]] = defaultdict(list)
        for place, heading in enumerate(header):
            for name in self._fields_for(heading) if heading else ():
                claims[name].append((self._likeness(name, heading), place))
        places = {}
        for name, rivals in claims.items():
            *others, (likeness, places[name]) = sorted(rivals)
            if others and others[-1][0] == likeness:
                raise InvalidInput(f"Two columns give {name}; remove or rename one.")
        self.found |= {name: header[place] for name, place in places.items()}
        self.ignored |= {
            one for at, one in enumerate(header) if _bare(one) and at not in places.values()
        }
        return places

    def require(self, needed: Iterable[str]) -> None:
        """A column that was meant for a field must not be dropped: a condition would be lost."""
        lacking = {bare: name for bare, name in self._usual.items() if name not in self.found}
        for heading in sorted(self.ignored):
            if _bare(heading) not in self._unwanted:
                for close in get_close_matches(_bare(heading), lacking, n=1, cutoff=0.85):
                    raise InvalidInput(
                        f"The column {quoted(heading)} is not known; "
                        f"did you mean {lacking[close]}? Map it, or say to ignore it."
                    )
        for name in needed:
            if name not in self.found:
                wanted = self.renamed.get(name, name)
                raise InvalidInput(
                    f"The file has no column {quoted(wanted)}; add it, or map {name} to another."
                )

    def _fields_for(self, heading: str) -> list[str]:
        if (bare := _bare(heading)) in self._mapped:
            return self._mapped[bare]
        name = self._usual.get(bare) or self._reading(heading)
        return [name] if name and bare not in self._unwanted else []

    def _likeness(self, name: str, heading: str) -> int:
        wanted = self.renamed.get(name, name)
        if name in self.renamed and heading == wanted:
            return 3
        spaced = (re.sub(r"[\s_-]", "", text.casefold()) for text in (heading, wanted))
        return (len(set(spaced)) == 1) + (_bare(heading) == _bare(wanted))

    def _reading(self, heading: str) -> str | None:
        group, dot, key = heading.partition(".")
        is_reading = dot and _bare(group) == _bare(ENVIRONMENT) and ENVIRONMENT in self.known
        return READING_PREFIX + normalise(key) if is_reading else None
