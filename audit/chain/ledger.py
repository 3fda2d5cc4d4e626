"""The append-only file that mirrors a chain, one JSON line an entry.

The database is the record, and the ledger follows it after each commit. A ledger that is behind,
or ends in half a line, is completed by appending. One that differs is left as it is, as evidence.
"""

import logging
import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from datetime import datetime
from itertools import chain
from pathlib import Path
from typing import BinaryIO, NamedTuple

from django.conf import settings
from django.db import Error as DatabaseError

from audit.chain.digests import timestamp
from audit.chain.models import Entry, link_hash
from audit.db.locks import locked

logger = logging.getLogger(__name__)

_OPENING = b'{"seq":'
_BATCH = 2_000
_PATIENCE = 0.5  # seconds that an answer waits for the file; a later write completes it


class LedgerDiffers(Exception):
    pass


class Link(NamedTuple):
    """The columns of an entry that its line holds."""

    seq: int
    prev_hash: str
    text: str
    at: datetime


def path_for(workspace_id: str) -> Path:
    return Path(settings.METIS_HOME, "ledgers", f"{workspace_id}.jsonl")


def line_for(entry: Entry | Link) -> bytes:
    """An entry in CHAP's own shape."""
    return (
        f'{{"seq":{entry.seq},"arrived":"{timestamp(entry.at)}",'
        f'"prev_hash":"{entry.prev_hash}","envelope":{entry.text}}}\n'
    ).encode()


def stream_entries(workspace_id: str, start: int = 0, stop: int | None = None) -> Iterator[Entry]:
    """Entries in order, a batch to a query, so that no long read holds the database."""
    entries = Entry.objects.filter(workspace_id=workspace_id).order_by("seq")
    if stop is not None:
        entries = entries.filter(seq__lt=stop)
    while batch := list(entries.filter(seq__gte=start)[:_BATCH]):
        yield from batch
        start = batch[-1].seq + 1


def mirror(written: list[Entry]) -> None:
    """Follow a commit. That commit stands whatever happens here, so trouble is only logged."""
    workspace_id = written[0].workspace_id
    try:
        with locked(path_for(workspace_id), patience=_PATIENCE) as file:
            last, torn = _tail(file)
            follows = not torn and _seq_of(last) == written[0].seq - 1
            if follows and _leads_to(last, written[0]) and _is_unbroken(written):
                _append(file, map(line_for, written))
            else:
                _catch_up(file, workspace_id)
    except (OSError, DatabaseError, LedgerDiffers) as error:
        logger.error("The ledger of %s was not extended: %s", workspace_id, error)


def catch_up(workspace_id: str) -> None:
    with locked(path_for(workspace_id)) as file:
        _catch_up(file, workspace_id)


def length_of(workspace_id: str) -> int:
    """How many whole entries the ledger holds. It takes no lock, and writes nothing."""
    with path_for(workspace_id).open("rb") as file:
        return _seq_of(_tail(file)[0]) + 1


def is_in_sync(workspace_id: str) -> bool:
    """Whether the ledger ends where the database does, once it has caught up."""
    try:
        catch_up(workspace_id)
    except (OSError, LedgerDiffers):
        return False
    return True


def seek(file: BinaryIO, seq: int) -> None:
    """Go to an entry's line without reading those before it."""

    def next_seq(offset: int) -> int:
        file.seek(offset)
        file.readline()
        line = file.readline()
        return _seq_of(line) if line.endswith(b"\n") else seq

    file.seek(bisect_left(range(file.seek(0, os.SEEK_END)), seq, key=next_seq))
    file.readline()


def _catch_up(file: BinaryIO, workspace_id: str) -> None:
    last, torn = _tail(file)
    lines = map(line_for, stream_entries(workspace_id, start=max(_seq_of(last), 0)))
    if last and next(lines, None) != last:
        raise LedgerDiffers(f"its last line, entry {_seq_of(last)}, is not the database's")
    following = next(lines, b"")
    if not following.startswith(torn):
        raise LedgerDiffers("it ends in something that is not the start of the next entry")
    _append(file, chain([following[len(torn) :]], lines))


def _append(file: BinaryIO, lines: Iterable[bytes]) -> None:
    file.seek(0, os.SEEK_END)
    file.writelines(lines)
    file.flush()


def _tail(file: BinaryIO) -> tuple[bytes, bytes]:
    """The last whole line, and whatever follows it."""
    size, reach = file.seek(0, os.SEEK_END), 8_192
    while True:
        file.seek(max(size - reach, 0))
        *lines, torn = file.read().rsplit(b"\n", 2)
        if len(lines) > 1 or reach >= size:
            return (lines[-1] + b"\n" if lines else b""), torn
        reach *= 4


def _seq_of(line: bytes) -> int:
    if not line:
        return -1
    digits = line.removeprefix(_OPENING).partition(b",")[0]
    if not (digits.isdigit() and len(digits) < 19):
        raise LedgerDiffers("its last line is not an entry")
    return int(digits)


def _leads_to(line: bytes, entry: Entry) -> bool:
    if not line:
        return True
    front, _, text = line.decode(errors="replace").partition('","envelope":')
    return link_hash(text[:-2], front.rpartition('"')[2]) == entry.prev_hash


def _is_unbroken(entries: list[Entry]) -> bool:
    """False where a nested recording wrote in between."""
    return entries[-1].seq - entries[0].seq == len(entries) - 1
