"""Reads one document, a folder or a ZIP as rows of procedures, with their scope and revision."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Mapping
from functools import partial
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import Any
from zipfile import ZipFile, ZipInfo

from audit.doors.arguments import DOCUMENT_LIMIT
from audit.doors.files import read_bytes
from audit.refusals import InvalidInput, quoted
from fragments.formats import archives, markdown
from fragments.formats.markdown import Text
from metis_site.loading import tables
from metis_site.loading.columns import Columns
from metis_site.loading.documents.reader import Reader
from metis_site.loading.rows import FileChoices, FileRows, Progress, Row, read_rows
from metis_site.loading.tables import FILE_LIMIT

MOST_DOCUMENTS = 1_000
ZIP_LIMIT = 250_000_000
MOST_PAGES_SHOWN = 100
_MOST_UNPACKED = 1_000_000_000
_PLAIN = (".md", ".markdown", ".txt")
_NOT_READ = (".doc", ".odt", ".rtf", ".pages", ".wpd", ".zip")  # too like procedures to pass over
_DOCUMENTS = (".docx", ".docm", ".pdf", *_PLAIN, *_NOT_READ)
_SYSTEM_FILES = re.compile(r"(^|/)(\.[^./]|~\$|__MACOSX/|thumbs\.db$|desktop\.ini$)", re.IGNORECASE)
_LISTING = re.compile(r"(^|/)documents\.(csv|tsv|xlsx?|ods|json)$", re.IGNORECASE)

Files = dict[str, Callable[[], bytes]]  # by path, how to get each one's content


def files_in(name: str, data: bytes | Path, columns: Columns, choices: FileChoices) -> Files | None:
    """None if it is a table of procedures."""
    if isinstance(data, Path):
        paths = list(
            islice((one for one in data.rglob("*") if one.is_file()), archives.MOST_PARTS + 1)
        )
        if len(paths) > archives.MOST_PARTS:
            raise InvalidInput(
                f"{name} holds too many files; the limit is {archives.MOST_PARTS:,}."
            )
        return {p.relative_to(data).as_posix(): partial(read_bytes, p, FILE_LIMIT) for p in paths}
    ending = PurePosixPath(name).suffix.lower()
    if data.startswith(archives.ZIP) and ending not in (".docx", ".docm", ".odt", ".pages"):
        tables.check_size(name, data, ZIP_LIMIT)
        with archives.refusing_damage(f"{name} is damaged; save or pack it again."):
            archive = archives.opened(name, data, _MOST_UNPACKED)
        if {"[Content_Types].xml", "xl/workbook.bin", "content.xml"}.isdisjoint(archive.NameToInfo):
            parts = (part for part in archive.infolist() if not part.is_dir())
            return {
                p.filename.replace("\\", "/"): partial(_unpacked, name, archive, p) for p in parts
            }
        if "word/document.xml" not in archive.NameToInfo:
            return None
    elif not _is_pdf(data) and (
        ending not in _DOCUMENTS or _is_a_table(name, data, columns, choices)
    ):
        return None
    tables.check_size(name, data)
    return {name: lambda: data}


def read_documents(
    name: str, files: Files, columns: Columns, choices: FileChoices, progress: Progress
) -> FileRows:
    paths = sorted(path for path in files if path == name or not _SYSTEM_FILES.search(path))
    documents = [p for p in paths if p == name or p.lower().endswith(_DOCUMENTS)]
    if not documents:
        raise InvalidInput(f"{name} holds no DOCX, PDF, Markdown or text files.")
    if len(documents) > MOST_DOCUMENTS:
        raise InvalidInput(f"{name} holds too many documents; the limit is {MOST_DOCUMENTS:,}.")
    own = [] if choices.listing else [path for path in paths if _LISTING.search(path)]
    if len(own) > 1:
        raise InvalidInput(f"{name} has two mapping files, {own[0]} and {own[1]}; keep one.")
    listing = (own[0], files[own[0]]()) if own else choices.listing
    listed = _listed(*listing, documents, columns, choices) if listing else {}
    others = sorted(set(paths).difference(documents, own))
    reading = FileRows([], [f"{path}: not a document" for path in others])
    with Reader() as reader:
        for number, path in enumerate(documents, start=1):
            try:
                text = _text(reader, path, files[path](), choices)
            except InvalidInput as refusal:
                if choices.skip_unreadable:
                    reading.left_out.append(str(refusal))
                else:
                    reading.rows.append(Row(number, {}, str(refusal), path))
                continue
            _correct(text, choices.corrections.get(path, {}))
            text.notes += (
                f"{flag}." for flag in dict.fromkeys(markdown.FLAG.findall(text.content))
            )
            _show(reading, path, text)
            cells = listed.get(path, {}) | {"content": text.content}
            if not str(cells.get("source") or "").strip():
                cells["source"] = unicodedata.normalize("NFC", PurePosixPath(path).stem)
            fault = (
                f"{path} has no row in {listing[0]}; add one."
                if listing and path not in listed
                else ""
            )
            reading.rows.append(Row(number, cells, fault, path, tuple(text.notes)))
            progress("documents read", number, len(documents))
    if not reading.rows:
        raise InvalidInput(f"{name} has no document that can be read. {reading.left_out[-1]}")
    return reading


def _correct(text: Text, corrections: Mapping[str, str]) -> None:
    for at, page in enumerate(text.pages):
        if (corrected := corrections.get(str(page.number), page.text)) != page.text:
            text.pages[at] = page._replace(text=corrected)
            text.notes.append(f"Page {page.number} is as you corrected it.")
            text.content = markdown.paged(text.pages)


def _show(reading: FileRows, path: str, text: Text) -> None:
    """Offers the flagged pages for correction, for as long as one form can hold them."""
    shown = reading.flagged
    for page in (page for page in text.pages if page.picture):
        if len(shown) >= MOST_PAGES_SHOWN or sum(len(p.text) for _, p in shown) > DOCUMENT_LIMIT:
            text.notes.append("To see all its flagged pages in the console, load fewer at a time.")
            return
        shown.append((path, page))


def _is_pdf(data: bytes) -> bool:
    return data[:1_024].lstrip().startswith(b"%PDF-")


def _is_a_table(name: str, data: bytes, columns: Columns, choices: FileChoices) -> bool:
    """Excel saves a table as "Unicode text", ending in .txt."""
    if not name.lower().endswith(_PLAIN):
        return False
    tables.check_size(name, data)
    lines = tables.text_of(name, data, choices.encoding).split("\n", 5)[:5]
    return any(columns.fit(re.split(r"[,;\t]", line[:20_000])) >= tables.COMPLETE for line in lines)


def _unpacked(name: str, archive: ZipFile, part: ZipInfo) -> bytes:
    with archives.refusing_damage(
        f"{part.filename} is locked or damaged in {name}; pack it again."
    ):
        return archives.content(name, archive, part, FILE_LIMIT)


def _text(reader: Reader, path: str, data: bytes, choices: FileChoices) -> Text:
    ending = PurePosixPath(path).suffix.lower()
    if not data:
        raise InvalidInput(f"{path} is empty.")
    if ending in _NOT_READ and not _is_pdf(data):
        hint = "unpack it first" if ending == ".zip" else "save it as DOCX or PDF"
        raise InvalidInput(f"{path} is in a format that is not read; {hint}.")
    if data.startswith(archives.COMPOUND):
        raise InvalidInput(f"{path} is locked, or is in an older format; save it as plain DOCX.")
    if data.startswith(archives.ZIP) or _is_pdf(data):
        return reader.read(path, data)
    if ending in _PLAIN:
        return Text(tables.text_of(path, data, choices.encoding))
    raise InvalidInput(f"{path} is damaged, or is not what its name says; save it again.")


def _listed(
    name: str, data: bytes, documents: list[str], columns: Columns, choices: FileChoices
) -> dict[str, dict[str, Any]]:
    """By document, what the mapping file says. A row names a path, or a name that only one has."""
    own = Columns(("file",), ("source", *columns.optional), choices.renamed, choices.ignored)
    rows = read_rows(name, data, own, choices).rows
    columns.ignored |= own.ignored
    spellings = [(spelling, path) for path in documents for spelling in _spellings(path)]
    times, paths = Counter(spelling for spelling, _ in spellings), dict(spellings)
    listed: dict[str, dict[str, Any]] = {}
    for row in rows:
        written = str(row.cells.pop("file", "")).strip()
        spelling = _folded(written.replace("\\", "/").removeprefix("./"))
        if not times[spelling] and len(documents) == 1 and not row.fault:
            continue  # one document may be loaded by the mapping file of its whole folder
        if row.fault:
            problem = row.fault
        elif times[spelling] != 1:
            how_many = "Several documents are" if times[spelling] else "No document is"
            problem = f"{how_many} called {quoted(written)}."
        elif listed.setdefault(paths[spelling], row.cells) != row.cells:
            problem = f"{quoted(written)} is on an earlier row too, which says something else."
        else:
            continue
        raise InvalidInput(f"{name}, row {row.number}: {problem}")
    return listed


def _spellings(path: str) -> set[str]:
    parts = _folded(path).split("/")
    tails = {"/".join(parts[at:]) for at in range(len(parts))}
    return tails | {tail.rpartition(".")[0] for tail in tails}


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
