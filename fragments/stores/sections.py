"""Splits a long text at its headings. The index numbers sections by this, so a change to where it
splits needs a migration that rebuilds the index.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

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


class Section(NamedTuple):
    heading: str  # with the headings above it: "Start-up > Priming"
    text: str


class _Heading(NamedTuple):
    start: int
    end: int
    level: int
    title: str


def split(text: str) -> list[Section]:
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
