"""Finds the words and ruled tables that a person sees on a page of a PDF.

pdfplumber gives the words and tables. PDFium draws the page with and without its text, and text
that makes no difference to the picture is text that nobody sees.
"""

import io
import math
import re
from collections import Counter
from ctypes import c_int
from dataclasses import dataclass, field
from itertools import count, groupby, pairwise
from statistics import median, mode
from typing import Any

from pdfplumber import utils
from pdfplumber.table import Table, cells_to_tables
from PIL import ImageChops
from pypdfium2 import raw

from fragments.formats import markdown

# As pdfplumber has it: a dict with x0, x1, top and bottom, in points from the top left corner.
# A word also has text, size, is_bold and doubts. A table is a word with no text, and with cells.
Thing = dict[str, Any]

_THIN = 2.5  # points. Word draws a rule as a thin filled box
_PIXELS = 1_600  # along the page's longer side
_MOST_SHAPES = 3_000  # more make a drawing, and not a table
_BOLD = re.compile(r"bold|black|heavy|demi|cmbx|sfbx", re.IGNORECASE)


@dataclass
class Seen:
    words: list[Thing]
    turned: list[Thing]  # text at an angle, such as a stamp
    height: float
    picture: bytes
    is_scanned: bool
    left_out: list[str] = field(default_factory=list)


def flatten(page: Any) -> list[tuple[str, int, int]]:
    """Turns the page upright, and makes its form fields and markup part of it.

    Returns what each of those is, and where, in thousandths of the page's width and height.
    """
    text = page.get_textpage()
    angles = (raw.FPDFText_GetCharAngle(text, at) for at in range(0, text.count_chars(), 3))
    for turns, _ in Counter(round(angle / math.pi * 2) for angle in angles).most_common(1):
        page.set_rotation(-turns * 90 % 360)
    page.set_mediabox(*page.get_bbox())
    marks, box, x, y = [], raw.FS_RECTF(), c_int(), c_int()
    for at in range(raw.FPDFPage_GetAnnotCount(page)):
        mark = raw.FPDFPage_GetAnnot(page, at)
        kind = raw.FPDFAnnot_GetSubtype(mark)
        raw.FPDFAnnot_GetRect(mark, box)
        raw.FPDFPage_CloseAnnot(mark)
        raw.FPDF_PageToDevice(page, 0, 0, 1000, 1000, 0, box.left, (box.top + box.bottom) / 2, x, y)
        if kind not in (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP):
            doubt = "a form field" if kind == raw.FPDF_ANNOT_WIDGET else "markup or a comment"
            marks.append((doubt, x.value, y.value))
    if marks:
        page.render(scale=0.1)  # PDFium works out how markup looks when it first draws it
        raw.FPDFPage_Flatten(page, raw.FLAT_NORMALDISPLAY)
    return marks


def see(page: Any, drawn: Any, marks: list[tuple[str, int, int]]) -> Seen:
    """Takes the same flattened page from pdfplumber and from PDFium."""
    _number_in_order(page)
    chars = [char for char in page.chars if char["text"]]
    _mend_boxes([char for char in chars if not _angle(char)])
    picture, hidden = _drawn_and_hidden(page, drawn, chars)
    pictured = sum(one["width"] * one["height"] for one in page.images) / page.width / page.height
    letters = sum(not char["text"].isspace() for char in chars)
    is_recognised = pictured > 0.5 and len(hidden) > 0.9 * letters  # OCR lays its text unseen
    hidden = [] if is_recognised else hidden
    gone = set(map(id, hidden))
    words, turned = _words([char for char in chars if id(char) not in gone], page)
    slanted = [line for line in page.lines if min(line["width"], line["height"]) > _THIN]
    grounds = [one for one in page.images + slanted if any(holds(one, word) for word in words)]
    words = _with_boxes(page, words + _pictures(page.images + page.curves + slanted, words))
    is_scanned = pictured > 0.5 and letters < 100 and not is_recognised
    seen = Seen(words, turned, page.height, picture, is_scanned)

    left, top = page.bbox[:2]
    doubts = [(d, left + x * page.width / 1000, top + y * page.height / 1000) for d, x, y in marks]
    covered = utils.extract_words(hidden, keep_blank_chars=True, x_tolerance_ratio=0.6)
    doubts += [("text that is covered, invisible or off the page", *middle(w)) for w in covered]
    seen.left_out = [word["text"] for word in covered]
    over = "text that was recognised from a scan" if is_recognised else "text over a picture"
    doubts += [(over, one["x0"], one["top"]) for one in grounds]
    # PDFium reads the text too, which shows up a font that only one of the two understands.
    theirs = Counter(re.findall(r"[A-Za-z0-9]", drawn.get_textpage().get_text_bounded()))
    if (theirs - Counter("".join(char["text"] for char in chars))).total() > 2 + letters / 50:
        doubts.append(("text that could not be read", left, top))
    for doubt, x, y in doubts if words else ():
        nearest = min(words, key=lambda w: abs(w["x0"] - x) + 9 * abs(middle(w)[1] - y))
        nearest["doubts"].append(doubt)
    _gather_tables(page, seen)
    return seen


def middle(thing: Thing) -> tuple[float, float]:
    return (thing["x0"] + thing["x1"]) / 2, (thing["top"] + thing["bottom"]) / 2


def holds(outer: Thing, inner: Thing) -> bool:
    x, y = middle(inner)
    return bool(outer["x0"] <= x < outer["x1"] and outer["top"] <= y < outer["bottom"])


def span(things: list[Thing]) -> tuple[float, float]:
    """From top to bottom, with the whole height of any picture."""
    feet = (one.get("foot") or one["bottom"] for one in things)
    return min(one["top"] for one in things), max(feet)


def word_of(text: str, parts: list[Thing], size: float = 0, **more: Any) -> Thing:
    return {**utils.objects_to_rect(parts), "text": text, "size": size, "doubts": [], **more}


def _touch(one: Thing, other: Thing, room: float = 0) -> bool:
    return bool(
        one["x0"] - room < other["x1"]
        and other["x0"] - room < one["x1"]
        and one["top"] - room < other["bottom"]
        and other["top"] - room < one["bottom"]
    )


def _number_in_order(page: Any) -> None:
    """pdfplumber lists each kind of thing apart, which loses what was painted over what."""
    described, order = page.process_object, count()
    page.process_object = lambda thing: described(thing) | {"order": next(order)}


def _mend_boxes(chars: list[Thing]) -> None:
    """Fonts misstate their depth, and some their size. Each box is set by its baseline instead."""
    for font in utils.cluster_objects(chars, lambda c: f"{c['fontname']} {c['size']:.1f}", 0):
        depth = mode(round(char["matrix"][5] - char["y0"], 1) for char in font)
        size, width = font[0]["size"], median(char["width"] for char in font)
        size = 2 * width if size < width / 3 else size
        for char in font:
            bottom = char["bottom"] - depth + size / 5
            char |= {"size": size, "height": size, "top": bottom - size, "bottom": bottom}


def _drawn_and_hidden(page: Any, drawn: Any, chars: list[Thing]) -> tuple[bytes, list[Thing]]:
    scale, (left, top) = _PIXELS / max(page.width, page.height), page.bbox[:2]
    whole = drawn.render(scale=scale).to_pil()
    for text in drawn.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
        raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    ink = ImageChops.difference(whole, drawn.render(scale=scale).to_pil()).convert("L")
    ink = ink.point([0] * 9 + [255] * 247)  # a fainter difference is not seen

    def has_ink(char: Thing) -> bool:
        inset = char["width"] / 8  # clear of its neighbours
        xs = ((char["x0"] + inset - left) * scale, (char["x1"] - inset - left) * scale + 1)
        ys = ((char["top"] - top) * scale, (char["bottom"] - top) * scale + 2)
        return bool(ink.crop((xs[0], ys[0], xs[1], ys[1])).getbbox())

    # Text that was painted out and typed over has ink in its place, but the ink is the new text's.
    letters = [char for char in chars if char["text"].strip() and char["width"] > 0.5]
    hidden = {id(char): char for char in letters if not has_ink(char)}
    covers = [one for one in page.rects + page.curves + page.images if one.get("fill", True)]
    for cover in [one for one in covers if min(one["width"], one["height"]) > 4][-_MOST_SHAPES:]:
        near = [char for char in letters if _touch(cover, char)]
        later = [char for char in near if char["order"] > cover["order"]]
        for char in near if later else ():
            is_under = char["order"] < cover["order"] and holds(cover, char)
            if is_under and any(_touch(char, new, -0.5) and _angle(new) == 0 for new in later):
                hidden[id(char)] = char
    whole.reduce(2).convert("RGB").save(picture := io.BytesIO(), "JPEG")
    return picture.getvalue(), list(hidden.values())


def _angle(char: Thing) -> int:
    """In tens of degrees. Mirrored text counts as upside down."""
    a, b, c, d = char["matrix"][:4]
    return 18 if a * d < b * c else round(math.degrees(math.atan2(b, a)) / 10)


def _words(chars: list[Thing], page: Any) -> tuple[list[Thing], list[Thing]]:
    """The upright words, and the runs of text at an angle. A word also ends where its size does."""
    shapes = (page.lines + page.rects + page.curves)[:_MOST_SHAPES]
    rules = [s for s in shapes if s["height"] + s["stroke"] * s["linewidth"] < _THIN < s["width"]]
    for before, char in pairwise(chars):
        char["follows_a_space"] = before["text"].isspace()
    level, turned = [], []
    for angle, run in groupby(chars, _angle):
        some = list(run)
        for char in some:
            text = re.sub(r"\(cid:\d+\)", markdown.UNKNOWN, char["text"]).replace("\xad", "-")
            font = f"+{char['fontname']}"  # not plain "Symbol", which pdfminer has put right
            char["text"] = "".join(markdown.shown(letter, font) for letter in text)
            char["size"] = round(char["size"] * 2) / 2
        if angle:
            text = markdown.one_line("".join(char["text"] for char in some))
            turned += [word_of(text, some)] if text else []
        else:
            level += some
    for rule in rules:
        crossed = [c for c in level if c["top"] < rule["top"] < c["bottom"] + 2]
        crossed = [c for c in crossed if rule["x0"] < middle(c)[0] < rule["x1"]]
        for char in crossed:
            if 0.3 < (middle(rule)[1] - char["top"]) / char["height"] < 0.68:
                char["is_struck" if rule["order"] > char["order"] else "is_on_a_line"] = True
            elif rule["width"] < 2 * char["width"] and rule["top"] > middle(char)[1]:
                char["text"] = markdown.UNDERLINED.get(char["text"], char["text"])
    words = []
    for row in utils.cluster_objects(level, "bottom", 1):
        row = sorted(_printed_once(row), key=lambda char: char["x0"])
        for word in utils.extract_words(
            [{"is_struck": False} | char | {"upright": True} for char in row],
            x_tolerance_ratio=0.14,
            y_tolerance=99,
            use_text_flow=True,
            extra_attrs=["size", "is_struck"],
            return_chars=True,
        ):
            text, parts = word["text"], word["chars"]
            is_bold = bool(_BOLD.search(parts[0]["fontname"]))
            text = markdown.struck(text) if word["is_struck"] else text
            more = {name: parts[0].get(name) for name in ("order", "follows_a_space")}
            words.append(word_of(text, parts, word["size"], is_bold=is_bold, **more))
            if any("is_on_a_line" in char for char in parts):
                words[-1]["doubts"].append("text on a line, which may strike it out")
            if any(holds(a, b) and (a["text"] + b["text"]).isalnum() for a, b in pairwise(parts)):
                words[-1]["doubts"].append("text that is printed over other text")
    return words, turned


def _printed_once(row: list[Thing]) -> list[Thing]:
    """Some programs make text bold by printing it again, a little to one side."""
    return list(utils.dedupe_chars(row, tolerance=0.08 * row[0]["size"], extra_attrs=()))


def _pictures(shapes: list[Thing], words: list[Thing]) -> list[Thing]:
    """Photographs and drawings, such as a prohibition sign, but no frame or ground of the text."""
    groups: list[Thing] = []
    for shape in shapes[:_MOST_SHAPES]:
        if min(shape["width"], shape["height"]) > 1 and not any(holds(shape, w) for w in words):
            room = min(6, max(shape["width"], shape["height"]))  # so that bullets stay apart
            near = [group for group in groups if _touch(group, shape, room)]
            groups = [group for group in groups if group not in near]
            groups.append(word_of(markdown.PICTURE, [shape, *near]))
    pictures = []
    for one in groups:
        short, long = sorted((one["x1"] - one["x0"], one["bottom"] - one["top"]))
        if short > 6 or (short > 2 and long < 20):  # unlike a bar or a border
            # It is read with the line beside it, but the room that it takes is no empty space.
            beside = (w for w in words if one["top"] - 2 < middle(w)[1] < one["bottom"] + 2)
            line = min(beside, key=lambda w: abs(w["x0"] - one["x1"]) / 20 + w["top"], default=one)
            place = {"top": line["top"], "bottom": min(line["bottom"], line["top"] + 12)}
            text = "•" if long < 6 else one["text"]  # browsers draw their bullets
            pictures.append(one | place | {"foot": one["bottom"], "text": text})
    return pictures


def _with_boxes(page: Any, words: list[Thing]) -> list[Thing]:
    """A small square is a check box, and whatever is drawn in it is its tick."""
    for box in page.rects[:_MOST_SHAPES]:
        if box["stroke"] and 6 < box["width"] < 15 and abs(box["width"] - box["height"]) < 1:
            ticks = [word for word in words if holds(box, word)]
            if not any(
                re.search(r"[^\WxX]", t["text"].replace(markdown.PICTURE, "")) for t in ticks
            ):
                is_ticked = any(tick["text"] != "☐" for tick in ticks) or any(
                    holds(box, one) and one["width"] > 2 for one in page.lines + page.curves
                )
                words = [word for word in words if word not in ticks]
                words.append(word_of("☒" if is_ticked else "☐", [box], doubts=["a check box"]))
    return words


def _gather_tables(page: Any, seen: Seen) -> None:
    """Puts each ruled table in the place of its words."""
    if len(page.rects) + len(page.lines) + len(page.curves) > _MOST_SHAPES:
        return
    finder = page.filter(
        lambda one: one.get("stroke") or min(one["width"], one["height"]) < _THIN  # not shading
    ).debug_tablefinder()
    # A cell that fills much of the page is a frame round ordinary text.
    area = page.width * page.height
    cells = [cell for cell in finder.cells if utils.calculate_area(cell) < area / 4]
    for table in (Table(page, some) for some in cells_to_tables(cells)):
        box, things = utils.bbox_to_rect(table.bbox), seen.words + seen.turned
        beside = [w for w in seen.words if box["top"] < middle(w)[1] < box["bottom"]]
        across = [e for e in finder.edges if e["orientation"] == "h" and _touch(e, box)]
        is_open = any(  # its rules run on, over a column that has none at its side
            e["x0"] < middle(w)[0] < e["x1"] for w in beside if not holds(box, w) for e in across
        )
        if is_open or len(table.columns) < 2:
            continue
        held = {
            cell: [one for one in things if holds(utils.bbox_to_rect(cell), one)]
            for cell in table.cells
        }
        if inside := {id(word) for words in held.values() for word in words}:
            seen.turned = [word for word in seen.turned if id(word) not in inside]
            seen.words = [word for word in seen.words if id(word) not in inside]
            seen.words.append(word_of("", [box], cells=held))
