"""What Word works out as it shows a document: inherited properties, and the numbers of steps."""

import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

from fragments.formats import markdown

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
            return depth, _bullet(level)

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


def _bullet(level: Any) -> str:
    """A tick or a cross says something, so only an ordinary bullet becomes a dash."""
    fonts = child(level, "rPr/rFonts")
    font = "" if fonts is None else fonts.get(f"{W}ascii", "")
    sign = "".join(markdown.shown(letter, font) for letter in value(level, "lvlText") or "")
    return "-" if sign in "-o•◦▪■●○·\u2013" else f"- {sign}"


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
