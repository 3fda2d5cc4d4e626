"""A text as tokens, and the values that stretches of it may stand for."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

from fragments.conditions import spelling
from fragments.conditions.vocabulary import normalise

# Words as they compare: without case, accents, endings or leading zeros.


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


# Numbers that were spoken, as speech recognition writes them: "one oh one", "seven point one".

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


# A text as tokens, and the values that stretches of it may stand for.

_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|(?<![\w.])\.\d+|[^\W\d_]+(?:(?<=[nN])'[tT]\b)?")
_DENIAL = re.compile(
    r".+n't|cannot|(?:is|are|was|were|do|does|did|has|have|had|wo|ca|ai|would|could|should)nt"
)
_ENDS_A_SENTENCE = re.compile(r"[.!?]\s|[\n!?]")
_ENDS_A_CLAUSE = re.compile(r"[,;()\[\]—]|:\s|\s-+\s")
_BEGINS_A_CLAUSE = word_set("and but because so while whilst though although whereas")
_PUNCTUATION = str.maketrans("\u2019\u2018`\u2010\u2011\u2013\u2212", "'''----")
_LONGEST_NUMBER = 12  # words


@dataclass(frozen=True)
class Token:
    word: str  # in lower case. A number is in digits, and every "n't" is "not"
    start: int
    end: int
    gap: str  # what stands between it and the token before
    sentence: int = 0
    clause: int = 0
    spoken: Spoken | None = None

    @property
    def is_number(self) -> bool:
        return self.word[-1].isdecimal()

    @property
    def is_attached(self) -> bool:
        """Whether it is written as one with the token before, as in P-101A."""
        return self.start > 0 and self.gap in ("", "-", "_", ".", "/")

    @cached_property
    def stem(self) -> str:
        return "no" if self.word == "not" else stem(self.word)


@dataclass(frozen=True)
class Mention:
    """A value that the tokens from `start` up to `end` may stand for."""

    field: str
    value: str
    start: int
    end: int
    score: float = 1  # 1 where the words name it in full, and less where they only resemble it
    is_plain: bool = True  # whether those words could hardly be about anything else

    @property
    def span(self) -> range:
        return range(self.start, self.end)


class Sentence:
    def __init__(self, text: str) -> None:
        self.text = unicodedata.normalize("NFKC", text).translate(_PUNCTUATION)
        self.tokens = _in_clauses(_with_numbers(_split(self.text)))
        self._clauses: dict[int, list[int]] = defaultdict(list)
        for at, token in enumerate(self.tokens):
            self._clauses[token.clause].append(at)

    def word(self, at: int) -> str:
        return self.tokens[at].word if 0 <= at < len(self.tokens) else ""

    def written(self, start: int, end: int) -> str:
        return self.text[self.tokens[start].start : self.tokens[end - 1].end]

    def clause(self, at: int) -> list[int]:
        return self._clauses[self.tokens[at].clause]

    def beside(self, at: int, step: int) -> str:
        """The word before or after, if it is in the same clause."""
        is_there = self.word(at + step) and self.tokens[at + step].clause == self.tokens[at].clause
        return self.word(at + step) if is_there else ""

    def stretches(self, longest: int) -> list[tuple[int, int]]:
        """Each run of tokens that no punctuation divides."""
        found = []
        for start in range(len(self.tokens)):
            for end in range(start + 1, min(start + longest, len(self.tokens)) + 1):
                gap = self.tokens[end - 1].gap
                if end - 1 > start and (_ENDS_A_SENTENCE.search(gap) or set(gap) & set(",;")):
                    break
                found.append((start, end))
        return found

    def is_whole(self, start: int, end: int) -> bool:
        """False for the FAN-12 in FAN-12A, and for a number that may not be what was meant."""
        edges = (self.tokens[at] for at in (start, end) if at < len(self.tokens))
        numbered = (token.spoken for token in self.tokens[start:end] if token.spoken)
        return not any(t.is_attached for t in edges) and all(n.is_clear for n in numbered)

    def is_a_question(self, at: int) -> bool:
        own = [token for token in self.tokens if token.sentence == self.tokens[at].sentence]
        return bool(re.match(r"\W*\?", self.text[own[-1].end :]))


def _split(text: str) -> list[Token]:
    tokens, last = [], 0
    for found in _TOKEN.finditer(text):
        word = found[0].lower()
        if not word[-1].isdecimal():
            word = "not" if _DENIAL.fullmatch(word) else "".join(words_of(word)) or word
        tokens.append(Token(word, found.start(), found.end(), text[last : found.start()]))
        last = found.end()
    return tokens


def _with_numbers(tokens: list[Token]) -> list[Token]:
    joined, at = [], 0
    while at < len(tokens):
        run = [tokens[at].word]
        for token in tokens[at + 1 : at + _LONGEST_NUMBER]:
            if token.gap not in (" ", "-"):
                break
            run.append(token.word)
        if number := spoken(run):
            end = tokens[at + number.length - 1].end
            joined.append(replace(tokens[at], word=number.digits, end=end, spoken=number))
        else:
            joined.append(tokens[at])
        at += number.length if number else 1
    return joined


def _in_clauses(tokens: list[Token]) -> list[Token]:
    placed: list[Token] = []
    sentence = clause = 0
    for token in tokens:
        if placed and placed[-1].word in ("no", "nr") and token.is_number and token.gap == ". ":
            token = replace(token, gap=" ")  # as in "pump no. 3"
        is_new = bool(_ENDS_A_SENTENCE.search(token.gap))
        sentence += is_new
        clause += bool(is_new or _ENDS_A_CLAUSE.search(token.gap) or token.word in _BEGINS_A_CLAUSE)
        placed.append(replace(token, sentence=sentence, clause=clause))
    return placed
