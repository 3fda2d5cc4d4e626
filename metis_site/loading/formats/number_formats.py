"""Applies a spreadsheet's number format (ECMA-376 part 1, 18.8.31) to a cell's value.

A cell reads with the zeros, words and scale that its format gives it. Unlike a spreadsheet, this
never rounds, marks thousands or shows a minus sign as a colour, since each would lose something.
A format that is not fully understood makes its cell `UnreadableCell`.
"""

import math
import operator
import re
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache

from openpyxl.styles.numbers import BUILTIN_FORMATS

from audit.refusals import quoted
from metis_site.loading.formats.grids import UnreadableCell

# By number, the formats that a file need not spell out. openpyxl's 44 lacks its semicolons.
BUILT_IN = BUILTIN_FORMATS | {44: BUILTIN_FORMATS[42]}

_PART = re.compile(r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|E[+-](?=[0#?])|.', re.I | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|[<>=]) *(-?[\d.]+(?:E[+-]?\d+)?)\]", re.I)
_COLOUR = re.compile(r"\[(black|blue|cyan|green|magenta|red|white|yellow|color ?\d+)\]", re.I)
_CURRENCY = re.compile(r"\[\$([^-\]]*)(-[\w,-]+)?\]")
_COMPARISONS = {
    "<": operator.lt, "<=": operator.le, "=": operator.eq,
    ">": operator.gt, ">=": operator.ge, "<>": operator.ne,
}  # fmt: skip
# It matches a section's shape, which has 0 for each digit's place and w for each piece of text.
_LAYOUT = re.compile(
    r"""(?P<before>w*) (?:
        (?P<plain> G | (?:0[0,]*w+)?0+/(?:0+|9[90]*) | [0,]*\.?0*E0+ )  # General, 1/2 and 1E+3
      | (?P<whole>0(?:[0,w9/]*0)?)? (?P<scale>,*) (?:\.(?P<decimals>0*) (?P<more_scale>,*))?
    ) (?P<after>[w/9][w/9.,]*)?""",
    re.VERBOSE,
)


class _NotUnderstood(Exception):
    pass


@dataclass
class _Section:
    """One of a format's sections, which semicolons separate."""

    shape: str = ""  # one letter for each of `pieces`
    pieces: list[str] = field(default_factory=list)
    condition: tuple[str, float] | None = None
    percent_signs: int = 0
    is_coloured: bool = False

    def add(self, part: str) -> None:
        if condition := _CONDITION.fullmatch(part):
            self.condition = condition[1], float(condition[2])
        elif _COLOUR.fullmatch(part):
            self.is_coloured = True
        elif part[0] not in "_*":  # these only pad the cell
            letter, piece = _classified(part)
            if letter == "9" and not self.shape.strip("w"):
                letter = "w"  # a digit that comes before the number is part of the words
            self.percent_signs += part == "%"
            self.shape += letter
            self.pieces.append(piece)

    @property
    def words(self) -> str:
        return "".join(p for s, p in zip(self.shape, self.pieces, strict=True) if s == "w")

    def holds_for(self, value: float) -> bool:
        return not self.condition or _COMPARISONS[self.condition[0]](value, self.condition[1])

    def written(self, size: float) -> str:
        """`size` is the value without its sign."""
        if not self.shape.strip("w") and self.words.strip(" -\u2013\u2014"):
            return self.words  # such as "Yes" for 1
        if not self.shape.strip("w") or (not size and "0" not in self.pieces and "-" in self.words):
            return _digits(size, 0)  # the format hides the number, or has a dash for zero
        if not (layout := _LAYOUT.fullmatch(self.shape.replace("@", "G"))):
            raise _NotUnderstood
        before, mask, after = (
            self.pieces[slice(*layout.span(n))] for n in ("before", "whole", "after")
        )
        thousands = len(layout["scale"] or "") + len(layout["more_scale"] or "")
        digits = _digits(size, 2 * self.percent_signs - 3 * thousands)
        whole, point, fraction = digits.partition(".")
        if whole.isdigit() and "e" not in fraction:
            placed = _placed(whole, layout["whole"] or "", mask)
            # Decimals that the format hides cannot be added to 12-34, or ahead of a fixed "000".
            if fraction and (not placed.isdigit() or "".join(after)[:1].isdigit()):
                raise _NotUnderstood
            digits = placed + point + fraction
        return "".join([*before, digits, *after])


def number_shown(value: float, code: str) -> str:
    try:
        sections = _number_sections(code)
        section = _section_for(value, sections)
        text = section.written(abs(value)).strip()
        return _signed(text, section, sections) if value < 0 else text
    except (_NotUnderstood, ValueError):
        return not_understood(f"the number format {quoted(code)}", value)


def text_shown(text: str, code: str) -> str:
    """A format such as "P-"@ puts words round a cell's text."""
    if "@" not in code or not text.strip():
        return text
    try:
        last = _sections(code)[-1]
    except (_NotUnderstood, ValueError):  # it is for dates, which say nothing of text
        return text
    pieces = zip(last.shape, last.pieces, strict=True)
    return "".join(text if s == "@" else p for s, p in pieces) if "@" in last.shape else text


def not_understood(what: str, value: float) -> UnreadableCell:
    return UnreadableCell.because(
        f"has {what}, which Metis cannot follow; format the cell as General or as text.",
        f"{value:.15g}",
    )


def _classified(part: str) -> tuple[str, str]:
    """A part's letter in a section's shape, and the text that it stands for."""
    if currency := _CURRENCY.fullmatch(part):
        return "w", currency[1]
    if part[0] == "[" or part in tuple('"\\dmyhsDMYHS'):  # other numerals, or parts of a date
        raise _NotUnderstood
    if part[0] in '"\\':
        return "w", part[1:-1] if part[0] == '"' else part[1]
    if len(part) > 1:
        return part[0].upper(), ""  # G for General, and E for an exponent
    if part in "0#?":
        return "0", part
    return part if part in ".,/@" else "9" if part in "123456789" else "w", part


@lru_cache(maxsize=1_000)
def _sections(code: str) -> list[_Section]:
    sections = [_Section()]
    for part in _PART.findall(code):
        if part == ";":
            sections.append(_Section())
        else:
            sections[-1].add(part)
    return sections


@lru_cache(maxsize=1_000)
def _number_sections(code: str) -> list[_Section]:
    """Each has its condition, whether the format states it or only implies it by its place."""
    sections = _sections(code)
    if len(sections) > 4:
        raise _NotUnderstood
    if len(sections) == 4 or (len(sections) > 1 and "@" in sections[-1].shape):
        sections = sections[:-1]  # the last is for text
    implied = {2: [(">=", 0.0)], 3: [(">", 0.0), ("<", 0.0)]}.get(len(sections), [])
    for section, condition in zip(sections, implied, strict=False):
        section.condition = section.condition or condition
    return sections


def _section_for(value: float, sections: list[_Section]) -> _Section:
    for section in sections:
        if section.holds_for(value):
            return section
    return _Section()  # a spreadsheet falls back on General


def _signed(text: str, section: _Section, sections: list[_Section]) -> str:
    """A section that is only for negative numbers has no minus sign but the one that it writes."""
    bounds = [0, *(one.condition[1] for one in sections if one.condition)]
    samples = (near for bound in bounds for near in (bound, math.nextafter(bound, math.inf)))
    if not any(map(str.isdigit, text)):
        return text
    if any(_section_for(sample, sections) is section for sample in samples if sample > 0):
        return f"-{text}"
    usual = _section_for(math.ulp(0), sections).words
    if is_bracketed := section.words.count("(") > usual.count("("):
        text = "".join(text.replace("(", "", 1).rsplit(")", 1)).strip()
    own, usual = (re.sub(r"[\s()+]", "", words) for words in (section.words, usual))
    if own in ("", usual) or not section.shape.strip("w"):
        return f"-{text}"
    if (is_bracketed or section.is_coloured) and not re.search("[-\u2212]", own):
        raise _NotUnderstood  # either its words or its look could be what stands for the sign
    return text  # such as -5, or "5 below"


def _digits(size: float, power_of_ten: int) -> str:
    """A spreadsheet keeps 15 digits. A longer id gets an exponent, to show that it lost some."""
    number = Decimal(f"{size:.15g}").scaleb(power_of_ten).normalize()
    return f"{number:f}" if -15 < number.adjusted() < 15 else f"{float(number):.15g}"


def _placed(digits: str, shape: str, mask: list[str]) -> str:
    """A whole number in a mask such as 000-000."""
    left, placed = list(digits), []
    for at in reversed(range(len(shape))):
        marks_thousands = shape[at] == "," or (
            mask[at] in (" ", "\u00a0", "'")
            and mask[at - 1] == "#"
            and re.match("000(?!0)", shape[at + 1 :])
        )
        if shape[at] == "0":
            placed.append(left.pop() if left else "0" * (mask[at] == "0"))
        elif not marks_thousands:
            placed.append(mask[at])
    return "".join([*left, *reversed(placed)])
