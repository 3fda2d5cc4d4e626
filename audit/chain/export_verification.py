"""Verifies an exported chain, with no database, in memory that does not grow with its length."""

import codecs
import hashlib
import json
import sqlite3
import sys
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext
from decimal import Decimal
from itertools import chain, pairwise
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import ijson
from chap_coordinator import canonicalize

from audit.chain import checkpoints
from audit.chain.checkpoints import Checkpoint
from audit.chain.models import link_hash
from audit.chain.verification import ERRORS_LISTED, Links
from audit.doors.files import without_repeats
from audit.doors.verbs import Result
from audit.refusals import InvalidInput, Unavailable

_NOT_A_CHAIN = "The file is not a whole chain, as `metis audit export` writes one."
_SORTED = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False)


class FileVerification(Result):
    workspace: str
    entries: int
    head: str
    verified: bool
    errors: list[str]


def verify_file(path: Path, given: Sequence[Checkpoint] = ()) -> FileVerification:
    """The checkpoints are trusted as the caller's own copies, so any key may have signed them."""
    with members_in(path) as members:
        return _verify(members, given)


def _verify(members: Iterable[tuple[str, Any]], given: Sequence[Checkpoint]) -> FileVerification:
    links, errors, found = Links(given), list[str](), dict[str, Any]()
    try:
        with closing(_Tasks()) as tasks:
            for name, value in members:
                found[name] = value
                if name == "tasks":
                    tasks.note_stated(value)
                elif name == "audit":
                    tasks.note_logged(_followed(value, links, errors))
            errors += tasks.that_differ()
        workspace_id, head, _log = str(found["id"]), found["chain_head"], found["audit"]
    except UnicodeDecodeError:
        raise  # the file's reader names this fault
    except (LookupError, TypeError, ValueError, AttributeError, OverflowError):
        raise InvalidInput(_NOT_A_CHAIN) from None
    except sqlite3.IntegrityError:
        raise InvalidInput("The file gives one of its tasks twice.") from None
    except sqlite3.OperationalError as error:
        raise Unavailable(f"A temporary file is needed, and cannot be written: {error}.") from None
    if links.head != head or not links.length:
        errors.append("The last entry does not lead to the chain's recorded head.")
    errors += checkpoints.faults(list(given), workspace_id, links.heads, trusted=None)
    return FileVerification(
        workspace=workspace_id,
        entries=links.length,
        head=links.head,
        verified=not errors,
        errors=errors[:ERRORS_LISTED],
    )


def _followed(log: Iterable[Any], links: Links, errors: list[str]) -> Iterator[Any]:
    after_the_last: dict[str, Any] = {}
    for logged, following in pairwise(chain(log, [after_the_last])):
        # CHAP's own text takes six times as long. It is needed only where this one does not link.
        text = _SORTED.encode(logged["envelope"])
        if link_hash(text, logged["prev_hash"]) != following.get("prev_hash"):
            text = canonicalize(logged["envelope"]).decode()
        errors += links.follow([(logged["seq"], logged["prev_hash"], text)])
        del errors[ERRORS_LISTED:]
        yield logged


class _Tasks:
    """No hash covers `tasks`, which repeats the log for the tools that read it.

    The two are far apart in the file, so a digest of each part waits in a temporary database.
    Part 0 of a task is its kind and input, and its votes are the parts from 1.
    """

    def __init__(self) -> None:
        self._parts = sqlite3.connect("")  # on disk, and gone once closed
        self.close = self._parts.close
        self._parts.executescript(
            "CREATE TABLE stated (task, part, digest, PRIMARY KEY (task, part)) WITHOUT ROWID;"
            "CREATE TABLE created (task, digest, seq);"
            "CREATE TABLE voted (task, digest, seq);"
        )

    def note_stated(self, tasks: Iterable[tuple[str, Any]]) -> None:
        for key, task in tasks:
            decisions = (task.get("review") or {}).get("decisions", ())
            parts = [_digest(task.get("kind"), task.get("input"))]
            parts += (_digest(one["reviewer"], f"decide.{one['kind']}") for one in decisions)
            rows = ((key, *part) for part in enumerate(parts))
            self._parts.executemany("INSERT INTO stated VALUES (?, ?, ?)", rows)

    def note_logged(self, log: Iterable[Any]) -> None:
        for logged in log:
            envelope, seq = logged["envelope"], logged["seq"]
            method, params = envelope["method"], envelope["params"]
            if method == "task.create":
                row = (f"tsk_{envelope['id']}", _digest(params["kind"], params["input"]), seq)
                self._parts.execute("INSERT INTO created VALUES (?, ?, ?)", row)
            elif method.startswith("decide."):
                row = (str(params["task_id"]), _digest(params["from"], method), seq)
                self._parts.execute("INSERT INTO voted VALUES (?, ?, ?)", row)

    def that_differ(self) -> list[str]:
        found = self._parts.execute(
            "SELECT seq FROM ("
            "  SELECT *, 0 AS part FROM created UNION ALL"
            "  SELECT *, row_number() OVER (PARTITION BY task ORDER BY rowid) FROM voted"
            ") AS logged LEFT JOIN stated USING (task, part) "
            "WHERE stated.digest IS NOT logged.digest ORDER BY seq LIMIT ?",
            [ERRORS_LISTED],
        )
        return [f"The file's tasks disagree with entry {seq}." for (seq,) in found]


def _digest(*values: Any) -> bytes:
    return hashlib.sha256(_SORTED.encode(values).encode()).digest()


# Reads a JSON object that is too large for memory, one item of each of its members at a time.

Events = Iterator[tuple[str, Any]]


@contextmanager
def members_in(path: Path) -> Iterator[Iterator[tuple[str, Any]]]:
    """Gives each member's name and value; `-` is standard input.

    An array comes as an iterator of its items, and an object as one of its (key, value) pairs.
    Either is good only until the next member is asked for.
    """
    try:
        with nullcontext(sys.stdin.buffer) if str(path) == "-" else path.open("rb") as file:
            source: Any = file
            if not (start := source.peek(4)).strip():
                raise InvalidInput(f"{path} is empty; it should hold JSON.")
            text = codecs.getreader(json.detect_encoding(start))(source)
            in_utf8 = SimpleNamespace(read=lambda size: text.read(size).encode())
            yield _members(ijson.basic_parse(in_utf8), path)
    except OSError as error:
        raise InvalidInput(f"{path} cannot be read: {error.strerror}.") from None
    except UnicodeError:
        raise InvalidInput(f"{path} is not Unicode text; save it as UTF-8.") from None
    except ijson.JSONError as error:
        why = str(error).splitlines()[0].rstrip(".")
        raise InvalidInput(f"{path} is not JSON, or is cut short: {why}.") from None
    except RecursionError:
        raise InvalidInput(f"{path} is nested too deeply; flatten it.") from None


def _members(events: Events, path: Path) -> Iterator[tuple[str, Any]]:
    if next(events)[0] != "start_map":
        raise InvalidInput(f"{path} should hold a JSON object.")
    names = []
    for _, name in iter(events.__next__, ("end_map", None)):
        names.append((name, None))
        event, value = next(events)
        if event in _READERS:
            yield name, (items := _READERS[event](events))
            deque(items, maxlen=0)  # whatever the caller left
        else:
            yield name, _value(events, event, value)
    without_repeats(names)
    deque(events, maxlen=0)  # so that anything after the object is refused


def _pairs(events: Events) -> Iterator[tuple[str, Any]]:
    for event, key in events:
        if event == "end_map":
            return
        kind, value = next(events)
        yield key, value if kind == "string" else _value(events, kind, value)


def _items(events: Events) -> Iterator[Any]:
    for event, value in events:
        if event == "end_array":
            return
        yield _value(events, event, value)


_READERS = {"start_map": _pairs, "start_array": _items}


def _value(events: Events, event: str, value: Any) -> Any:
    """ijson's own builder would keep the last of two values for one key."""
    if event == "start_map":
        return without_repeats(list(_pairs(events)))
    if event == "start_array":
        return list(_items(events))
    return float(value) if isinstance(value, Decimal) else value
