"""Finding rows of the queue by what a reviewer types."""

import re

from django.db.models import Q
from django.utils.text import smart_split

from fragments.conditions.values import normalise
from fragments.models import Fragment
from review.models import Review
from review.queue.rows import Row

_LETTERS_OR_DIGITS = re.compile(r"\d+|[^\W\d_]+")
_MOST_WORDS = 12


def by_id(typed: str) -> Q | None:
    """A filter for the reviews that an id such as TF-00012 or rv-7 names."""
    if number := Fragment.number_in(typed):
        return Q(fragment__number=number)
    return Q(number=number) if (number := Review.number_in(typed)) else None


def matching(rows: list[Row], typed: str) -> list[Row]:
    """The rows that have every word. Words that together name a machine count as one."""
    whole = _squeezed(typed)
    named = [row for row in rows if whole in map(_squeezed, row.where.of("equipment_id"))]
    words = [typed] if named else list(smart_split(typed))[:_MOST_WORDS]
    patterns = [_pattern(word) for word in words]
    return [
        row
        for row in rows
        if all(pattern.search(row.text) for pattern in patterns)
        or typed.lstrip("0") == str(row.fragment_number)
    ]


def _squeezed(text: str) -> str:
    return "".join(_LETTERS_OR_DIGITS.findall(normalise(text)))


def _pattern(word: str) -> re.Pattern[str]:
    """P101 finds P-101, but not P-1010 or XP-101. Plain words are found inside longer ones."""
    parts = _LETTERS_OR_DIGITS.findall(normalise(word))
    if not parts:
        return re.compile(re.escape(normalise(word)))
    body = r"[^\w\n]*_?".join(parts)
    if not any(part.isdigit() for part in parts):
        return re.compile(body)
    before = r"(?<!\d)" if parts[0].isdigit() else r"(?<![a-z])"
    return re.compile(before + body + (r"(?!\d)" if parts[-1].isdigit() else ""))
