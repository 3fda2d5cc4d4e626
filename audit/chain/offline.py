"""Verifies an exported chain, with no database, in memory that does not grow with its length."""

import hashlib
import json
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

from chap_coordinator import canonicalize

from audit.chain import checkpoints
from audit.chain.checkpoints import Checkpoint
from audit.chain.models import link_hash
from audit.chain.verification import ERRORS_LISTED, Links
from audit.inputs import json_stream
from audit.inputs.verbs import Result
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
    with json_stream.members_in(path) as members:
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
