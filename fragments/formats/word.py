"""Reads a DOCX as it stands with its tracked changes accepted, and without its comments.

It walks the XML, since python-docx leaves out tracked insertions, content controls and the numbers
of steps. Page headers and comments are in parts of their own, which are never opened.
"""

import posixpath
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from lxml import etree

from audit.refusals import InvalidInput
from fragments.formats import archives, markdown

# What Word works out as it shows a document: inherited properties, and the numbers of steps.

W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_ROMAN = (
    (1000, "m"), (900, "cm"), (500, "d"), (400, "cd"), (100, "c"), (90, "xc"), (50, "l"),
    (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i"),
)  # fmt: skip


def child(element: Any, path: str) -> Any:
    return None if element is None else element.find(W + path.replace("/", f"/{W}"))


def value(element: Any, path: str) -> str | None:
    """A switch that is there with no value is on."""
    return None if (found := child(element, path)) is None else str(found.get(f"{W}val", "1"))


def is_on(switch: str | None) -> bool:
    return switch not in (None, "0", "false", "off")


class Styles:
    def __init__(self, root: Any) -> None:
        self._by_id = {style.get(f"{W}styleId"): style for style in root.iter(f"{W}style")}

    def lineage(self, style_id: str | None) -> Iterator[Any]:
        for _ in range(20):  # styles can be based on each other in a circle
            if style_id is None or (style := self._by_id.get(style_id)) is None:
                return
            yield style
            style_id = value(style, "basedOn")

    def of_paragraph(self, paragraph: Any, path: str) -> str | None:
        holders = chain([paragraph], self.lineage(value(paragraph, "pPr/pStyle")))
        return next(filter(None, (value(holder, f"pPr/{path}") for holder in holders)), None)

    def of_run(self, run: Any, paragraph: Any) -> dict[str, str]:
        styles = chain(
            self.lineage(value(run, "rPr/rStyle")), self.lineage(value(paragraph, "pPr/pStyle"))
        )
        found: dict[str, str] = {}
        for holder in (run, *styles):
            for one in holder.iterfind(f"{W}rPr/{W}*"):
                found.setdefault(
                    one.tag.removeprefix(W), one.get(f"{W}val", one.get(f"{W}ascii", "1"))
                )
        return found

    def name(self, paragraph: Any) -> str:
        """The names of built-in styles are stored in English, whatever Word's language."""
        style = next(self.lineage(value(paragraph, "pPr/pStyle")), None)
        return (value(style, "name") or "").lower()

    def heading_level(self, paragraph: Any) -> int:
        if built_in := re.fullmatch(r"heading (\d)|title", self.name(paragraph)):
            return int(built_in[1] or 1)
        return (int(self.of_paragraph(paragraph, "outlineLvl") or 9) + 1) % 10  # 9 is body text


class Numbering:
    """Ask it about each paragraph once, in order."""

    def __init__(self, root: Any, styles: Styles) -> None:
        self._styles = styles
        self._lists = {one.get(f"{W}numId"): one for one in root.iter(f"{W}num")}
        self._patterns = {one.get(f"{W}abstractNumId"): one for one in root.iter(f"{W}abstractNum")}
        self._counts: dict[Any, dict[int, int]] = {}  # lists that share a pattern count on
        self._begun: set[tuple[str | None, int]] = set()

    def next_label(self, paragraph: Any) -> tuple[int, str]:
        """The paragraph's depth in its list, and what Word shows before it."""
        list_id = self._styles.of_paragraph(paragraph, "numPr/numId")
        if (pattern := self._pattern(list_id)) is None:
            return 0, ""
        levels = {int(level.get(f"{W}ilvl")): level for level in pattern.iter(f"{W}lvl")}
        restarts = {}
        for override in self._lists[list_id].iter(f"{W}lvlOverride"):
            at = int(override.get(f"{W}ilvl"))
            if (own := child(override, "lvl")) is not None:
                levels[at] = own
            if start := value(override, "startOverride"):
                restarts[at] = int(start)
        depth = self._depth(paragraph, levels)
        starts = {at: int(value(level, "start") or 0) for at, level in levels.items()} | restarts
        counts = self._counts.setdefault(pattern, {})
        if depth in restarts and (list_id, depth) not in self._begun:
            counts.pop(depth, None)
        self._begun.add((list_id, depth))
        counts[depth] = counts[depth] + 1 if depth in counts else starts.get(depth, 1)
        for at in range(depth):
            counts.setdefault(at, starts.get(at, 1))
        for at in [at for at in counts if at > depth]:
            if depth < int(value(levels.get(at), "lvlRestart") or at):
                del counts[at]
        level = levels.get(depth)
        if value(level, "numFmt") == "bullet":
            return depth, "-"

        def number(place: re.Match[str]) -> str:
            at = int(place[1]) - 1
            style = None if is_on(value(level, "isLgl")) else value(levels.get(at), "numFmt")
            return _written(counts.get(at, 1), style or "decimal")

        return depth, re.sub(r"%(\d)", number, value(level, "lvlText") or "")

    def _pattern(self, list_id: str | None) -> Any:
        pattern = self._patterns.get(value(self._lists.get(list_id), "abstractNumId"))
        for style in self._styles.lineage(value(pattern, "numStyleLink")):
            linked = self._lists.get(value(style, "pPr/numPr/numId"))
            return self._patterns.get(value(linked, "abstractNumId"))
        return pattern

    def _depth(self, paragraph: Any, levels: dict[int, Any]) -> int:
        if stated := self._styles.of_paragraph(paragraph, "numPr/ilvl"):
            return min(int(stated), 8)
        style = value(paragraph, "pPr/pStyle")
        return next(
            (at for at, one in levels.items() if style and value(one, "pStyle") == style), 0
        )


def _written(number: int, style: str) -> str:
    if style.endswith("Letter") and 0 < number < 1_000:
        text = chr(ord("a") + (number - 1) % 26) * ((number - 1) // 26 + 1)
    elif style.endswith("Roman") and 0 < number < 4_000:
        text = ""
        for worth, letters in _ROMAN:
            times, number = divmod(number, worth)
            text += letters * times
    else:
        return {"none": "", "decimalZero": f"{number:02}"}.get(style, str(number))
    return text.upper() if style.startswith("upper") else text


# Reads a DOCX as it stands with its tracked changes accepted, and without its comments.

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
