"""Tells a report's footers, page headers and rules from the rows of its table."""

import re
from collections.abc import Iterable, Sequence

_THINGS = r"(rows?|records?|items?|entries|lines|results?|assets|objects)(\(s\))?"
_REPORT_LABEL = re.compile(
    rf"""
    (page|seite|página|pagina|strona)\W*\d+\s*(of|/|von|sur|de|di|van|z)\s*\d+
    | (total\s+)?(number\s+of|no\.?\s+of|total|count\s+of)\s+{_THINGS}(\s+\w+)?\W*\d*
    | {_THINGS}(\s+(count|selected|found|listed|exported|returned))?\s*[:=]\s*[\d,.]*
    | \(?[\d,.]+\s+{_THINGS}(\s+(affected|selected|found|listed|exported|returned))?\W*
    | (report\s+)?(printed|generated|exported|created)(\s*:|\s+(on|at|by|from|date)\b).{{0,80}}
    | (report|run)\s+(date|time)\s*:.{{0,40}}
    | \W*end\s+of\s+(the\s+)?(report|list|file|data|export)\W*
    | \W*continued(\s+on\s+next\s+page)?\W*
    """,
    re.IGNORECASE | re.VERBOSE,
)
_PAGE_NUMBER = re.compile(r"(page|seite)\W*\d+|-\s+\d+\s+-", re.IGNORECASE)
_RULE = re.compile(r"[-=_*`~+|\s]{3,}")
_NUMBER_OR_DATE = re.compile(r"[\d\s.,:/-]+")
_TOTAL = re.compile(r"(sub-?|grand )?totals?( (for|of) .*|\s*:.*| \(.*\))?|sum:?", re.IGNORECASE)


class NonDataRows:
    """A row is left out only if nothing in it could be data. A doubtful row is a bad row."""

    def __init__(self, above_the_header: Iterable[Sequence[str]], header: Sequence[str]) -> None:
        self._titles = {
            _without_numbers(filled)
            for cells in above_the_header
            if " " in "".join(filled := filled_cells(cells))  # one word could as well be an id
        }
        self._title_widths = {len(title) for title in self._titles}
        self._is_wide = len(filled_cells(header)) > 1

    def includes(self, filled: Sequence[str]) -> bool:
        if len(filled) in self._title_widths and _without_numbers(filled) in self._titles:
            return True
        if len(filled) == 1:
            return any(kind.fullmatch(filled[0]) for kind in (_REPORT_LABEL, _PAGE_NUMBER, _RULE))
        if _RULE.fullmatch(filled[0]):
            return all(map(_RULE.fullmatch, filled))
        return bool(_REPORT_LABEL.fullmatch(filled[0])) and all(
            any(kind.fullmatch(cell) for kind in (_REPORT_LABEL, _PAGE_NUMBER, _NUMBER_OR_DATE))
            for cell in filled
        )

    def fault_in(self, filled: Sequence[str], *, follows_a_gap: bool) -> str:
        if _TOTAL.fullmatch(filled[0]):
            return "It looks like a row of totals; remove it."
        if follows_a_gap and self._is_wide and len(filled) == 1 and re.search(r"[ :]", filled[0]):
            return "It looks like a footer or a heading; remove it, or the empty row above it."
        return ""


def is_a_label(text: str) -> bool:
    """Whether it is what a report says about itself, and so no name of a thing."""
    return bool(_REPORT_LABEL.fullmatch(text) or _PAGE_NUMBER.fullmatch(text) or text.endswith(":"))


def is_a_sentence(text: str) -> bool:
    return ": " in text or len(re.findall(r"\b[^\W\d_]{2,}\b", text)) >= 4


def filled_cells(cells: Iterable[str]) -> list[str]:
    return [text for cell in cells if cell and (text := cell.strip())]


def _without_numbers(filled: Sequence[str]) -> tuple[str, ...]:
    return tuple(re.sub(r"(?i)(page\W*)\d+|\d+:\d\d(:\d\d)?", r"\1", cell) for cell in filled)
