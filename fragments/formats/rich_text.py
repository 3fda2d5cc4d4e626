"""Turns the HTML or RTF in which maintenance systems keep long descriptions into plain text."""

import re
from html.parser import HTMLParser

from lxml.html import defs
from striprtf.striprtf import rtf_to_text

from fragments.formats import markdown

# A lone "<a hair" or "<P-101>" is someone's words, so only what plain text never has counts.
_HTML = re.compile(r"</[a-z][a-z\d:]*>|<br ?/?>|<!--|&(nbsp|lt|gt|amp|quot|#\d+);", re.IGNORECASE)
_LOST_IN_RTF = re.compile(r"\\(super|strike|striked|deleted|v|pict|object)\b|\\(up|striked)[1-9]")
_BLOCKS = (defs.block_tags | {"br"}) - {"td", "th", "del", "ins"}
_LOOKS = dict.fromkeys(("s", "strike", "del"), markdown.struck) | {
    "sup": markdown.raised,
    "sub": markdown.lowered,
    **dict.fromkeys(("script", "style", "title", "xml"), lambda unseen: ""),
}
_STYLES = {"line-through": "s", r"vertical-align: ?super": "sup", r"display: ?none": "style"}


def plain(text: str) -> str:
    doubts = []
    if text.lstrip().startswith("{\\rtf"):
        doubts = ["raised, struck or hidden text, or a picture"] * bool(_LOST_IN_RTF.search(text))
        text = rtf_to_text(text, errors="replace")
    elif _HTML.search(text):
        (parser := _Parser()).feed(text)
        parser.close()
        text = re.sub(r"(?m)^(\d+\.|-) \s*\n", r"\1 ", "".join(parser.pieces))  # <li><p>
    else:
        return text
    lines = (markdown.one_line(line).removesuffix(" |") for line in text.splitlines())
    return markdown.flagged("\n".join(filter(None, lines)), doubts)


class _Parser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self._open: dict[str, list[tuple[str, int]]] = {}  # by tag, its look and where it began
        self._lists: list[int | None] = []  # the next number of each, or None for bullets

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        given = {name: value or "" for name, value in attrs}
        styles = (look for one, look in _STYLES.items() if re.search(one, given.get("style", "")))
        self.pieces.append("\n" if tag in _BLOCKS else markdown.PICTURE * (tag == "img"))
        if tag in ("ol", "ul"):
            start = re.match(r"\d{1,6}", given.get("start", ""))
            self._lists.append(None if tag == "ul" else int(start[0]) if start else 1)
        elif tag == "li" and self._lists and (number := self._lists[-1]) is not None:
            self.pieces.append(f"{number}. ")
            self._lists[-1] = number + 1
        elif tag == "li":
            self.pieces.append("- ")
        elif tag not in defs.tags and tag not in _LOOKS and ":" not in tag:
            self.pieces.append(self.get_starttag_text() or "")  # such as <P-101>
        self._open.setdefault(tag, []).append((next(styles, tag), len(self.pieces)))

    def handle_endtag(self, tag: str) -> None:
        look, start = self._open[tag].pop() if self._open.get(tag) else ("", 0)
        if look in _LOOKS:
            self.pieces[start:] = [_LOOKS[look]("".join(self.pieces[start:]))]
        if tag in ("ol", "ul"):
            del self._lists[-1:]
        self.pieces.append("\n" if tag in _BLOCKS else " | " * (tag in ("td", "th")))

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)
