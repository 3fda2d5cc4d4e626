"""How release 0.2.0 split and indexed a stored item. Migration 0009 needs it never to change."""

import re
import unicodedata
from collections.abc import Iterator
from typing import Any, NamedTuple

# A field's place here is its bit in `scoped_by`.
IDENTITY = (
    "site",
    "area",
    "line",
    "product_family",
    "equipment_family",
    "material_lot",
    "equipment_id",
)
_LONGEST_WORD = 40
LONGEST = 3_000  # characters; a text up to this length stays whole
MOST = 512  # sections in one text

_HEADING = re.compile(
    r"""^(?:
        (?P<fence>```|~~~).*
      | (?P<hashes>\#{1,6})[ \t]+(?P<marked>\S.{0,199})
      | (?P<underlined>\w.{0,99})\n(?P<rule>={3,}|-{3,})[ \t]*
      | (?P<plain>(?P<number>\d{1,2}(?:\.\d{1,2}){0,4})?\.?[ \t]*(?P<words>[^\W\d_].{1,79}))
    )$""",
    re.MULTILINE | re.VERBOSE,
)
_WARNING = re.compile(r"(WARNING|CAUTION|DANGER|NOTE|NOTICE|DO NOT|NEVER)\b")
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
_ACCENT = re.compile("[\u0300-\u036f\u00ad]")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")  # Thai, Japanese, Chinese
_COMPOUND = re.compile(r"[^\W_]+(?:[-\u2010-\u2013][^\W_]+)*")
_PART = re.compile(r"\d+|[^\W\d_]+")


def rows_for(item: Any) -> Iterator[dict[str, Any]]:
    day = item.date.toordinal() if item.date and item.store == "episodic" else 0
    alike = {name: getattr(item, name) for name in ("workspace_id", "store", *IDENTITY)}
    for number, section in enumerate(_split(item.content)):
        yield {
            **alike,
            "id": (day * 2**32 + item.pk) * MOST + number,
            "item_id": item.pk,
            "scoped_by": sum(1 << bit for bit, name in enumerate(IDENTITY) if name in item.context),
            "heading": " ".join(_words(f"{item.source} {section.heading}")),
            "body": " ".join(_words(section.text)),
        }


class Section(NamedTuple):
    heading: str  # with the headings above it: "Start-up > Priming"
    text: str


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str


def _split(text: str) -> list[Section]:
    """The sections' texts, joined, are the whole text."""
    if len(text) <= LONGEST:
        return [Section("", text)]
    sections = [
        Section(heading, piece) for heading, whole in _under_headings(text) for piece in _cut(whole)
    ]
    return sections if len(sections) <= MOST else [Section("", piece) for piece in _cut(text)]


def _under_headings(text: str) -> Iterator[Section]:
    """A heading with nothing under it stays with the section that follows."""
    above: list[_Heading] = []
    start = body = 0
    for heading in _headings(text):
        if text[body : heading.start].strip():
            yield Section(_trail(above), text[start : heading.start])
            start = heading.start
        above = [*(one for one in above if one.level < heading.level), heading]
        body = heading.end
    yield Section(_trail(above), text[start:])


def _trail(headings: list[_Heading]) -> str:
    return " > ".join(heading.title for heading in headings)


def _headings(text: str) -> list[_Heading]:
    """Markdown's, or in a text that has none, short lines that are numbered or in capitals."""
    marked, plain, is_code = [], [], False
    for found in _HEADING.finditer(text):
        is_code ^= bool(found["fence"])
        if is_code or found["fence"]:
            continue
        if found["hashes"]:
            marked.append(_Heading(*found.span(), len(found["hashes"]), found["marked"].strip()))
        elif found["rule"]:
            level = 1 if "=" in found["rule"] else 2
            marked.append(_Heading(*found.span(), level, found["underlined"].strip()))
        elif _reads_as_a_title(found):
            level = (found["number"] or "").count(".") + 1
            plain.append(_Heading(*found.span(), level, found["plain"].strip()))
    return marked if len(marked) > 1 else sorted(marked + plain)


def _reads_as_a_title(line: re.Match[str]) -> bool:
    """A numbered step is a sentence, and a warning belongs to the steps around it."""
    words, number = line["words"].strip(), line["number"] or ""
    if words[0].islower() or words.endswith((".", "!", "?", ",", ";")) or _WARNING.match(words):
        return False
    stands_apart = line.start() == 0 or line.string.endswith("\n\n", 0, line.start())
    return "." in number or (stands_apart and (bool(number) or words.isupper()))


def _cut(text: str) -> Iterator[str]:
    """At the last paragraph, line, sentence or word that ends within the limit."""
    start = 0
    while len(text) - start > LONGEST:
        window = (start + LONGEST // 2, start + LONGEST)
        ends = (at + len(mark) for mark in _BREAKS if (at := text.rfind(mark, *window)) >= 0)
        end = next(ends, window[1])
        yield text[start:end]
        start = end
    yield text[start:]


def _words(text: str) -> Iterator[str]:
    """A tag gives its parts and their sum, so P-101 and P101 find each other."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
        text = _UNSPACED.sub(_in_pairs, text)
    for compound in _COMPOUND.findall(text.casefold()):
        if len(compound) > 1 and compound.isalpha():  # nearly every word, so it skips the rest
            yield compound[:_LONGEST_WORD]
            continue
        parts = _PART.findall(compound)
        yield from (part[:_LONGEST_WORD] for part in parts if len(part) > 1 or not part.isascii())
        if len(parts) > 1:
            yield "".join(parts)[:_LONGEST_WORD]


def _in_pairs(run: re.Match[str]) -> str:
    """A script with no spaces is searched by overlapping pairs of characters."""
    return f" {' '.join(run[0][at : at + 2] for at in range(max(len(run[0]) - 1, 1)))} "
