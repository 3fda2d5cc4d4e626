"""Numbers that were spoken, as speech recognition writes them: "one oh one", "seven point one"."""

from collections.abc import Sequence
from dataclasses import dataclass

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen"
)
_ROUND = "twenty thirty forty fifty sixty seventy eighty ninety"
_ONES = {word: n for n, word in enumerate(_SMALL.split())}
_TENS = {word: 10 * n for n, word in enumerate(_ROUND.split(), start=2)}
_DIGITS = {word: n for word, n in _ONES.items() if n < 10} | {"oh": 0, "o": 0, "nought": 0}
_SCALES = (("thousand", 1_000), ("hundred", 100))
_FRACTIONS = ("half", "quarter", "quarters", "third", "thirds")


@dataclass(frozen=True)
class Spoken:
    digits: str
    length: int  # in words
    is_clear: bool  # "twelve one" may be two numbers, and "one of them" is none
    is_joined: bool  # "two three" is the tag 23, but as a reading it may be a range


def spoken(words: Sequence[str]) -> Spoken | None:
    """The number with which these words begin."""
    groups, at = [], 0
    while group := _whole(words[at:]) or (at and _oh(words[at:])):
        groups.append(str(group[0]))
        at += group[1]
    if not groups and words[0] != "point":
        return None
    digits = "".join(groups) or "0"
    if words[at : at + 1] == ["point"] and words[at + 1 :] and words[at + 1] in _DIGITS:
        digits, at = digits + ".", at + 1
        while words[at:] and words[at] in _DIGITS:
            digits, at = digits + str(_DIGITS[words[at]]), at + 1
    if not at:
        return None
    lengths, following = [len(group) for group in groups], words[at : at + 3]
    is_clear = len(groups) < 2 or set(lengths) == {1} or lengths in ([1, 2], [2, 2], [2, 1, 1])
    is_a_pronoun = words[at - 1] == "one" and following[:1] in (["of"], ["more"], ["last"])
    goes_on = any(word in _FRACTIONS for word in following) or following[:1] == ["point"]
    is_joined = len(groups) > 1 and max(lengths) == min(lengths) and "0" not in groups
    return Spoken(digits, at, is_clear and not (is_a_pronoun or goes_on), is_joined)


def _oh(words: Sequence[str]) -> tuple[int, int] | None:
    return (0, 1) if words and _DIGITS.get(words[0]) == 0 else None


def _whole(
    words: Sequence[str], scales: tuple[tuple[str, int], ...] = _SCALES
) -> tuple[int, int] | None:
    """A number said in full, and how many words that took."""
    if not scales:
        if words and words[0] in _TENS:
            ones = _ONES.get(words[1], 0) if words[1:] else 0
            return (_TENS[words[0]] + ones, 2) if 0 < ones < 10 else (_TENS[words[0]], 1)
        return (_ONES[words[0]], 1) if words and words[0] in _ONES else None
    (name, size), smaller = scales[0], scales[1:]
    head = _whole(words, smaller)
    count, at = head or (1, int(words[:1] == ["a"]))
    if words[at : at + 1] != [name]:
        return head
    rest_at = at + 1 + (words[at + 1 : at + 2] == ["and"])
    rest = _whole(words[rest_at:], smaller)
    return (count * size + rest[0], rest_at + rest[1]) if rest else (count * size, at + 1)
