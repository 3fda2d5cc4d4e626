"""Keeps the search index in step with every save and deletion of a procedure, fact or case."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from django.db import connection
from django.db.models.signals import post_delete, post_save

from audit.chain.bulk import let_others_lock, saved_together
from audit.chain.governed import once_on_commit
from audit.db.upkeep import scrub_write_ahead_log, writers_queue
from fragments.conditions import fields
from fragments.stores import fulltext
from fragments.stores.models import Case, Fact, IndexedSection, MemoryItem, Procedure, Store

EVERY_BIT = 2 ** len(fields.IDENTITY) - 1
_ITEMS = 2**32
_STEPS_AT_ONCE = 16  # enough for about 50,000 cases


def connect() -> None:
    saved_together.connect(_index, sender=MemoryItem)
    for model in (MemoryItem, Procedure, Fact, Case):
        post_save.connect(_saved, sender=model)
        post_delete.connect(_purge_on_commit, sender=model)


def key_of(item: MemoryItem, number: int) -> int:
    """A case's date, then the item's id, then the section's number from 0.

    FTS5 can stop early only in the order of its keys, so that order has to be "newest".
    """
    day = item.date.toordinal() if item.date and item.store == Store.EPISODIC else 0
    return (day * _ITEMS + item.pk) * MOST_SECTIONS + number


def place_of(key: int) -> tuple[int, int]:
    """The item's id and the section's number."""
    return key // MOST_SECTIONS % _ITEMS, key % MOST_SECTIONS


def bits_of(names: Iterable[str]) -> int:
    """The more selective an identity field, the higher its bit."""
    return sum(1 << bit for bit, name in enumerate(reversed(fields.IDENTITY)) if name in names)


def rows_for(item: MemoryItem) -> list[dict[str, Any]]:
    alike = {name: getattr(item, name) for name in ("workspace_id", "store", *fields.IDENTITY)}
    return [
        {
            **alike,
            "id": key_of(item, number),
            "item_id": item.pk,
            "scoped_by": bits_of(item.context),
            "heading": indexed_words(f"{item.source} {section.heading}"),
            "body": indexed_words(section.text),
        }
        for number, section in enumerate(split_sections(item.content))
    ]


def finish_purging() -> None:
    """Drops every removed, erased or revised word from the files, and lets writers by meanwhile."""
    fts = fulltext.Fts5()
    for store in filter(fts.awaits_purge, _stores_in_fts5()):
        steps, is_done = fts.purge(store), False
        while not is_done:
            with writers_queue(IndexedSection._meta.label):
                is_done = not list(islice(steps, 1))
            let_others_lock()


def rebuild() -> None:
    """Mends a damaged index. Writers wait while each store is indexed."""
    for store in _stores_in_fts5():
        with writers_queue(IndexedSection._meta.label):
            fulltext.Fts5().rebuild(store)


def _stores_in_fts5() -> list[Store]:
    """PostgreSQL looks after its own index: its vacuum drops words, as it does any erased row."""
    return list(Store) if connection.vendor == "sqlite" else []


def _saved(instance: MemoryItem, created: bool, raw: bool, **_: Any) -> None:
    if raw:  # loaddata brings the index's rows too
        return
    if not created:
        instance = MemoryItem.objects.get(pk=instance.pk)  # the save may have been of some fields
        if not (instance.content and instance.source):  # only `erase` leaves either blank
            _purge_on_commit(instance)
    _index([instance], [] if created else [instance])


def _index(rows: list[MemoryItem], revised: list[MemoryItem], **_: Any) -> None:
    IndexedSection.objects.filter(item__in=revised).delete()
    IndexedSection.objects.bulk_create(
        IndexedSection(**section) for item in rows for section in rows_for(item)
    )


def _purge_on_commit(instance: MemoryItem, **_: Any) -> None:
    once_on_commit(instance.workspace_id, _start_purging)


def _start_purging() -> None:
    """Other writers still wait at this point, so a very large store is left for the sweep."""
    for store in _stores_in_fts5():
        list(islice(fulltext.Fts5().purge(store), _STEPS_AT_ONCE))
    scrub_write_ahead_log()


# Splits a long text at its headings. The index numbers sections by this, so a change to where it
# splits needs a migration that rebuilds the index.

LONGEST_SECTION = 3_000  # characters; a text up to this length stays whole
MOST_SECTIONS = 512  # sections in one text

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


def split_sections(text: str) -> list[Section]:
    """The sections' texts, joined, are the whole text."""
    if len(text) <= LONGEST_SECTION:
        return [Section("", text)]
    sections = [
        Section(heading, piece) for heading, whole in _under_headings(text) for piece in _cut(whole)
    ]
    return (
        sections if len(sections) <= MOST_SECTIONS else [Section("", piece) for piece in _cut(text)]
    )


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
    while len(text) - start > LONGEST_SECTION:
        window = (start + LONGEST_SECTION // 2, start + LONGEST_SECTION)
        ends = (at + len(mark) for mark in _BREAKS if (at := text.rfind(mark, *window)) >= 0)
        end = next(ends, window[1])
        yield text[start:end]
        start = end
    yield text[start:]


# Reduces text to plain words, so that both databases index the same ones and no query has syntax.
#
# Stemming is left to the database.

MOST_QUERY_WORDS = 200
_LONGEST = 40

_ACCENT = re.compile("[\u0300-\u036f\u00ad]")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]+")  # Thai, Japanese, Chinese
_COMPOUND = re.compile(r"[^\W_]+(?:[-\u2010-\u2013][^\W_]+)*")
_PART = re.compile(r"\d+|[^\W\d_]+")

# Every word is indexed, but in a manual "how" and "my" are rare enough to seem important. Words
# that turn an instruction round, such as "on", "off", "not" and "before", must never be listed.
_STOP_WORDS = re.compile(
    "about|am|an|and|any|are|as|at|be|been|but|by|can|could|did|do|does|for|from|had|has|have|how|"
    "if|in|into|is|it|its|me|my|of|or|our|should|so|that|the|their|them|then|there|these|they|"
    "this|to|was|we|were|what|when|where|which|who|why|will|with|would|you|your"
)


def indexed_words(text: str) -> str:
    return " ".join(_words(text))


def query_words(text: str) -> list[str]:
    distinct = dict.fromkeys(_words(text))
    return [word for word in distinct if not _STOP_WORDS.fullmatch(word)][:MOST_QUERY_WORDS]


def _words(text: str) -> Iterator[str]:
    """A tag gives its parts and their sum, so P-101 and P101 find each other."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENT.sub("", unicodedata.normalize("NFKD", text)))
        text = _UNSPACED.sub(_in_pairs, text)
    for compound in _COMPOUND.findall(text.casefold()):
        if len(compound) > 1 and compound.isalpha():  # nearly every word, so it skips the rest
            yield compound[:_LONGEST]
            continue
        parts = _PART.findall(compound)
        yield from (part[:_LONGEST] for part in parts if len(part) > 1 or not part.isascii())
        if len(parts) > 1:
            yield "".join(parts)[:_LONGEST]


def _in_pairs(run: re.Match[str]) -> str:
    """A script with no spaces is searched by overlapping pairs of characters."""
    return f" {' '.join(run[0][at : at + 2] for at in range(max(len(run[0]) - 1, 1)))} "
