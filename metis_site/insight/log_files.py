"""Reads a log's files as batches of text cells, without holding a large one whole."""

import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from audit.doors.files import decode
from audit.refusals import InvalidInput, TooLarge
from fragments.conditions.vocabulary import normalise
from fragments.discovery import logs
from fragments.discovery.mining import exports
from fragments.discovery.mining.exports import Source
from fragments.formats.values import moment_in
from metis_site.loading import tables

TOP, BLOCK = 1_000_000, 8_000_000  # bytes
ROWS_IN_A_BATCH = 30_000


@dataclass
class FileReader:
    headings: Sequence[str]  # a row that has one of these is the header
    sheet: str | None
    encoding: str | None
    progress: Callable[[int, int], object]  # in megabytes
    _done = _total = 0

    def sources(self, files: Sequence[tuple[str, bytes | Path]]) -> list[Source]:
        """Nothing is parsed yet, so a log that is past a limit is refused at once."""
        found = []
        for name, content in files:
            with _opened(name, content) as file:
                self._total += file.seek(0, io.SEEK_END)
                if self._total > logs.MOST_BYTES:
                    most = logs.MOST_BYTES // 10**6
                    raise TooLarge(f"The log is too large; the limit is {most:,} MB.")
                batches = self._batches(name, content)
                found.append(Source(batches, _count_rows(file), Path(name).stem))
        return found

    def _fit(self, cells: Sequence[str]) -> int:
        """A long table also has the action's name in its rows, but there it is beside a date."""
        wanted = {*map(normalise, [*self.headings, "_time"])} - {""}
        is_named = not wanted.isdisjoint(map(normalise, cells))
        is_the_header = is_named or exports.long_columns(cells[: logs.MOST_COLUMNS])
        return tables.COMPLETE if is_the_header and not any(map(moment_in, cells)) else 0

    def _batches(self, name: str, content: bytes | Path) -> Iterator[exports.Batch]:
        """The loader's reader takes the top, with its titles and separator, and Polars the rest."""
        with _opened(name, content) as file:
            top = _block(file, TOP)
            if not _is_plain(top):
                top += file.read(logs.MOST_BYTES_READ_WHOLE)
            table = tables.read_table(
                name,
                top,
                fit=self._fit,
                sheet=self.sheet,
                encoding=self.encoding,
                most_rows=logs.MOST_ROWS,
                most_bytes=logs.MOST_BYTES_READ_WHOLE,
            )
            logs.check_log_size(columns=len(table.header), rows=0)
            yield from batches_of(table.header, table.rows)
            while block := _block(file, BLOCK):
                text = block if block.isascii() else decode(block, name, self.encoding).encode()
                yield table.header, _parsed(text, table)
                self.progress((self._done + file.tell()) // 10**6, self._total // 10**6)
            self._done += file.tell()
            self.progress(self._done // 10**6, self._total // 10**6)


def batches_of(header: list[str], rows: Iterable[Sequence[str]]) -> Iterator[exports.Batch]:
    """At least one, even if there are no rows."""
    rows, schema = iter(rows), {str(place): pl.String for place in range(len(header))}
    while True:
        batch = list(islice(rows, ROWS_IN_A_BATCH))
        yield header, pl.DataFrame(batch, schema, orient="row")
        if len(batch) < ROWS_IN_A_BATCH:
            return


def _opened(name: str, content: bytes | Path) -> IO[bytes]:
    try:
        return content.open("rb") if isinstance(content, Path) else io.BytesIO(content)
    except OSError as error:
        raise InvalidInput(f"{name} cannot be read: {error.strerror}.") from None


def _count_rows(file: IO[bytes]) -> int:
    """0 unless the file's start shows that each line is one row."""
    file.seek(0)
    top = file.read(TOP)
    lines = top.splitlines()[tables.HEADER_WITHIN : -1]
    if not _is_plain(top) or any(not line.strip() or line.count(b'"') % 2 for line in lines):
        return 0
    ends = sum(block.count(b"\n") for block in iter(partial(file.read, BLOCK), b""))
    return top.count(b"\n") + ends - 1  # one line is the header


def _parsed(block: bytes, table: tables.Table) -> pl.DataFrame:
    names = [str(place) for place in range(len(table.header) + 1)]  # rows may end in a separator
    text = table.separator.join(names).encode() + b"\n" + block
    try:
        frame = pl.read_csv(text, separator=table.separator, infer_schema=False).fill_null("")
    except pl.exceptions.PolarsError:
        frame = None
    if frame is None or (frame[:, -1] != "").any():
        raise InvalidInput(
            f"{table.name} has a quotation mark out of place, or a row with more cells than the "
            "header; put quotes round text that holds the separator."
        )
    is_the_header = pl.all_horizontal(pl.nth(n) == one for n, one in enumerate(table.header))
    is_a_row = pl.sum_horizontal(pl.all() != "") > 1  # and not a page's footer
    return frame.filter(is_a_row & ~is_the_header).drop(names[-1])


def _is_plain(top: bytes) -> bool:
    """Whether it is text that can be cut at any line's end, unlike a workbook, JSON or UTF-16."""
    start = top[:200].lstrip(b"\xef\xbb\xbf \r\n")
    is_markup = start.startswith((b"[", b"{", b"<"))
    return b"\n" in top and not (tables.is_workbook(top) or is_markup or b"\0" in start)


def _block(file: IO[bytes], size: int) -> bytes:
    """About so many bytes, up to the end of a line that is not inside quotes."""
    parts = [file.read(size), file.readline(TOP)]
    quotes = sum(part.count(b'"') for part in parts)
    while quotes % 2 and len(parts) < 1_000 and (line := file.readline(TOP)):
        parts.append(line)
        quotes += line.count(b'"')
    return b"".join(parts)
