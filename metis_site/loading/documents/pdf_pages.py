"""Takes from each page of a PDF its words and ruled lines, with where they stand, by PDFium."""

import ctypes
import math
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from fragments.formats import markdown

_THIN = 2.5  # points. Word draws a rule as a thin filled box
_BOLD = re.compile(rb"bold|black|heavy|demi", re.IGNORECASE)


class Box(NamedTuple):
    """In points, with the page turned so that most of its text is upright. Down is positive."""

    left: float
    top: float
    right: float
    bottom: float

    @property
    def middle(self) -> tuple[float, float]:
        return (self.left + self.right) / 2, (self.top + self.bottom) / 2

    def holds(self, x: float, y: float) -> bool:
        return self.left <= x <= self.right and self.top <= y <= self.bottom

    @staticmethod
    def around(boxes: "list[Box]") -> "Box":
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return Box(min(lefts), min(tops), max(rights), max(bottoms))


@dataclass(slots=True)
class Word:
    text: str
    box: Box
    baseline: float
    size: float
    is_bold: bool
    follows_a_space: bool
    angle: int  # in degrees, against the unturned page


@dataclass
class Page:
    box: Box
    words: list[Word]  # in the order in which they are drawn
    rules: list[Box]
    pictured: float  # the share of the page that pictures cover


def read_page(page: Any) -> Page:
    words = list(_words(page.get_textpage()))
    angles = Counter(word.angle for word in words if word.angle % 90 == 0)
    angle = angles.most_common(1)[0][0] if angles else 0
    cos, sin = round(math.cos(math.radians(angle))), round(math.sin(math.radians(angle)))

    def turned(x0: float, y0: float, x1: float, y1: float) -> Box:
        left, right = sorted((x0 * cos + y0 * sin, x1 * cos + y1 * sin))
        top, bottom = sorted((x0 * sin - y0 * cos, x1 * sin - y1 * cos))
        return Box(left, top, right, bottom)

    words = [
        word for word in words if word.angle % 90 < 10 or word.angle % 90 > 80
    ]  # not a watermark
    for word in words:
        word.box = turned(*word.box)
        word.baseline = word.baseline if angle in (90, 180) else -word.baseline
        if word.angle != angle:
            word.baseline = word.box.bottom
    whole, rules, pictured = turned(*page.get_bbox()), list[Box](), 0.0
    for drawn, matrix in _drawn(page, None, pypdfium2.PdfMatrix()):
        if drawn.type == raw.FPDF_PAGEOBJ_PATH:
            rules += (turned(*ends) for ends in _straight_lines(drawn, matrix))
        elif drawn.type == raw.FPDF_PAGEOBJ_IMAGE:
            pictured += abs(matrix.a * matrix.d - matrix.b * matrix.c)
    area = (whole.right - whole.left) * (whole.bottom - whole.top)
    return Page(whole, [w for w in words if whole.holds(*w.box.middle)], rules, pictured / area)


def _words(text_page: Any) -> Iterator[Word]:
    """A word also ends where its style does, as at a raised figure."""
    page, rect = text_page.raw, raw.FS_RECTF()
    word, follows_a_space, last_run = None, True, None
    for at in range(text_page.count_chars()):
        code = raw.FPDFText_GetUnicode(page, at)
        if code in (9, 10, 13, 32, 160):
            follows_a_space |= code not in (10, 13)  # PDFium makes up a break at a raised figure
            last_run = None
            continue
        raw.FPDFText_GetLooseCharBox(page, at, rect)
        left, low, right, high = rect.left, rect.bottom, rect.right, rect.top
        letter, run = _letter(page, at, code), bytes(raw.FPDFText_GetTextObject(page, at))
        if word and run == last_run and (word.angle or left - word.box.right < word.size):
            word.text += letter
            x0, y0, x1, y1 = word.box
            word.box = Box(min(x0, left), min(y0, low), max(x1, right), max(y1, high))
            continue
        if word:
            yield word
        word = _word_at(page, at, letter, Box(left, low, right, high), follows_a_space)
        follows_a_space, last_run = False, run
    if word:
        yield word


def _letter(page: Any, at: int, code: int) -> str:
    if code in (2, 0xFFFE):  # how PDFium marks a hyphen at the end of a line
        return "-"
    if 0xF000 <= code <= 0xF0FF and b"Symbol" in _font(page, at):
        return markdown.symbol(code)
    is_no_letter = code < 32 or 0xE000 <= code <= 0xF8FF or code > 0x10FFFF
    return (
        markdown.UNKNOWN if is_no_letter or raw.FPDFText_HasUnicodeMapError(page, at) else chr(code)
    )


def _font(page: Any, at: int) -> bytes:
    name = ctypes.create_string_buffer(128)
    raw.FPDFText_GetFontInfo(page, at, name, len(name), None)
    return name.value


def _word_at(page: Any, at: int, letter: str, box: Box, follows_a_space: bool) -> Word:
    matrix, x, y = raw.FS_MATRIX(), ctypes.c_double(), ctypes.c_double()
    raw.FPDFText_GetMatrix(page, at, matrix)
    raw.FPDFText_GetCharOrigin(page, at, x, y)
    angle = round(math.degrees(math.atan2(matrix.b, matrix.a))) % 360
    size = abs(raw.FPDFText_GetFontSize(page, at)) * math.hypot(matrix.c, matrix.d)
    baseline = x.value if angle in (90, 270) else y.value
    is_bold = bool(_BOLD.search(_font(page, at)))
    return Word(letter, box, baseline, max(size, 1.0), is_bold, follows_a_space, angle)


def _drawn(page: Any, form: Any, outer: Any) -> Iterator[tuple[Any, Any]]:
    """Each path and picture, with the matrix that places it on the page."""
    for drawn in page.get_objects(max_depth=1, form=form):
        if drawn.type == raw.FPDF_PAGEOBJ_FORM:
            yield from _drawn(page, drawn, drawn.get_matrix().multiply(outer))
        elif drawn.type != raw.FPDF_PAGEOBJ_TEXT and drawn.type != raw.FPDF_PAGEOBJ_SHADING:
            yield drawn, drawn.get_matrix().multiply(outer)


def _straight_lines(path: Any, matrix: Any) -> Iterator[tuple[float, float, float, float]]:
    fill, is_stroked, x, y = ctypes.c_int(), ctypes.c_int(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPath_GetDrawMode(path, fill, is_stroked)
    figures: list[list[tuple[float, float]]] = []
    for at in range(raw.FPDFPath_CountSegments(path)):
        segment = raw.FPDFPath_GetPathSegment(path, at)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if not figures or raw.FPDFPathSegment_GetType(segment) != raw.FPDF_SEGMENT_LINETO:
            figures.append([])
        figures[-1].append(matrix.on_point(x.value, y.value))
    for points in figures:
        xs, ys = zip(*points, strict=True)
        ends = pairwise(points) if is_stroked.value else [((min(xs), min(ys)), (max(xs), max(ys)))]
        for (x0, y0), (x1, y1) in ends:
            narrow, long = sorted((abs(x1 - x0), abs(y1 - y0)))
            if narrow <= _THIN < long:
                yield x0, y0, x1, y1
