"""When two spellings are one value, and a workspace's terms: synonyms, and kinds of things."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property, lru_cache
from graphlib import CycleError, TopologicalSorter
from typing import Any

_MINUS = "\u2212"
_SIGN = re.compile(r"(?:^|(?<=\s))-(?=\.?\d)")
_FILLERS = re.compile("[\u034f\u115f\u1160\u2800\ufe00-\ufe0f]")
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)")
_SEPARATORS = re.compile(r"[\s_-]+")


@lru_cache(maxsize=2_048)
def normalise(text: str) -> str:
    """The form in which values compare. Empty for a blank value."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    if not (text.isascii() and text.isprintable()):
        text = "".join(map(_visible, text))
    text = _SIGN.sub(_MINUS, text)  # -5 is not 5, though P-5 is P 5
    return _SEPARATORS.sub("_", text).strip("_").replace(_MINUS, "-")


def _visible(character: str) -> str:
    """Word processors swap dashes and hide format characters; neither may dodge an exclusion."""
    category = unicodedata.category(character)
    if category == "Pd" or character == _MINUS:
        return "-"
    is_hidden = category in ("Cf", "Cc") and not character.isspace()
    return "" if is_hidden or _FILLERS.match(character) else character


def loosely(value: str) -> str:
    """Blurs what might be one normalised value, 5.0 and 5 or `line -3` and `line 3`.

    That is too loose to serve on, and just right for not ruling an exclusion out.
    """
    if _NUMBER.fullmatch(value):
        return repr(float(value.replace(",", ".")) + 0.0)
    return value.replace("_-", "_")


class Text(str):
    """A condition's value in its normalised form, which remembers how reviewers wrote it."""

    written: tuple[str, ...] = ()

    @classmethod
    def all_of(cls, texts: list[str]) -> list["Text"]:
        found: dict[str, Text] = {}
        for text in texts:
            key = normalise(text)
            found.setdefault(key, cls(key)).written += (text,)
        return list(found.values())


def as_written(value: str) -> tuple[str, ...]:
    """The spellings behind a normalised value. They matter where 5 mW is not 5 MW."""
    return value.written if isinstance(value, Text) else (value,)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


# A workspace's terms: which names mean one thing, and which things are kinds of another.

EVERY_FIELD = ""


@dataclass(frozen=True)
class Definition:
    field: str
    term: str
    aliases: tuple[str, ...] = ()
    parents: tuple[str, ...] = ()

    @property
    def spellings(self) -> set[str]:
        return set(map(normalise, (self.term, *self.aliases)))


class Terms:
    """The terms of one field. Everything in and out is normalised; an unknown value is itself."""

    def __init__(self, definitions: Iterable[Definition]) -> None:
        self.definitions = list(definitions)
        self._meant = {spelling: d for d in self.definitions for spelling in d.spellings}
        # It reads every term, and agents send the same few unknown values all day.
        self.nearest = lru_cache(maxsize=1_024)(self._nearest)

    def knows(self, value: str) -> bool:
        """Whether it is a term, an alias, or the parent of a term."""
        return value in self._meant or value in self._children

    def canonical(self, value: str) -> str:
        return normalise(self._meant[value].term) if value in self._meant else value

    def written(self, text: str) -> str:
        """The term for which a caller's text stands, as the reviewers wrote it."""
        found = self._meant.get(normalise(text))
        return found.term if found else text

    def lineage(self, value: str) -> set[str]:
        """The term and all that it is a kind of."""
        return self._reach(value, self._parents)

    def kinds(self, value: str) -> set[str]:
        """The term and all that are kinds of it."""
        return self._reach(value, lambda term: self._children.get(term, ()))

    def spellings(self, terms: Iterable[str]) -> set[str]:
        return {s for t in terms for s in (self._meant[t].spellings if t in self._meant else [t])}

    def _nearest(self, value: str) -> str | None:
        """A known term that an unknown value may have been meant for."""
        if self.knows(value):
            return None
        close = get_close_matches(value, [*self._meant, *self._children], n=1, cutoff=0.75)
        return self.written(close[0]) if close else None

    def faults(self) -> dict[Definition, str]:
        """What is wrong, by the definition at fault, as a sentence that starts with its part."""
        found = {}
        for one in self.definitions:
            for spelling in sorted(one.spellings):
                if (other := self._meant[spelling]) is not one:
                    found[one] = f"aliases clash: {spelling} also stands for {other.term}."
                    found[other] = f"aliases clash: {spelling} also stands for {one.term}."
        try:
            TopologicalSorter({term: self._parents(term) for term in self._meant}).prepare()
        except CycleError as cycle:
            names = " → ".join(reversed(cycle.args[1]))
            found |= {
                self._meant[t]: f"parents go round in a circle: {names}." for t in cycle.args[1]
            }
        return found

    def _parents(self, term: str) -> list[str]:
        parents = self._meant[term].parents if term in self._meant else ()
        return [self.canonical(normalise(parent)) for parent in parents]

    @cached_property
    def _children(self) -> dict[str, set[str]]:
        children = defaultdict(set)
        for term in (normalise(one.term) for one in self.definitions):
            for parent in self._parents(term):
                children[parent].add(term)
        return dict(children)

    def _reach(self, value: str, step: Callable[[str], Iterable[str]]) -> set[str]:
        found, waiting = set(), [self.canonical(value)]
        while waiting:
            if (term := waiting.pop()) not in found:
                found.add(term)
                waiting.extend(step(term))
        return found


class Vocabulary:
    def __init__(self, definitions: Iterable[Definition] = (), closed: Iterable[str] = ()) -> None:
        """In a `closed` field, a value that is no known term rules no exclusion out."""
        self.definitions = list(definitions)
        self.closed = frozenset(map(normalise, closed)) - {"risk_class"}
        self._fields = {one.field for one in self.definitions} | {EVERY_FIELD}
        self._terms: dict[str, Terms] = {"risk_class": Terms(())}  # no term may redefine a risk

    def __getitem__(self, field: str) -> Terms:
        if field not in self._terms and field not in self._fields:
            field = EVERY_FIELD
        if field not in self._terms:
            self._terms[field] = Terms(
                d for d in self.definitions if d.field in (field, EVERY_FIELD)
            )
        return self._terms[field]

    def faults(self) -> dict[Definition, str]:
        return {one: why for field in self._fields for one, why in self[field].faults().items()}


NO_TERMS = Vocabulary()
