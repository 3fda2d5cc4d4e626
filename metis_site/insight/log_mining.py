"""Hands a file's table to the mining, in this process or in one of its own."""

import threading
from collections.abc import Sequence
from typing import Any

from audit.refusals import TooLarge, Unavailable
from fragments.conditions.vocabulary import Definition, Vocabulary, normalise
from fragments.discovery import logs
from fragments.discovery.logs import Findings
from metis_site.loading import tables
from metis_site.ops.capped_child import Child, ChildDied

MOST_SECONDS = 600
_one_at_a_time = threading.Lock()


def mine(
    data: bytes,
    *,
    name: str,
    action: str,
    ignore: Sequence[str] = (),
    include: Sequence[str] = (),
    terms: Sequence[dict[str, Any]] = (),
    **reading: Any,
) -> Findings:
    """`terms` are the vocabulary's definitions as plain data, which can go to another process."""
    column = normalise(action.partition("=")[0])

    def fit(cells: Sequence[str]) -> int:
        return tables.COMPLETE if column and column in map(normalise, cells) else 0

    if (rows := _rows_by_lines(data)) > logs.MOST_ROWS:
        raise tables.too_many_rows(name, logs.MOST_ROWS)
    log = tables.read_table(
        name, data, most_rows=logs.MOST_ROWS, most_bytes=logs.MOST_BYTES, fit=fit, **reading
    )
    logs.check_log_size(columns=len(log.header), rows=rows)

    from fragments.discovery.mining import finding  # a second's import, after the quick refusals

    vocabulary = Vocabulary(Definition(**term) for term in terms)
    return finding.find(
        log.header, log.rows, action, ignore=ignore, include=include, vocabulary=vocabulary
    )


def _rows_by_lines(data: bytes) -> int:
    """For a quick refusal. 0 unless the file's start shows that each line is one row."""
    top = data[:1_000_000].splitlines()[:-1]
    is_a_row_a_line = all(
        line.strip() and line.count(b'"') % 2 == 0 for line in top[tables.HEADER_WITHIN :]
    )
    if tables.is_workbook(data) or not is_a_row_a_line or data[:99].lstrip()[:1] in b"[{<":
        return 0
    return data.count(b"\n", 0, -1)  # the header makes up for the last line's end


def mine_in_child(data: bytes, **options: Any) -> Findings:
    """For a server, whose retrievals must not share an interpreter or its memory with a log."""
    tables.check_size(options["name"], data, logs.MOST_BYTES)
    if not _one_at_a_time.acquire(blocking=False):
        raise Unavailable("Another log is being read just now; try again in a minute.")
    try:
        with Child(seconds=MOST_SECONDS) as child:
            return child.call(mine, data, **options)
    except ChildDied as error:
        raise TooLarge(
            "The server could not finish reading the log; try a shorter one, or `metis discover`."
        ) from error
    finally:
        _one_at_a_time.release()
