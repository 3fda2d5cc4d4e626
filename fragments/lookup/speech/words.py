"""Words as they compare: without case, accents, endings or leading zeros."""

import re
from collections.abc import Iterable
from functools import lru_cache

from fragments.conditions import spelling
from fragments.conditions.values import normalise


def word_set(text: str) -> frozenset[str]:
    return frozenset(text.split())


# They never say which thing is meant.
SMALL = word_set(
    "a an the this that these those my our your its his her their it he she they we i you me us "
    "s m re ve d am is are be being been was were has have had got getting do does did "
    "of on in at to for from by with into onto out off over under up down and or but so as "
    "there here now just still again very really quite bit some any all no not"
)

_ENDING = re.compile(r"(?<=\w{3})(ing|ed|(?<=[sxzh])es|(?<![su])s)$")


@lru_cache(maxsize=8_192)
def stem(word: str) -> str:
    """The same for stall, stalls, stalled and stalling. It is stored in `AssetWord`'s keys."""
    if word.isdecimal():
        return word.lstrip("0") or "0"
    bare = re.sub(r"(?<=\w\w)ie[sd]$", "y", word)
    if bare != word:
        return bare
    bare = _ENDING.sub("", _ENDING.sub("", word) if word.endswith("ings") else word)
    return re.sub(r"(?<=\w\w)([^\Wls])\1$", r"\1", re.sub(r"(?<=\w{3})e$", "", bare))


def words_of(value: str) -> tuple[str, ...]:
    return spelling.words(normalise(value))


def stems_of(value: str) -> tuple[str, ...]:
    return tuple(map(stem, words_of(value)))


def outline(words: Iterable[str]) -> str:
    """The same for FAN-12, fan12 and Fan 012. Numbers stay apart, since 1-11 is not 11-1."""
    spaced = "".join(f" {stem(word)} " if word.isdecimal() else word for word in words)
    return " ".join(spaced.split())


def designators(words: tuple[str, ...]) -> set[str]:
    """What tells a machine from others of its kind: the numbers in its id, or a last letter."""
    numbers = {stem(word) for word in words if word.isdecimal()}
    return numbers or {word for word in words[1:][-1:] if len(word) == 1}


def abbreviates(short: str, word: str) -> bool:
    """As P, PU and PMP do pump."""
    letters = iter(word)
    return short[:1] == word[:1] and all(letter in letters for letter in short)
