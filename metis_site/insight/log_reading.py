"""Hands a file's table to the mining, in this process or in one of its own."""

import json
import os
import subprocess
import sys
import threading
from collections.abc import Sequence
from typing import Any

from audit.refusals import InvalidInput, Refusal, TooLarge, Unavailable
from fragments.conditions.values import normalise
from fragments.discovery import limits
from fragments.discovery.results import Findings
from metis_site.loading import tables

MOST_SECONDS = 600
_one_at_a_time = threading.Lock()


def mine(data: bytes, *, name: str, action: str, ignore: list[str], **reading: Any) -> Findings:
    column = normalise(action.partition("=")[0])

    def fit(cells: Sequence[str]) -> int:
        return tables.COMPLETE if column and column in map(normalise, cells) else 0

    def table(most_rows: int) -> tables.Table:
        return tables.read_table(
            name, data, most_rows=most_rows, most_bytes=limits.BYTES, fit=fit, **reading
        )

    log = table(limits.ROWS)
    limits.check(columns=len(log.header), rows=0)
    most = limits.most_rows(len(log.header))
    if not tables.is_workbook(data) and data.count(b"\n") > 1.1 * most:
        log = table(most)  # which refuses now, unless the cells hold line breaks

    from fragments.discovery.mining import finding  # a second's import, after the quick refusals

    return finding.find(log.header, log.rows, action, ignore)


def mine_apart(data: bytes, **options: Any) -> Findings:
    """For a server, whose retrievals must not share an interpreter or its memory with a log."""
    tables.check_size(options["name"], data, limits.BYTES)
    if not _one_at_a_time.acquire(blocking=False):
        raise Unavailable("Another log is being read just now; try again in a minute.")
    try:
        done = subprocess.run(  # noqa: S603 - our own module, and the input goes through a pipe
            [sys.executable, "-P", "-m", __name__],
            input=json.dumps(options).encode() + b"\n" + data,
            stdout=subprocess.PIPE,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path))},
            timeout=MOST_SECONDS,
            check=True,
        )
    except subprocess.SubprocessError as error:
        raise TooLarge(
            "The server could not finish reading the log; try a shorter one, or `metis discover`."
        ) from error
    finally:
        _one_at_a_time.release()
    answer = json.loads(done.stdout)
    if "problem" in answer:
        raise InvalidInput(answer["problem"], field=answer["field"])
    return Findings.model_validate(answer)


def _answer_the_server() -> None:
    options = json.loads(sys.stdin.buffer.readline())
    try:
        answer = mine(sys.stdin.buffer.read(), **options).as_json()
    except Refusal as refusal:
        answer = {"problem": refusal.problem, "field": refusal.field}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    _answer_the_server()
