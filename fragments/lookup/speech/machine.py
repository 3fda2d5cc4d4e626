"""A machine as a sentence may name it, and how machines are looked up."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from fragments.lookup.speech import words


@dataclass(frozen=True)
class Machine:
    """An asset, or an id that only the vocabulary or a fragment has."""

    name: str
    description: str = ""
    places: Mapping[str, str] = field(default_factory=dict, compare=False)

    @cached_property
    def parts(self) -> tuple[str, ...]:
        return words.words_of(self.name)

    @cached_property
    def described(self) -> tuple[str, ...]:
        """The stems of the description's telling words, in order. A last A tells, as in pump A."""
        said = words.words_of(self.description)
        telling = (w for n, w in enumerate(said) if w not in words.SMALL or (n and len(w) == 1))
        return tuple(map(words.stem, telling))


class Register(Protocol):
    """See `fragments.lookup.register_search`."""

    def outlined(self, outlines: Iterable[str]) -> list[Machine]: ...

    def designated(self, designator: str, kinds: Iterable[str]) -> tuple[list[Machine], bool]: ...

    def described(self, stems: Iterable[str]) -> list[Machine]: ...

    def described_by_all(self, stems: Iterable[str]) -> list[Machine]: ...
