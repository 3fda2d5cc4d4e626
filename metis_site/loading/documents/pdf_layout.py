"""Takes a PDF page's words and rules, and groups them into lines and tables in reading order."""

import ctypes
import math
import re
from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, NamedTuple

import pypdfium2
from pypdfium2 import raw

from fragments.formats import markdown

# Takes from each page of a PDF its words and ruled lines, with where they stand, by PDFium.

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


# Groups a page's words into lines and ruled tables, and puts those in reading order.

MARKER = re.compile(
    r"(?:[Ss]tep )?(?:\(?\d{1,3}(?:\.\d{1,3})*[.):]"  # 1. or (1) or 1.2:
    r"|\d{1,3}(?:\.\d{1,3})+|\(?(?:[A-Za-z]|[ivx]+)[.)])"  # 1.2, or a) or iv.
)
BULLET = re.compile("[-•◦▪■●○·\u2013\ufffd]")
_TOUCHING = 3  # points
_MOST_RULES = 2_000  # more make a drawing, and not a table


@dataclass
class Block:
    """A line of text or, with `rows`, a table."""

    box: Box
    text: str
    size: float = 0
    is_bold: bool = False
    first_word_width: float = 0
    rows: list[list[str]] = field(default_factory=list)


def blocks(page: Page) -> list[Block]:
    rules = page.rules if len(page.rules) <= _MOST_RULES else []
    across = [rule for rule in rules if rule.right - rule.left > rule.bottom - rule.top]
    down = [rule for rule in rules if rule.right - rule.left <= rule.bottom - rule.top]
    for word in page.words if across else ():
        word.text = markdown.struck(word.text) if _is_struck(word, across) else word.text
    grids = _grids(across, down)
    inside: dict[_Grid, list[Word]] = defaultdict(list)
    runs: list[list[Word] | _Grid] = [[]]
    for word in page.words:
        if grid := next((grid for grid in grids if grid.box.holds(*word.box.middle)), None):
            runs += [] if grid in inside else [grid, []]
            inside[grid].append(word)
        elif isinstance(runs[-1], list):
            runs[-1].append(word)
    found: list[Block] = []
    for run in runs:
        found += _lines(run) if isinstance(run, list) else [run.table(inside[run])]
    return found


def _is_struck(word: Word, across: list[Box]) -> bool:
    low, high = word.baseline - 0.15 * word.size, word.baseline - 0.5 * word.size
    x = word.box.middle[0]
    return any(high < rule.top < low and rule.left <= x <= rule.right for rule in across)


def _lines(words: list[Word], *, gap: str = " | ") -> list[Block]:
    lines: list[list[Word]] = []
    for word in words:
        if lines and _is_level(last := lines[-1][-1], word) and word.box.left > last.box.left - 1:
            lines[-1].append(word)
        else:
            lines.append([word])
    for line in [line for line in lines if _is_a_marker("".join(w.text for w in line[:8]))]:
        beside = [  # some programs draw a list's numbers apart from its items
            other
            for other in lines
            if other and _is_level(line[0], other[0])
            if 0 < other[0].box.left - line[0].box.left < 6 * line[0].size
        ]
        if beside:
            beside[0][:0] = line
            line.clear()
    return [_line(line, gap) for line in lines if line]


def _is_level(one: Word, other: Word) -> bool:
    return abs(one.baseline - other.baseline) < 0.65 * max(one.size, other.size)


def _is_a_marker(text: str) -> bool:
    return bool(MARKER.fullmatch(text) or BULLET.fullmatch(text))


def _line(words: list[Word], gap: str) -> Block:
    main = sorted(words, key=lambda word: word.size)[len(words) // 2]
    text = "-" if BULLET.fullmatch(words[0].text) and _stands_apart(words) else words[0].text
    level = words[0]  # the last word that was not raised
    for before, word in pairwise(words):
        space, rise = word.box.left - before.box.right, level.baseline - word.baseline
        is_raised = word.size < 0.85 * level.size and rise > 0.15 * level.size > space / 2
        level = level if is_raised else word
        if is_raised:
            text += markdown.raised(word.text)
        elif space > 2 * main.size and not (_is_a_marker(text) or text.isdigit()):
            text += gap + word.text
        else:
            text += " " * (word.follows_a_space or space > 0.15 * main.size) + word.text
    # PDFium gives a character beyond 16 bits as its two halves.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    lettered = [word for word in words if re.search(r"[^\W\d]", word.text)]
    is_bold = all(word.is_bold for word in lettered or words)
    box, first = Box.around([word.box for word in words]), words[0].box
    return Block(box, text, round(main.size * 2) / 2, is_bold, first.right - first.left)


def _stands_apart(words: list[Word]) -> bool:
    return len(words) > 1 and words[1].box.left - words[0].box.right > 0.15 * words[1].size


def in_reading_order(found: list[Block]) -> list[Block]:
    """As drawn, which keeps columns whole, but never after something that stands below it."""
    ordered: list[Block] = []
    for block in found:
        box = block.box
        in_line = [
            (at, other.box.top > box.middle[1])
            for at, other in enumerate(ordered)
            if other.box.left < box.right and box.left < other.box.right
        ]
        below = [at for at, is_below in in_line if is_below]
        last_above = max((at for at, is_below in in_line if not is_below), default=-1)
        place = max(below[0], last_above + 1) if below else len(ordered)
        too_early = [at for at in below if at < place]  # such as a footer that was drawn first
        ordered[place:place] = [block, *(ordered[at] for at in too_early)]
        for at in reversed(too_early):
            del ordered[at]
    return ordered


class _Grid:
    def __init__(self, across: list[Box], down: list[Box]) -> None:
        self.box, self._across, self._down = Box.around(across + down), across, down
        self.xs = _distinct([self.box.left, self.box.right, *(rule.left for rule in down)])
        self.ys = _distinct([self.box.top, self.box.bottom, *(rule.top for rule in across)])

    def table(self, words: list[Word]) -> Block:
        """A cell that spans rows is given in each of them."""
        held: dict[tuple[int, int], list[Word]] = defaultdict(list)
        for word in words:
            x, y = word.box.middle
            held[self._start(bisect(self.ys[1:-1], y), bisect(self.xs[1:-1], x))].append(word)
        texts = {
            cell: " ".join(line.text for line in _lines(some, gap=" "))
            for cell, some in held.items()
        }
        rows = []
        for row in range(len(self.ys) - 1):
            starts = [self._start(row, column) for column in range(len(self.xs) - 1)]
            if any(start[0] == row and start in texts for start in starts):
                rows.append([texts.get(s, "") if s[1] == at else "" for at, s in enumerate(starts)])
        return Block(self.box, " ".join(texts.values()), rows=rows)

    def _start(self, row: int, column: int) -> tuple[int, int]:
        """The first row and column of the cell that covers this place."""
        y = (self.ys[row] + self.ys[row + 1]) / 2
        while column and not _is_ruled(self._down, self.xs[column], y):
            column -= 1
        x = (self.xs[column] + self.xs[column + 1]) / 2
        while row and not _is_ruled(self._across, x, self.ys[row]):
            row -= 1
        return row, column


def _is_ruled(rules: list[Box], x: float, y: float) -> bool:
    return any(_touch(rule, Box(x, y, x, y)) for rule in rules)


def _touch(one: Box, other: Box) -> bool:
    return (
        one.top - _TOUCHING <= other.bottom
        and other.top - _TOUCHING <= one.bottom
        and one.left - _TOUCHING <= other.right
        and other.left - _TOUCHING <= one.right
    )


def _grids(across: list[Box], down: list[Box]) -> list[_Grid]:
    """Rules that touch each other make a table, if they part it into columns."""
    left, grids = set(across) | set(down), []
    for first in down:
        group = [first] if first in left else []
        left -= {first}
        for rule in group:
            touching = [other for other in left if _touch(rule, other)]
            left.difference_update(touching)
            group += touching
        level = set(group).intersection(across)
        if level and len((grid := _Grid([*level], [*set(group) - level])).xs) > 2 <= len(grid.ys):
            grids.append(grid)
    return sorted(grids, key=lambda grid: grid.box.bottom - grid.box.top)  # inner ones first


def _distinct(places: list[float]) -> list[float]:
    kept: list[float] = []
    for place in sorted(places):
        if not kept or place - kept[-1] > _TOUCHING:
            kept.append(place)
    return kept
