"""Reads a DOCX as it stands with its tracked changes accepted, and without its comments.

It walks the XML, since python-docx leaves out tracked insertions, content controls and the numbers
of steps. An element that is not known here is flagged, and never passed over.
"""

import posixpath
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from lxml import etree

from audit.refusals import InvalidInput
from fragments.formats import archives, markdown
from fragments.formats.word_styles import Numbering, Styles, W, child, is_on, value

_MATH = "{http://schemas.openxmlformats.org/officeDocument/2006/math}"
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
# Elements that show nothing, and those that show only what is inside them.
_UNSEEN = re.compile(
    r"del|moveFrom|\w+Pr|\w+(Start|End)|proofErr|softHyphen|lastRenderedPageBreak|fldData"
    r"|(foot|end)noteRef|commentReference|annotationRef|pgNum"
)
_WRAPPERS = re.compile(
    r"p|ins|moveTo|hyperlink|sdt|sdtContent|smartTag|customXml|fldSimple|dir|bdo"
)
# Fields that show nothing, or that the file holds in another way.
_QUIET_FIELDS = re.compile(r"XE|TC|TA|RD|SET|ASK|ADVANCE|PRIVATE|(NUM)?PAGES?|FORM\w+|SEQ.*\\H")
# How each part of an equation is written on one line, and the signs that it has by default.
_EQUATIONS = {
    "f": "({num})/({den})",
    "sSup": "{e}^({sup})",
    "sSub": "{e}_({sub})",
    "sSubSup": "{e}_({sub})^({sup})",
    "rad": "({e})^(1/{deg})",
    "d": "{begChr}{e}{endChr}",
    "nary": "{chr}_({sub})^({sup})({e})",
    "func": "{fName} {e}",
}
_SIGNS = {"begChr": "(", "endChr": ")", "sepChr": "|", "chr": "∫", "deg": "2"}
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
        main = next(path for kind, path in self._links("").values() if kind == "officeDocument")
        self._parts = self._links(main)
        parts = dict(self._parts.values())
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
        self._asides: list[tuple[str, Any]] = []  # the text boxes and footnotes of this paragraph
        self._doubts: list[str] = []  # met since the last paragraph or table was written
        self._fields: list[str] = []  # the code of each field that has yet to show its result
        self._before = ""  # the last paragraph
        self._counts: Counter[str] = Counter()
        self._remarks: set[str] = set()
        self._has_headings = any(
            self._styles.heading_level(one) and self._styles.name(one) != "title"
            for one in self._body.iter(f"{W}p")
        )

    def text(self) -> markdown.Text:
        body = markdown.joined(self._blocks(self._body))
        if body and not re.search(r"\w", markdown.FLAG.sub("", body).replace(markdown.PICTURE, "")):
            raise InvalidInput(f"{self._name} holds only pictures; load a copy that has text.")
        content = markdown.joined([*self._margins("header"), body, *self._margins("footer")])
        for names, remark in (
            (
                ("ins", "del", "moveTo"),
                "It has tracked changes, and is read as if all were accepted.",
            ),
            (("commentReference",), "Its comments are left out."),
        ):
            if next(self._body.iter(*(W + name for name in names)), None) is not None:
                self._remarks.add(remark)
        return markdown.Text(content, sorted(self._remarks))

    def _margins(self, kind: str) -> list[str]:
        """One copy of each page header, or footer, that Word shows."""
        texts: list[str] = []
        for link in self._body.iter(f"{W}{kind}Reference"):
            if link.get(f"{W}type") != "first" or is_on(value(link.getparent(), "titlePg")):
                part = next(self._parts[one] for one in link.values() if one in self._parts)
                texts += self._blocks(self._xml(part[1]), has_headings=False)
        if any(text.isdigit() for text in texts):
            self._remarks.add("Printed page numbers are left out.")
        return [text for text in dict.fromkeys(texts) if not text.isdigit()]

    def plain_lines(self) -> Iterator[list[str]]:
        def words(paragraph: Any) -> str:
            return self._inline(paragraph, paragraph).replace(markdown.PICTURE, "")

        for element in _within(self._body, "p", "tr"):
            if element.tag == f"{W}p":
                yield [words(element)]
            else:
                yield ["\n".join(map(words, _within(c, "p"))) for c in _within(element, "tc")]

    def _xml(self, path: str) -> Any:
        data = archives.content(self._name, self._archive, path, _MOST_XML)
        strict = b"http://purl.oclc.org/ooxml/wordprocessingml/main"
        parser = etree.XMLParser(resolve_entities=False, remove_comments=True, remove_pis=True)
        return etree.fromstring(data.replace(strict, W[1:-1].encode()), parser)

    def _links(self, part: str) -> dict[str, tuple[str, str]]:
        """By id, the kind and path of each part that this one refers to."""
        folder, file = posixpath.split(part)
        path = posixpath.join(folder, "_rels", f"{file}.rels")
        return {
            link.get("Id"): (
                posixpath.basename(link.get("Type")),
                posixpath.join(folder, link.get("Target")).lstrip("/"),
            )
            for link in (self._xml(path) if path in self._archive.NameToInfo else ())
        }

    def _blocks(
        self, parent: Any, *, in_table: bool = False, has_headings: bool = True
    ) -> Iterator[str]:
        carried = ""  # the words of a paragraph whose end was deleted, which join the next
        for element in _within(parent, "p", "tbl", "oMathPara", "oMath"):
            blocks = []
            if element.tag == f"{W}tbl":
                blocks = [markdown.body(carried), *self._table(element, is_nested=in_table)]
                carried = ""
            else:
                carried += self._inline(element, element)
                if all(child(element, f"pPr/rPr/{mark}") is None for mark in ("del", "moveFrom")):
                    blocks = [self._paragraph(element, carried.strip(), in_table, has_headings)]
                    carried = ""
            asides, self._asides = self._asides, []
            for label, aside in asides:
                blocks.append(label + markdown.joined(self._blocks(aside, in_table=True)))
            if in_table:
                yield from blocks
            else:
                yield markdown.flagged(markdown.joined(blocks), self._doubts)
                self._doubts = []
        yield markdown.body(carried)

    def _paragraph(self, paragraph: Any, text: str, in_table: bool, has_headings: bool) -> str:
        if not text and is_on(value(paragraph, "pPr/rPr/vanish")):
            return ""
        depth, label = self._numbering.next_label(paragraph)
        is_linked = any("PAGEREF" in (code.text or "") for code in paragraph.iter(f"{W}instrText"))
        if is_linked and self._styles.name(paragraph).startswith("toc "):
            self._remarks.add("Its table of contents is left out.")
            return ""
        if in_table:  # where a column of step numbers is made of empty paragraphs
            return f"{label} {text}".strip()
        if not text:
            return ""
        text = f"{label} {text}".strip()
        level = self._styles.heading_level(paragraph)
        if not self._has_headings and markdown.could_be_a_heading(text, self._before):
            level = level or (2 + depth) * self._is_bold(paragraph)
        if level and has_headings:
            self._before = markdown.heading(level, text)
        else:
            self._before = "  " * depth + markdown.body(text)
        return self._before

    def _is_bold(self, paragraph: Any) -> bool:
        runs = (run for run in _within(paragraph, "r") if run.findtext(f"{W}t", "").strip())
        return {is_on(self._styles.of_run(run, paragraph).get("b")) for run in runs} == {True}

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
                text = "\n".join(filter(None, self._blocks(cell, in_table=True)))
                if value(cell, "tcPr/vMerge") not in (None, "restart") and len(texts) < len(above):
                    text = above[len(texts)]
                further = min(int(value(cell, "tcPr/gridSpan") or 1), 63) - 1
                texts += [text] + [text and markdown.SPANNED] * further
            above = texts
            rows += [texts] if "".join(texts).strip() else []
        if rows:
            yield "\n".join(map(" | ".join, rows)) if is_nested else markdown.table(rows)

    def _inline(self, element: Any, paragraph: Any) -> str:
        name = _name(element)
        if _UNSEEN.fullmatch(name):
            return ""
        if element.tag.startswith(_MATH):
            return self._equation(element)
        if name == "r":
            return self._run(element, paragraph)
        if name == "AlternateContent":
            return "".join(self._inline(inner, paragraph) for inner in element[-1])
        text = "".join(self._inline(inner, paragraph) for inner in element)
        if is_on(value(element, "sdtPr/showingPlcHdr")):
            return f"[Not filled in: {text}]"
        if name == "fldSimple" and not text:
            return self._unsaved_field(element.get(f"{W}instr"))
        if not _WRAPPERS.fullmatch(name):
            self._doubts.append(f"a part that is not understood, {name}")
        return text

    def _run(self, run: Any, paragraph: Any) -> str:
        looks = self._styles.of_run(run, paragraph)
        if is_on(looks.get("vanish")):
            self._remarks.add("Its hidden text is left out.")
            return ""
        text = "".join(self._piece(piece, looks.get("rFonts", "")) for piece in run)
        if not text.strip() or any(_name(piece).endswith("noteReference") for piece in run):
            return text
        if is_on(looks.get("caps")):
            text = re.sub(r"[^µμß]+", lambda letters: letters[0].upper(), text)
        if looks.get("u", "none") != "none" and (sign := text.strip()[0]) in markdown.UNDERLINED:
            if text.strip() == sign:
                text = text.replace(sign, markdown.UNDERLINED[sign])
            else:
                self._doubts.append(f"an underlined {sign}, perhaps {markdown.UNDERLINED[sign]}")
        # In half points. Converters from PDF shift whole lines a little, which means nothing.
        shift = float(looks.get("position", "0").removesuffix("pt")) * (len(text.split()) == 1)
        if looks.get("vertAlign") == "superscript" or shift > 2:
            text = markdown.raised(text)
        elif looks.get("vertAlign") == "subscript" or shift < -2:
            text = markdown.lowered(text)
        if looks.get("color", "").upper() == "FFFFFF" and not _may_have_a_ground(paragraph):
            self._doubts.append("white text, which may not be meant to be seen")
        is_struck = is_on(looks.get("strike")) or is_on(looks.get("dstrike"))
        return markdown.struck(text) if is_struck else text

    def _piece(self, piece: Any, font: str) -> str:
        name = _name(piece)
        if name == "t":
            return "".join(markdown.shown(letter, font) for letter in piece.text or "")
        if name == "sym":
            return markdown.shown(chr(int(piece.get(f"{W}char"), 16)), piece.get(f"{W}font", ""))
        if name == "AlternateContent":  # whose last form is the plainest
            return "".join(self._piece(inner, font) for inner in piece[-1])
        if name in ("fldChar", "instrText"):
            return self._field(piece)
        if (note := self._notes.pop((piece.tag, piece.get(f"{W}id")), None)) is not None:
            self._counts["notes"] += 1
            self._asides.append((f"[{self._counts['notes']}] ", note))
            return f" [{self._counts['notes']}]"
        if name in ("drawing", "pict", "object"):
            boxes = list(_within(piece, "txbxContent"))
            self._asides += (("", box) for box in boxes)
            self._doubts += ["a text box, which may stand elsewhere on the page"] * bool(boxes)
            if name == "object":
                self._doubts.append("an embedded object, such as an equation or a sheet")
            if art := " ".join(one.get("string", "") for one in piece.iter("{*}textpath")).strip():
                return f"{art} "  # WordArt, or a watermark
            has_picture = next(piece.iter("{*}blip", "{*}imagedata"), None) is not None
            return markdown.PICTURE * (has_picture or not boxes)
        if name not in _CHARACTERS and not _UNSEEN.fullmatch(name):
            self._doubts.append(f"a part that is not understood, {name}")
        return _CHARACTERS.get(name) or "".join(text.text or "" for text in piece.iter(f"{W}t"))

    def _field(self, piece: Any) -> str:
        """Most fields are followed by their result, as ordinary text. Word works out the others."""
        stage = piece.get(f"{W}fldCharType")
        if stage == "begin":
            self._fields.append("")
        elif self._fields and stage == "end":
            return self._unsaved_field(self._fields.pop())
        elif self._fields:
            self._fields[-1] = "" if stage else self._fields[-1] + (piece.text or "")
        if (box := child(piece, "ffData/checkBox")) is not None:
            return "☒" if is_on(value(box, "checked") or value(box, "default")) else "☐"
        if (menu := child(piece, "ffData/ddList")) is not None:
            entries = [entry.get(f"{W}val") for entry in menu.iter(f"{W}listEntry")] or [""]
            return str(entries[int(value(menu, "result") or value(menu, "default") or 0)])
        return ""

    def _unsaved_field(self, code: str) -> str:
        if not code.strip() or _QUIET_FIELDS.match(code.strip().upper()):
            return ""
        if (kind := code.split()[0].upper()).startswith(("AUTONUM", "LISTNUM")):
            self._counts[kind] += 1
            self._doubts.append("a number that Word works out, and may show otherwise")
            return f"{self._counts[kind]}."
        self._doubts.append("a field whose result is not in the file")
        return f"{{{code.strip()}}}"

    def _equation(self, element: Any) -> str:
        name = _name(element)
        if name == "t":
            return str(element.text or "")
        inner = [(_name(one), one) for one in element if not _UNSEEN.fullmatch(_name(one))]
        if name not in _EQUATIONS:
            self._doubts.append("an equation, written out on one line")
            return (" " * (name in ("oMathPara", "eqArr", "m", "mr"))).join(
                self._equation(one) for _, one in inner
            )
        own = element.iterfind(f"{_MATH}{name}Pr/*")
        parts = _SIGNS | {_name(sign): sign.get(f"{_MATH}val", "") for sign in own}
        for part in ("e", "num", "den", "sub", "sup", "deg", "fName"):
            texts = (self._equation(one) for kind, one in inner if kind == part)
            parts[part] = parts["sepChr"].join(texts) or _SIGNS.get(part, "")
        return re.sub(r"[_^]\(\)", "", _EQUATIONS[name].format_map(parts))


def _name(element: Any) -> str:
    return str(element.tag).rpartition("}")[2]


def _may_have_a_ground(paragraph: Any) -> bool:
    """A style, a cell or a text box may be shaded."""
    is_boxed = next(paragraph.iterancestors(f"{W}tc", f"{W}txbxContent"), None) is not None
    return is_boxed or next(paragraph.iter(f"{W}shd", f"{W}highlight"), None) is not None


def _within(parent: Any, *names: str) -> Iterator[Any]:
    """The outermost elements with these names, through wrappers such as content controls."""
    for element in parent[-1:] if _name(parent) == "AlternateContent" else parent:
        if _name(element) in names:
            yield element
        elif not _UNSEEN.fullmatch(_name(element)):
            yield from _within(element, *names)
