"""Reads a PDF page by page, and finds its headings, paragraphs and page headers by their looks."""

import io
import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing

import pdfplumber
import pypdfium2
from pdfplumber.utils.exceptions import MalformedPDFException, PdfminerException

from audit.doors.arguments import DOCUMENT_LIMIT
from audit.refusals import InvalidInput, quoted
from fragments.formats import markdown
from metis_site.loading.documents import pdf_order, pdf_page
from metis_site.loading.documents.pdf_order import Block, Strip
from metis_site.loading.documents.pdf_page import Seen

MOST_PAGES = 500
_MARGIN = 0.14  # of the page's height
_PAGE_NUMBER = re.compile(
    r"\b(page|seite|página|pagina|strona|sheet)\W{0,3}\d+(\s*(of|/|von|sur|de|di|van|z)\s*\d+)?",
    re.IGNORECASE,
)
_LONE = re.compile(r"(?:^|\| )[- \u2013]*(\d{1,4})[- \u2013]*(?:(?:of|/) ?\d+)?(?:$| \|)")


def read(name: str, data: bytes) -> markdown.Text:
    pages = list(_pages(name, data))
    if 2 * sum(page.is_scanned for page in pages) >= len(pages) or not any(
        word["size"] or "cells" in word for page in pages for word in page.words
    ):
        raise InvalidInput(
            f"{name} is scanned, or has no text layer; load the original, or run OCR on it first."
        )
    strips = [pdf_order.strips_of(page.words) for page in pages]
    notes = list(dict.fromkeys(_drop_repeats(pages, strips)))
    blocks = [list(pdf_order.blocks_of(some)) for some in strips]
    writer, written = _Writer([block for page in blocks for block in page]), []
    for number, (page, some) in enumerate(zip(pages, blocks, strict=True), start=1):
        text = markdown.joined(writer.page(number, page, some))
        written.append(markdown.Page(number, text, page.picture * bool(markdown.FLAG.search(text))))
        if page.left_out:
            notes.append(f"Page {number} has hidden text: {' '.join(page.left_out)[:300]}")
    content = markdown.paged(written)
    if content.count(markdown.UNKNOWN) > 5 + len(content) / 20:
        raise InvalidInput(f"{name} has fonts whose letters cannot be read; load the original.")
    return markdown.Text(content, notes, written)


def _pages(name: str, data: bytes) -> Iterator[Seen]:
    logging.getLogger("pdfminer").setLevel(logging.ERROR)  # it remarks on every odd font
    marks, length, flat = [], 0, io.BytesIO()
    try:
        with closing(pypdfium2.PdfDocument(data)) as document:
            if len(document) > MOST_PAGES:
                raise InvalidInput(f"{name} has too many pages; the limit is {MOST_PAGES}.")
            document.init_forms()
            for page in document:
                with closing(page):
                    length += page.get_textpage().count_chars()
                    if length > 2 * DOCUMENT_LIMIT:  # with room for page headers
                        raise markdown.too_long(name)
                    marks.append(pdf_page.flatten(page))
            document.save(flat, flags=pypdfium2.raw.FPDF_REMOVE_SECURITY)
        with closing(pypdfium2.PdfDocument(flat.getvalue())) as drawn, pdfplumber.open(flat) as pdf:
            for page, picture, some in zip(pdf.pages, drawn, marks, strict=True):
                with closing(page), closing(picture):
                    yield pdf_page.see(page, picture, some)
    except (pypdfium2.PdfiumError, PdfminerException, MalformedPDFException) as error:
        locked = (pypdfium2.raw.FPDF_ERR_PASSWORD, pypdfium2.raw.FPDF_ERR_SECURITY)
        if getattr(error, "err_code", None) in locked:
            raise InvalidInput(
                f"{name} is locked with a password; load an unlocked copy."
            ) from None
        raise InvalidInput(f"{name} is damaged; save it again as PDF.") from None


def _drop_repeats(pages: list[Seen], strips: list[list[Strip]]) -> Iterator[str]:
    """Keeps the first of what repeats at the edges of pages, and every copy of a warning."""
    edges = [
        (number, strip, some)
        for number, (page, some) in enumerate(zip(pages, strips, strict=True), start=1)
        for strip in _at_the_edges(some, page.height)
    ]
    # Printed numbers keep step with the pages, but need not start at 1.
    leads = Counter(int(n[1]) - at for at, strip, _ in edges for n in _LONE.finditer(_text(strip)))
    lead = next((lead for lead, times in leads.most_common(1) if times > 2 + len(pages) / 4), 0)
    found = [(*_without_page_number(strip, at + lead), strip, some) for at, strip, some in edges]
    times, kept = Counter(text for text, *_ in found), {""}
    for text, says_page, strip, some in found:
        is_repeated = times[text] >= max(2, 0.4 * len(pages)) and not markdown.is_a_warning(text)
        if is_repeated and text not in kept:
            kept.add(text)
            strip[0]["is_in_margin"] = True
            yield f"This repeats on {times[text]} pages, and is kept once: {quoted(text)}."
        elif is_repeated or (says_page and not text):
            some.remove(strip)
            yield from ["Printed page numbers are left out."] * (not text)


def _at_the_edges(strips: list[Strip], height: float) -> Iterator[Strip]:
    """The strips in the top and bottom margins that a space parts from the rest of the page."""
    spans = list(map(pdf_page.span, strips))
    cuts = [at for at in range(1, len(spans)) if spans[at][0] - spans[at - 1][1] > 9]
    first = max((at for at in cuts if spans[at - 1][1] < _MARGIN * height), default=0)
    last = min((at for at in cuts if spans[at][0] > (1 - _MARGIN) * height), default=len(spans))
    yield from strips[:first] + strips[last:]


def _without_page_number(strip: Strip, number: int) -> tuple[str, bool]:
    """Also says whether a word such as "Page" made sure of the number."""
    text, count = _PAGE_NUMBER.subn("", _text(strip))
    text = _LONE.sub(lambda found: "" if int(found[1]) == number else found[0], text)
    return markdown.one_line(text.replace("|", " ")), bool(count)


def _text(strip: Strip) -> str:
    words = [w for one in strip for some in one.get("cells", {0: [one]}).values() for w in some]
    return pdf_order.text_of(words) if words else ""


class _Writer:
    """Writes the pages in turn, and remembers the steps and the table that came before."""

    def __init__(self, blocks: list[Block]) -> None:
        sizes: Counter[float] = Counter()
        for block in blocks:
            sizes[block.size] += len(block.text) + sum(len(c) for row in block.rows for c in row)
        self._usual = sizes.most_common(1)[0][0]
        larger = (size for size in sizes if size >= self._usual + 1)
        self._larger = sorted(
            (s for s in larger if sizes[s] < 400 + sizes.total() / 6), reverse=True
        )
        self._words = set(re.findall(r"[\w-]+", " ".join(b.text for b in blocks).lower()))
        self._steps = {0}
        self._table: Block | None = None
        self._before = ""  # the last paragraph

    def page(self, number: int, page: Seen, blocks: list[Block]) -> Iterator[str]:
        if page.is_scanned:
            yield markdown.flagged("", ["a scan or a picture, which was not read"], number)
        paragraphs: list[list[Block]] = []
        for block in blocks:
            if paragraphs and paragraphs[-1][-1].runs_on_to(block):
                paragraphs[-1].append(block)
            else:
                paragraphs.append([block])
        for lines in paragraphs:
            text = (
                self._rows(lines[0], lines[0] is blocks[0]) if lines[0].rows else self._text(lines)
            )
            doubts = [doubt for line in lines for doubt in line.doubts]
            for step in map(int, markdown.STEP.findall(text)):
                if step and step - 1 not in self._steps:
                    doubts.append("a step may be missing or out of order")
                self._steps.add(step)
            is_more_pictures = set(f"{self._before} {text}".split()) == {markdown.PICTURE}
            if doubts or lines[0] is blocks[0] or not is_more_pictures:
                yield markdown.flagged(text, doubts, number)
            self._before = text
        if turned := " / ".join(word["text"] for word in page.turned):
            yield markdown.flagged(f"[At an angle: {turned}]", [], number)

    def _rows(self, table: Block, opens_the_page: bool) -> str:
        """A table that goes on from the page before is given its header again."""
        before, rows = self._table, table.rows
        if before and opens_the_page and before.rows[0] != rows[0]:
            is_in_line = all(abs(before.box[side] - table.box[side]) < 2 for side in ("x0", "x1"))
            if is_in_line and len(before.rows[0]) == len(rows[0]):
                rows.insert(0, before.rows[0])
        if before and opens_the_page and rows[1:] and rows[0] == before.rows[0] and not rows[1][0]:
            table.doubts.append("a row that may have begun on the page before")
        self._table = table
        return markdown.table(rows)

    def _text(self, lines: list[Block]) -> str:
        first, text = lines[0], lines[0].text
        for line in lines[1:]:
            text = self._joined(text, line.text)
        is_large = first.size in self._larger
        stands_out = is_large or (first.is_bold and first.size >= self._usual)
        stands_out &= " | " not in text and "is_in_margin" not in first.words[0]
        if stands_out and markdown.could_be_a_heading(text, self._before, is_large=is_large):
            self._table = None
            level = self._larger.index(first.size) if is_large else len(self._larger)
            return markdown.heading(level + 1, text)
        return markdown.body(text)

    def _joined(self, start: str, rest: str) -> str:
        """A hyphen at the end of a line stays in a tag, or if the document has it elsewhere."""
        if not re.search(r"\w-$", start):
            return f"{start} {rest}"
        word = re.split(r"[^\w-]", start)[-1] + re.split(r"[^\w-]", rest)[0]
        is_plain = re.fullmatch(r"[^\W\d]+-[^\W\d]+", word) and word[1:].islower()
        return start[:-1] + rest if is_plain and word.lower() not in self._words else start + rest
