"""Counts the gate's answers, in files that every process on a host adds to. It makes no query."""

import logging
import os
import threading
import time
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.files import locks
from django.db import transaction

from audit.chain.recording import Recording, event_recorded
from audit.models import Entry
from retrieval.broker import ANSWERS
from retrieval.gate import Reason

logger = logging.getLogger(__name__)

BUCKETS = (0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)
SERVED = "served"
OUTCOMES = ("escalated", "guidance", "nothing")

_FILE_SIZE = 65_536
_opening = threading.Lock()


class Counts:
    def __init__(self) -> None:
        from prometheus_client import Counter, Histogram, values

        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(settings.METIS_METRICS_DIR)
        values.ValueClass = values.MultiProcessValue(lambda: _slot(os.getpid()))
        self.seconds = Histogram(
            "metis_gate_seconds",
            "From the gate's first read to the answer's commit.",
            buckets=BUCKETS,
            registry=None,
        )
        answers = Counter("metis_gate_answers", "Answers, by outcome.", ["outcome"], registry=None)
        decisions = Counter(
            "metis_gate_decisions",
            "Fragments served, or named as withheld and why.",
            ["reason"],
            registry=None,
        )
        # Each series starts at 0, or Prometheus would miss its first rise.
        self.answers = {outcome: answers.labels(outcome) for outcome in OUTCOMES}
        self.decisions = {str(reason): decisions.labels(reason) for reason in (SERVED, *Reason)}

    def add(self, seconds: float, facts: dict[str, Any]) -> None:
        self.seconds.observe(seconds)
        outcome = "guidance" if facts["served"] else "nothing"
        self.answers["escalated" if "escalation" in facts else outcome].inc()
        for reason, fragments in {SERVED: facts["served"], **facts["withheld"]}.items():
            self.decisions[reason].inc(len(fragments))


def start() -> None:
    """Where the site is scraped, every process counts, even one that was not given the token."""
    if settings.METIS_METRICS_TOKEN or settings.METIS_METRICS_DIR.is_dir():
        for action in ANSWERS:
            event_recorded.connect(_on_answer, sender=action)


def open_counts() -> Counts | None:
    with _opening:
        return _counts()


@cache
def _counts() -> Counts | None:
    try:
        return Counts()
    except Exception as error:  # whatever is wrong with the files, the gate goes on answering
        logger.error("This process cannot count the gate's answers: %s", error)
        return None


def _on_answer(record: Recording, entry: Entry, **_: Any) -> None:
    transaction.on_commit(partial(_count, record.began, entry))


def _count(began: float, entry: Entry) -> None:
    seconds = time.perf_counter() - began
    if counts := open_counts():
        counts.add(seconds, entry.facts)


@cache
def _slot(pid: int) -> int:
    """The lowest number that no living process holds. Its files carry on from the last holder's.

    Files named by process id would pile up with each command, and clash between containers.
    """
    folder: Path = settings.METIS_METRICS_DIR
    folder.mkdir(parents=True, exist_ok=True)
    for slot in count():
        lock = os.open(folder / f"{slot}.lock", os.O_CREAT | os.O_RDWR, 0o600)
        if locks.lock(lock, locks.LOCK_EX | locks.LOCK_NB):  # held until the process ends
            break
        os.close(lock)
    for kind in ("counter", "histogram"):
        # Written out now: on a full disk, a write to a mapped file with holes kills the process.
        with (folder / f"{kind}_{slot}.db").open("ab") as file:
            file.write(bytes(max(_FILE_SIZE - file.tell(), 0)))
    return slot
