"""Puts a page's words in the order in which a person reads them.

No library that was tried can tell two columns of text from a table that has no rules. So the page
is cut at its gutters here, and the reading is flagged where either could be meant.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from statistics import median

from pdfplumber import utils

from fragments.formats import markdown
from metis_site.loading.documents.pdf_page import Thing, span

MARKER = re.compile(
    r"(?:[Ss]tep )?(?:\(?\d{1,3}(?:\.\d{1,3})*[.):]"  # 1. or (1) or 1.2:
    r"|\d{1,3}(?:\.\d{1,3})+|\(?(?:[A-Za-z]|[ivx]+)[.)]"  # 1.2, or a) or iv.
    r"|[-•◦▪·●■\u2013\ufffd☐☑☒✓✗]|\[Picture\])"
)
_LABEL = re.compile(r"\(?(?:\d+\.)*(\d{1,3}|[A-Za-z](?=[.)]))[.):]? [^\W\d]{3}")
_RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]+")
_ORDER = "text side by side, whose order is not certain"
_GUTTER = 0.9  # times the size of the text

Strip = list[Thing]  # the words that stand level with each other, from left to right
Gap = tuple[float, float]


@dataclass
class Block:
    """A line of text or, with `rows`, a table."""

    words: list[Thing]
    text: str = ""
    rows: list[list[str]] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    right: float = 0  # how far the line could have run

    def __post_init__(self) -> None:
        self.box, self.size = utils.objects_to_rect(self.words), _size(self.words)
        self.doubts += [doubt for word in self.words for doubt in word["doubts"]]
        lettered = [word for word in self.words if re.search(r"[^\W\d]", word["text"])]
        self.is_bold = all(word.get("is_bold") for word in lettered or self.words)

    def runs_on_to(self, line: "Block") -> bool:
        """Whether this line only broke because the next word did not fit on it."""
        first = line.words[0]
        if (
            self.rows
            or line.rows
            or not 0 < line.box["bottom"] - self.box["bottom"] < 2 * self.size
        ):
            return False
        if MARKER.fullmatch(first["text"]) or markdown.STEP.match(line.text) or "…" in line.text:
            return False
        if self.text.endswith(".") and _LABEL.match(line.text):
            return False
        is_full = self.box["x1"] + first["x1"] - first["x0"] + line.size > self.right
        is_full &= len(self.words) > 3  # a short line may only be the longest of a list
        is_lower = line.text.lstrip("~")[:1].islower()
        is_lower &= 2 * self.box["x1"] > self.box["x0"] + self.right  # unlike lines of code
        is_full |= self.is_bold and markdown.is_a_warning(self.text) and len(self.words) > 3
        if self.size != line.size or (markdown.is_a_warning(line.text) and not is_lower):
            return False
        return sum((is_full, is_lower, self.is_bold == line.is_bold)) > 1


def strips_of(words: list[Thing]) -> list[Strip]:
    strips: list[Strip] = []
    bottom = 0.0
    for word in sorted(words, key=lambda word: word["top"]):
        height = word["bottom"] - word["top"]
        if not strips or word["top"] + min(height, 12) * 0.4 > bottom:
            strips.append([])
            bottom = word["bottom"]
        strips[-1].append(word)
        if "cells" in word or height < 2 * strips[-1][0]["size"]:  # unlike a large initial
            bottom = max(bottom, word["bottom"])
    return [sorted(strip, key=lambda word: word["x0"]) for strip in strips]


def blocks_of(strips: list[Strip]) -> Iterator[Block]:
    right, at = max((word["x1"] for strip in strips for word in strip), default=0), 0
    while at < len(strips):
        band, gutters = _band(strips[at:])
        at += len(band)
        words = [word for strip in band for word in strip]
        lettered = [word["x0"] for word in words if word["text"] != markdown.PICTURE] or [0]
        gutters = [gap for gap in gutters if min(lettered) < gap[0] < max(lettered)]
        is_wide = any(end - start > 2 * _size(words) for start, end in gutters)
        is_parted = sum(bool(_gaps(strip, _size(strip))) for strip in band) > 1
        has_table = any("cells" in word for word in words)
        if gutters and (is_parted or has_table or (is_wide and len(band) > 1)):
            yield from _side_by_side(band, gutters)
            continue
        yield from (_ruled_table(word) for word in words if "cells" in word)
        words = [word for word in words if "cells" not in word]
        for line in strips_of(words):
            yield Block(line, text_of(line), doubts=[_ORDER] * _is_two_lines(line), right=right)


def _is_two_lines(line: Strip) -> bool:
    """Halves that were drawn far apart in time may be two columns, with too narrow a gutter."""
    order = [word["order"] for word in line if "order" in word]
    return any(abs(after - before) > 80 for before, after in pairwise(order[2:-2]))


def text_of(line: Strip) -> str:
    size = _size(line)
    level = median(word["bottom"] for word in line if word["size"] in (size, 0))
    text = "-" if line[0]["text"] in "•◦▪·" and line[1:] else line[0]["text"]
    for before, word in pairwise(line):
        space, rise, written = word["x0"] - before["x1"], level - word["bottom"], word["text"]
        if word["size"] and space < 0.4 * size and rise > 0.25 * size:
            written = markdown.raised(written)
        elif word["size"] < 0.85 * size and space < 0.12 * size and rise < 0:
            written = markdown.lowered(written)
        is_apart = space > 2 * size and not MARKER.fullmatch(text)
        is_spaced = word.get("follows_a_space") or not -size / 2 < space < 0.12 * size
        text += (" | " if is_apart else " " * is_spaced) + written
    if 2 * len("".join(_RIGHT_TO_LEFT.findall(text))) > len(text):
        text = " ".join(reversed(text.split()))
        line[0]["doubts"].append("text that runs from right to left")
    text = _RIGHT_TO_LEFT.sub(lambda run: run[0][::-1], text)
    return re.sub(r" ?(\. ?){6,}", " … ", text).strip()


def _size(words: list[Thing]) -> float:
    """That of most of the letters."""
    sizes = sorted(word["size"] for word in words if word["size"] for _ in word["text"])
    return float(sizes[len(sizes) // 2]) if sizes else 10.0


def _gaps(words: list[Thing], size: float) -> list[Gap]:
    """The upright lanes that no word crosses."""
    gaps, words = [], sorted(words, key=lambda word: word["x0"])
    reach = words[0]["x1"]
    for word in words[1:]:
        if word["x0"] - reach > _GUTTER * size:
            gaps.append((reach, word["x0"]))
        reach = max(reach, word["x1"])
    return gaps


def _band(strips: list[Strip]) -> tuple[list[Strip], list[Gap]]:
    """The first strip, with those under it that share a gutter with it."""
    words, size = list(strips[0]), _size(strips[0])
    gutters, count = _gutters(words, size), 1
    for strip in strips[1:] if gutters else ():
        space = span(strip)[0] - span(words)[1]
        shared = [
            gap
            for gap in _gutters(words + strip, size)
            if any(gap[0] < end and start < gap[1] for start, end in gutters)
        ]
        is_lone = not _gaps(strip, size)
        if not shared or space > (1.2 if is_lone else 3) * size:
            break
        if is_lone and len(shared) < len(gutters) and count > 1 and len(gutters) > 2:
            break  # a sentence under a table
        words, gutters, count = words + strip, _gutters(words + strip, size), count + 1
    return strips[:count], gutters


def _gutters(words: list[Thing], size: float) -> list[Gap]:
    """The gaps, except those that follow the numbers or bullets of a list."""
    gaps, start, gutters = _gaps(words, size), -1e9, []
    for gap in gaps:
        before = [word["text"] for word in words if start < word["x1"] <= gap[0]]
        are_markers = all(map(MARKER.fullmatch, before))
        are_values = start > 0 and all(re.fullmatch(r"\d+\.\d+|-", text) for text in before)
        if are_values or not are_markers or gap[1] - gap[0] > 4 * size:
            gutters.append(gap)
        start = gap[0]
    return gutters


def _side_by_side(band: list[Strip], gutters: list[Gap]) -> Iterator[Block]:
    words = [word for strip in band for word in strip]
    for _, edge in sorted(gutters, key=lambda gap: gap[0] - gap[1]):
        sides = [
            strips_of([w for w in words if (w["x0"] < edge) == side]) for side in (True, False)
        ]
        left, right = ([text_of(line) for line in side] for side in sides)
        steps = [[int(n) for n in markdown.STEP.findall("\n".join(side))] for side in (left, right)]
        is_counted = _counts_on(left, right) or (all(steps) and steps[1][0] == steps[0][-1] + 1)
        is_prose = all(median(map(len, side)) > 24 and _wraps(side) for side in (left, right))
        # Rows leave space right across the band, and columns seldom do.
        spaces = sum(span(b)[0] - span(a)[1] > 0.7 * _size(a) for a, b in pairwise(band))
        has_table = any("cells" in word for word in words)
        are_lists = is_counted or (all(steps) and steps[1][0] != steps[0][0] + 1)
        if are_lists or has_table or (is_prose and spaces < 2 + len(band) / 12):
            blocks = [block for side in sides for block in blocks_of(side)]
            if not is_counted and not (is_prose and min(len(left), len(right)) > 11):
                blocks[0].doubts.append(_ORDER)
            yield from blocks
            return
    edges = [-1e9, *(end for _, end in gutters), 1e9]
    rows = [
        [_cell([w for w in strip if start <= w["x0"] < end]) for start, end in pairwise(edges)]
        for strip in band
    ]
    # Only figures make it sure. Short phrases side by side may be two lists.
    is_sure = all(row[0] and max(map(len, row)) < 40 for row in rows) and all(
        any(re.search(r"\d", cell) and len(cell.split()) < 3 for cell in row[1:])
        for row in rows[1:]
    )
    doubts = [] if is_sure else ["a table or columns with no rules, read line by line"]
    yield Block(words, rows=rows, doubts=doubts)


def _counts_on(left: list[str], right: list[str]) -> bool:
    """Whether one count, such as 4.1 to 4.6 or a) to f), runs down one side and then the other."""
    labels = [
        [found[1] for line in side if (found := _LABEL.match(line))] for side in (left, right)
    ]
    numbers = [int(one) if one.isdigit() else ord(one) for side in labels for one in side]
    return all(labels) and len(numbers) > 2 and all(b == a + 1 for a, b in pairwise(numbers))


def _wraps(lines: list[str]) -> bool:
    """Whether sentences run on from line to line."""
    return 4 * sum(line[:1].islower() or not line[:1].isascii() for line in lines) >= len(lines)


def _cell(words: list[Thing]) -> str:
    blocks = [Block(line, text_of(line)) for line in strips_of(words)]
    text = blocks[0].text if blocks else ""
    for before, block in pairwise(blocks):
        is_one = block.text[:1].islower() and before.runs_on_to(block)
        text += (" " if is_one else "\n") + block.text
    return text


def _ruled_table(table: Thing) -> Block:
    """A cell that spans rows is given in each of them, and an empty one keeps its column."""
    cells: dict[tuple[float, ...], list[Thing]] = table["cells"]
    lefts, tops = (sorted({cell[side] for cell in cells}) for side in (0, 1))
    rows, doubts = [], []
    for top in tops:
        crossed = {cell: words for cell, words in cells.items() if cell[1] <= top < cell[3]}
        if not any(words for cell, words in crossed.items() if cell[1] == top):
            continue
        foot = min(cell[3] for cell in crossed)
        own = {c[0]: words for c, words in crossed.items() if c[1::2] == (top, foot)}
        spans = {
            left: _cell(words) if left == cell[0] else markdown.SPANNED
            for cell, words in crossed.items()
            for left in lefts
            if words and cell[0] <= left < cell[2] and left not in own
        }
        lines = strips_of([word for words in own.values() for word in words])
        parts = [{at: [w for w in line if w in own[at]] for at in sorted(own)} for line in lines]
        # Rows with no rules between them: several lines each begin afresh, in two columns or more.
        fresh = [
            at
            for at, (first, *rest) in enumerate(part.values() for part in parts)
            if first and not _cell(first)[0].islower() and any(rest)
        ]
        starts = fresh[1:] if len(fresh) > (1 if len(tops) < 3 else 2) else []
        for start, end in pairwise([0, *starts, len(parts)]):
            row = {at: _cell([w for part in parts[start:end] for w in part[at]]) for at in own}
            rows.append([(row | spans).get(left, "") for left in lefts])
        is_doubtful = (starts and len(fresh) < len(parts)) or " | " in " ".join(rows[-1])
        doubts += ["a table whose rows or columns are not all ruled"] * bool(is_doubtful)
    doubts += [doubt for words in cells.values() for word in words for doubt in word["doubts"]]
    return Block([table], rows=rows, doubts=doubts)
