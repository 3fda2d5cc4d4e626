"""A text as tokens, and the values that stretches of it may stand for."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property

from fragments.lookup.speech import numbers, words

_TOKEN = re.compile(r"\d+(?:[.,]\d+)*|(?<![\w.])\.\d+|[^\W\d_]+(?:(?<=[nN])'[tT]\b)?")
_DENIAL = re.compile(
    r".+n't|cannot|(?:is|are|was|were|do|does|did|has|have|had|wo|ca|ai|would|could|should)nt"
)
_ENDS_A_SENTENCE = re.compile(r"[.!?]\s|[\n!?]")
_ENDS_A_CLAUSE = re.compile(r"[,;()\[\]—]|:\s|\s-+\s")
_BEGINS_A_CLAUSE = words.word_set("and but because so while whilst though although whereas")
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
    spoken: numbers.Spoken | None = None

    @property
    def is_number(self) -> bool:
        return self.word[-1].isdecimal()

    @property
    def is_attached(self) -> bool:
        """Whether it is written as one with the token before, as in P-101A."""
        return self.start > 0 and self.gap in ("", "-", "_", ".", "/")

    @cached_property
    def stem(self) -> str:
        return "no" if self.word == "not" else words.stem(self.word)


@dataclass(frozen=True)
class Heard:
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
            word = "not" if _DENIAL.fullmatch(word) else "".join(words.words_of(word)) or word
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
        if number := numbers.spoken(run):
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
