"""Reduces text to plain words, so that both databases index the same ones and no query has syntax.

Stemming is left to the database.
"""

import re
import unicodedata
from collections.abc import Iterator

MOST_ASKED = 200
_LONGEST = 40

_ACCENT = re.compile("[\u0300-\u036f\u00ad]")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")  # Thai, Japanese, Chinese
_COMPOUND = re.compile(r"[^\W_]+(?:[-\u2010-\u2013][^\W_]+)*")
_PART = re.compile(r"\d+|[^\W\d_]+")

# FTS5 has no stop words, and in a manual "how" and "my" are rare enough to seem important.
_STOP_WORDS = re.compile(
    "about|am|an|and|any|are|as|at|be|been|but|by|can|could|did|do|does|for|from|had|has|have|how|"
    "if|in|into|is|it|its|me|my|of|on|or|our|should|so|that|the|their|them|then|there|these|they|"
    "this|to|was|we|were|what|when|where|which|who|why|will|with|would|you|your"
)


def indexed(text: str) -> str:
    return " ".join(_words(text))


def asked(text: str) -> list[str]:
    distinct = dict.fromkeys(_words(text))
    return [word for word in distinct if not _STOP_WORDS.fullmatch(word)][:MOST_ASKED]


def _words(text: str) -> Iterator[str]:
    """A tag gives its parts and their sum, so P-101 and P101 find each other."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
        text = _UNSPACED.sub(_in_pairs, text)
    for compound in _COMPOUND.findall(text.casefold()):
        if len(compound) > 1 and compound.isalpha():  # nearly every word, so it skips the rest
            yield compound[:_LONGEST]
            continue
        parts = _PART.findall(compound)
        yield from (part[:_LONGEST] for part in parts if len(part) > 1 or not part.isascii())
        if len(parts) > 1:
            yield "".join(parts)[:_LONGEST]


def _in_pairs(run: re.Match[str]) -> str:
    """A script with no spaces is searched by overlapping pairs of characters."""
    return f" {' '.join(run[0][at : at + 2] for at in range(max(len(run[0]) - 1, 1)))} "
