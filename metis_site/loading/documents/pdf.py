"""Reads a PDF's text layer, and finds its headings, paragraphs and page headers by their looks."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import closing

import pypdfium2

from audit.doors.arguments import DOCUMENT_LIMIT
from audit.refusals import InvalidInput
from fragments.formats import markdown
from metis_site.loading.documents import pdf_layout
from metis_site.loading.documents.pdf_layout import MARKER, Block, Box

MOST_PAGES = 500
_MARGIN, _OUTER_MARGIN = 0.2, 0.075  # shares of the page's height
_PAGE_NUMBER = re.compile(
    r"\b(page|seite|página|pagina|strona|sheet|p\.)\W{0,3}\d+(\s*(of|/|von|sur|de|di|van|z)\s*\d+)?"
    r"|(^|(?<=\| ))([-\u2013] ?\d+ ?[-\u2013]|\d+(\s*(of|/)\s*\d+)?)$|^\d+ \|",
    re.IGNORECASE,
)
_CONTENTS_LINE = re.compile(r"(\. ?){6,}\s*\d+$")


def read(name: str, data: bytes) -> markdown.Text:
    pages, boxes, pictured = _pages(name, data)
    _drop_page_headers(pages, boxes)
    pages = list(map(pdf_layout.in_reading_order, pages))
    lengths = [sum(len(block.text) for block in page) for page in pages]
    scanned = [at for at, length in enumerate(lengths) if length < 100 and pictured[at] > 0.5]
    if not any(lengths) or 2 * len(scanned) >= len(pages):
        raise InvalidInput(
            f"{name} is scanned, or has no text layer; load the original, or run OCR on it first."
        )
    for at in scanned:
        pages[at].append(Block(boxes[at], f"[Page {at + 1} is a picture, and was not read.]"))
    text = markdown.Text(markdown.joined(_written(pages)))
    if text.content.count(markdown.UNKNOWN) > len(text.content) / 20:
        raise InvalidInput(f"{name} has fonts whose letters cannot be read; load the original.")
    if "~~" in text.content:
        text.notes.append("It has words that are struck out, which stand between ~~ marks.")
    text.notes += [f"Page {at + 1} is scanned or a picture, and was not read." for at in scanned]
    return text


def _pages(name: str, data: bytes) -> tuple[list[list[Block]], list[Box], list[float]]:
    pages, boxes, pictured, length = [], [], [], 0
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            if len(document) > MOST_PAGES:
                raise InvalidInput(f"{name} has too many pages; the limit is {MOST_PAGES}.")
            for opened in document:
                with closing(opened):
                    page = pdf_layout.read_page(opened)
                length += sum(len(word.text) for word in page.words)
                if length > 2 * DOCUMENT_LIMIT:  # with room for page headers
                    raise markdown.too_long(name)
                pages.append(pdf_layout.blocks(page))
                boxes.append(page.box)
                pictured.append(page.pictured)
    except pypdfium2.PdfiumError as error:
        if error.err_code in (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY):
            raise InvalidInput(
                f"{name} is locked with a password; load an unlocked copy."
            ) from None
        raise InvalidInput(f"{name} is damaged; save it again as PDF.") from None
    return pages, boxes, pictured


def _drop_page_headers(pages: list[list[Block]], boxes: list[Box]) -> None:
    """Drops what stands at a page's edge, apart from its text, and is the same on other pages."""
    for at_the_top in (True, False):
        edges = [
            _from_the_edge(page, box, at_the_top) for page, box in zip(pages, boxes, strict=True)
        ]
        seen: dict[str, list[tuple[int, float]]] = defaultdict(list)
        for number, edge in enumerate(edges):
            for near, _, block in edge:
                seen[_without_page_number(block)].append((number, near))
        for page, box, edge in zip(pages, boxes, edges, strict=True):
            height, dropped = box.bottom - box.top, 0
            for count, (near, far, block) in enumerate(edge, start=1):
                text = _without_page_number(block)
                times = len({number for number, there in seen[text] if abs(there - near) < 4})
                is_repeated = times >= max(2, 0.4 * len(pages))
                says_page = not text and any(map(str.isalpha, block.text))  # unlike 100, or 1/2
                is_a_page_number = says_page and far < 0.12 * height
                if far > _MARGIN * height or not (is_repeated or is_a_page_number):
                    break
                gap = edge[count][0] - far if count < len(edge) else height
                if gap > max(block.size, 6) or far < _OUTER_MARGIN * height or not text:
                    dropped = count
            gone = {id(block) for _, _, block in edge[:dropped]}
            page[:] = [block for block in page if id(block) not in gone]


def _from_the_edge(
    page: list[Block], box: Box, at_the_top: bool
) -> list[tuple[float, float, Block]]:
    """The first few blocks, with how far from the edge each begins and ends."""
    placed = (
        (one.box.top - box.top, one.box.bottom - box.top, one)
        if at_the_top
        else (box.bottom - one.box.bottom, box.bottom - one.box.top, one)
        for one in page
    )
    return sorted(placed, key=lambda one: one[0])[:12]


def _without_page_number(block: Block) -> str:
    text = " | ".join(cell for row in block.rows for cell in row) or block.text
    if block.rows:  # where a bare number is data
        return re.sub(r"(?i)(page|seite|sheet)\W*\d+|\b\d+ of \d+", "#", text)
    return _PAGE_NUMBER.sub("", text).strip(" |")


def _written(pages: list[list[Block]]) -> Iterator[str]:
    levels, last, text, rows = _heading_levels(pages), None, "", list[list[str]]()
    for page in pages:
        for block in (block for block in page if not _CONTENTS_LINE.search(block.text)):
            is_first = block is page[0]
            if block.rows and rows and is_first and len(block.rows[0]) == len(rows[0]):
                _go_on(rows, block.rows)
            elif last and _runs_on(last, block, page):
                text += block.text if re.search(r"\w-$", text) else f" {block.text}"
            else:
                yield _finished(last, text, rows, levels)
                text, rows = block.text, list(block.rows)
            last = block
    yield _finished(last, text, rows, levels)


def _go_on(rows: list[list[str]], more: list[list[str]]) -> None:
    """Adds the part of a table that is on the next page, where its header may be repeated."""
    more = more[more[0] == rows[0] :]
    if more and not more[0][0] and "".join(more[0])[:1].islower():  # the break cut a row in two
        rows[-1] = [f"{start} {end}" for start, end in zip(rows[-1], more.pop(0), strict=True)]
    rows += more


def _finished(
    last: Block | None, text: str, rows: list[list[str]], levels: dict[tuple[float, bool], int]
) -> str:
    if rows:
        return markdown.table(rows)
    if last and (level := levels.get((last.size, last.is_bold))) and " | " not in text:
        is_large = (last.size, False) in levels  # and so needs less to be believed
        if markdown.could_be_a_heading(text, longest=160 if is_large else 80):
            return markdown.heading(level, text)
    return markdown.body(text)


def _heading_levels(pages: list[list[Block]]) -> dict[tuple[float, bool], int]:
    """By size and boldness: what is larger than most of the text, and then what is bold."""
    sizes: Counter[float] = Counter()
    for block in (block for page in pages for block in page if block.size):
        sizes[block.size] += len(block.text)
    usual = sizes.most_common(1)[0][0] if sizes else 0
    larger = sorted((size for size in sizes if size >= usual + 1), reverse=True)
    levels = {(size, bold): at for at, size in enumerate(larger, 1) for bold in (True, False)}
    return levels | {(size, True): len(larger) + 1 for size in sizes if usual <= size < usual + 1}


def _runs_on(last: Block, block: Block, page: list[Block]) -> bool:
    """Whether a line only broke because the next word did not fit on it."""
    if last.rows or block.rows or (last.size, last.is_bold) != (block.size, block.is_bold):
        return False
    first_word = " ".join(block.text.split()[: 1 + block.text.lower().startswith("step ")])
    if " | " in last.text + block.text or first_word == "-" or MARKER.fullmatch(first_word):
        return False
    if block is page[0] or block.box.top < last.box.top:  # on a new page or column
        return block.text[0].islower()
    if block.box.top - last.box.bottom > 0.7 * block.size:
        return False
    right = max(one.box.right for one in page if one.box.left < last.box.right)
    return block.text[0].islower() or last.box.right + block.first_word_width + block.size > right
