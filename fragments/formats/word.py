"""Reads a DOCX as it stands with its tracked changes accepted, and without its comments.

It walks the XML, since python-docx leaves out tracked insertions, content controls and the numbers
of steps. Page headers and comments are in parts of their own, which are never opened.
"""

import posixpath
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from audit.refusals import InvalidInput
from fragments.formats import archives, markdown
from fragments.formats.word_styles import Numbering, Styles, W, child, is_on, value

_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"
_GONE = {f"{W}del", f"{W}moveFrom", f"{W}pPr", f"{W}sdtPr", _FALLBACK}
_CHARACTERS = {
    f"{W}tab": " ",
    f"{W}ptab": " ",
    f"{W}br": "\n",
    f"{W}cr": "\n",
    f"{W}noBreakHyphen": "-",
}
_IN_MATH = {
    "num": "({})/",
    "den": "({})",
    "sup": "^({})",
    "sub": "_{}",
    "rad": "√({})",
    "d": "({})",
}
_MOST_XML = 30_000_000
_DAMAGED = "{} is damaged, or is no Word document; save it again as DOCX."


def read(name: str, data: bytes) -> markdown.Text:
    with archives.refusing_damage(_DAMAGED.format(name)):
        return _Document(name, data).text()


def plain_lines(name: str, data: bytes) -> list[list[str]]:
    """Each paragraph as one cell, and each row of a table as its cells, with no Markdown."""
    with archives.refusing_damage(_DAMAGED.format(name)):
        return list(_Document(name, data).plain_lines())


class _Document:
    def __init__(self, name: str, data: bytes) -> None:
        self._name, self._archive = name, archives.opened(name, data)
        main = self._links("")["officeDocument"]
        parts = self._links(main)
        self._body = child(self._xml(main), "body")
        if next(self._body.iter(f"{W}altChunk"), None) is not None:
            raise InvalidInput(f"{name} holds another file's text; open it in Word, and save it.")
        styles, numbering, *notes = (
            self._xml(parts[kind]) if kind in parts else etree.Element("none")
            for kind in ("styles", "numbering", "footnotes", "endnotes")
        )
        self._styles = Styles(styles)
        self._numbering = Numbering(numbering, self._styles)
        self._notes = {(f"{one.tag}Reference", one.get(f"{W}id")): one for n in notes for one in n}
        self._asides: list[Any] = []  # text boxes and footnotes met in the paragraph being read
        self._pictures = 0
        self._has_headings = any(
            self._styles.heading_level(one) and self._styles.name(one) != "title"
            for one in self._body.iter(f"{W}p")
        )

    def text(self) -> markdown.Text:
        text = markdown.Text(markdown.joined(self._blocks(self._body)))
        if self._pictures and not text.content.replace("[Picture]", "").strip():
            raise InvalidInput(f"{self._name} holds only pictures; load a copy that has text.")
        if next(self._body.iter(f"{W}ins", f"{W}del", f"{W}moveTo"), None) is not None:
            text.notes.append("It has tracked changes, and is read as if all were accepted.")
        if self._pictures:
            text.notes.append(f"Pictures are not read; it has {self._pictures}.")
        return text

    def plain_lines(self) -> Iterator[list[str]]:
        def words(paragraph: Any) -> str:
            return self._inline(paragraph, paragraph).replace("[Picture]", "")

        for element in _within(self._body, "p", "tr"):
            cells = _within(element, "tc") if element.tag == f"{W}tr" else [[element]]
            yield ["\n".join(map(words, _within(cell, "p"))) for cell in cells]

    def _xml(self, path: str) -> Any:
        data = archives.content(self._name, self._archive, path, _MOST_XML)
        strict = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(data.replace(strict, W[1:-1].encode()), parser)

    def _links(self, part: str) -> dict[str, str]:
        folder, file = posixpath.split(part)
        if (
            path := posixpath.join(folder, "_rels", f"{file}.rels")
        ) not in self._archive.NameToInfo:
            return {}
        return {
            posixpath.basename(link.get("Type")): posixpath.join(folder, link.get("Target")).lstrip(
                "/"
            )
            for link in self._xml(path)
        }

    def _blocks(self, parent: Any, *, in_table: bool = False) -> Iterator[str]:
        carried = ""  # the words of a paragraph whose end was deleted, which join the next
        for element in _within(parent, "p", "tbl"):
            if element.tag == f"{W}tbl":
                yield markdown.body(carried)
                yield from self._table(element, is_nested=in_table)
                carried = ""
                continue
            carried += self._inline(element, element)
            asides, self._asides = self._asides, []
            if all(child(element, f"pPr/rPr/{mark}") is None for mark in ("del", "moveFrom")):
                yield self._paragraph(element, carried.strip(), in_table=in_table)
                carried = ""
            for aside in asides:
                text = markdown.joined(self._blocks(aside, in_table=True))
                yield text if aside.tag == f"{W}txbxContent" else f"[{aside.get(f'{W}id')}] {text}"
        yield markdown.body(carried)

    def _paragraph(self, paragraph: Any, text: str, *, in_table: bool) -> str:
        if not text and is_on(value(paragraph, "pPr/rPr/vanish")):
            return ""
        depth, label = self._numbering.next_label(paragraph)
        if re.fullmatch(r"toc (\d|heading)", self._styles.name(paragraph)):
            return ""
        if in_table:  # where a column of step numbers is made of empty paragraphs
            return f"{label} {text}".strip()
        if not text:
            return ""
        text = f"{label} {text}".strip()
        if level := self._styles.heading_level(paragraph):
            return markdown.heading(level, text)
        if (
            not self._has_headings
            and markdown.could_be_a_heading(text)
            and self._is_bold(paragraph)
        ):
            return markdown.heading(2 + depth, text)
        return "  " * depth + markdown.body(text)

    def _is_bold(self, paragraph: Any) -> bool:
        runs = (run for run in _within(paragraph, "r") if run.findtext(f"{W}t", "").strip())
        return all(is_on(self._styles.of_run(run, paragraph).get("b")) for run in runs)

    def _table(self, table: Any, *, is_nested: bool) -> Iterator[str]:
        kept = [row for row in _within(table, "tr") if child(row, "trPr/del") is None]
        cells = [
            [cell for cell in _within(row, "tc") if child(cell, "tcPr/cellDel") is None]
            for row in kept
        ]
        if all(len(row) <= 1 for row in cells):  # a frame round text, such as a warning
            for row in filter(None, cells):
                yield from self._blocks(row[0], in_table=is_nested)
            return
        rows, above = list[list[str]](), list[str]()
        for element, row in zip(kept, cells, strict=True):
            texts = [""] * min(int(value(element, "trPr/gridBefore") or 0), 63)
            for cell in row:
                text = " ".join(self._blocks(cell, in_table=True))
                if value(cell, "tcPr/vMerge") not in (None, "restart") and len(texts) < len(above):
                    text = above[len(texts)]
                texts += [text] + [""] * (min(int(value(cell, "tcPr/gridSpan") or 1), 63) - 1)
            above = texts
            rows += [texts] if "".join(texts).strip() else []
        if rows:
            yield "; ".join(", ".join(row) for row in rows) if is_nested else markdown.table(rows)

    def _inline(self, element: Any, paragraph: Any) -> str:
        if element.tag in _GONE or child(element, "sdtPr/showingPlcHdr") is not None:
            return ""
        if element.tag == f"{W}r":
            return self._run(element, paragraph)
        if element.tag == f"{_MATH}t":
            return str(element.text or "")
        text = "".join(self._inline(inner, paragraph) for inner in element)
        return _IN_MATH.get(element.tag.removeprefix(_MATH), "{}").format(text) if text else ""

    def _run(self, run: Any, paragraph: Any) -> str:
        looks = self._styles.of_run(run, paragraph)
        if is_on(looks.get("vanish")):
            return ""
        text = "".join(self._piece(piece, looks.get("rFonts") == "Symbol") for piece in run)
        if looks.get("vertAlign") == "superscript":
            text = markdown.raised(text)
        is_struck = is_on(looks.get("strike")) or is_on(looks.get("dstrike"))
        return markdown.struck(text) if is_struck else text

    def _piece(self, piece: Any, in_symbols: bool) -> str:
        if piece.tag == f"{W}t":
            text = str(piece.text or "")
            if in_symbols:
                return "".join(
                    c if 0xFF < ord(c) < 0xF000 else markdown.symbol(ord(c)) for c in text
                )
            return text
        if piece.tag == f"{W}sym":
            is_known = piece.get(f"{W}font") == "Symbol"
            return markdown.symbol(int(piece.get(f"{W}char"), 16)) if is_known else markdown.UNKNOWN
        if (note := self._notes.pop((piece.tag, piece.get(f"{W}id")), None)) is not None:
            self._asides.append(note)
            return f" [{note.get(f'{W}id')}]"
        if boxes := list(_within(piece, "txbxContent")):
            self._asides += boxes
        elif next(piece.iter("{*}blip", "{*}imagedata", "{*}chart", "{*}relIds"), None) is not None:
            self._pictures += 1
            return "[Picture]"
        return _CHARACTERS.get(piece.tag, "")


def _within(parent: Any, *names: str) -> Iterator[Any]:
    """The outermost elements with these names, through wrappers such as content controls."""
    for element in parent:
        if element.tag.removeprefix(W) in names:
            yield element
        elif element.tag not in _GONE and not _is_contents(element):
            yield from _within(element, *names)


def _is_contents(element: Any) -> bool:
    return value(element, "sdtPr/docPartObj/docPartGallery") == "Table of Contents"
