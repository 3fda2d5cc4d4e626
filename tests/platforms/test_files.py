"""Locks, swaps and caps. These need neither Django nor a database, so they run on any platform."""

import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest

from audit.db import locks
from audit.db.locks import Held, locked
from audit.doors import files

ROOT = Path(__file__).parents[2]


def is_held(path):
    with suppress(Held), locked(path, patience=0):
        return False
    return True


@pytest.fixture(params=sorted({True, locks.LOCKS_STOP_READERS}), ids="beside={}".format)
def ledger(request, tmp_path, monkeypatch):
    """With its lock on the file itself, and on a file beside it, as on Windows."""
    monkeypatch.setattr(locks, "LOCKS_STOP_READERS", request.param)
    return tmp_path / "ledgers" / "wsp.jsonl"


@contextmanager
def another_process(source, ledger):
    start = (
        "import sys; from pathlib import Path; from audit.db import locks\n"
        f"locks.LOCKS_STOP_READERS, ledger = {locks.LOCKS_STOP_READERS}, Path(sys.argv[1])\n"
    )
    command, pipe = [sys.executable, "-c", start + source, ledger], subprocess.PIPE
    with subprocess.Popen(command, cwd=ROOT, stdin=pipe, stdout=pipe) as process:
        yield process


HOLD = """
with locks.locked(ledger) as file:
    file.write(b"first"), file.flush()
    print(flush=True), input()
"""


def test_a_held_file_can_be_read_but_not_taken_until_its_holder_dies(ledger):
    with another_process(HOLD, ledger) as holder:
        holder.stdout.readline()
        assert (is_held(ledger), ledger.read_bytes()) == (True, b"first")
        with pytest.raises(Held), locked(ledger, patience=0.05):
            pass
        holder.kill()
        with locked(ledger) as file:
            file.write(b" second")
    assert (is_held(ledger), ledger.read_bytes()) == (False, b"first second")


def test_where_a_lock_would_stop_readers_the_file_itself_bears_none(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "LOCKS_STOP_READERS", True)
    with locked(tmp_path / "ledger"):
        monkeypatch.setattr(locks, "LOCKS_STOP_READERS", False)
        assert (is_held(tmp_path / "ledger"), is_held(tmp_path / "ledger.lock")) == (False, True)


COUNT = """
print(flush=True), input()
for _ in range(200):
    with locks.locked(ledger) as file:
        file.seek(0)
        file.write(b"%d\\n" % len(file.readlines()))
"""


def test_each_holder_finds_all_that_the_last_one_wrote(ledger):
    with another_process(COUNT, ledger) as one, another_process(COUNT, ledger) as other:
        one.stdout.readline(), other.stdout.readline()
        for process in (one, other):
            process.stdin.write(b"\n"), process.stdin.flush()
    assert list(map(int, ledger.read_bytes().split())) == list(range(400))


def test_a_file_is_rewritten_whole_while_others_read_it(tmp_path):
    path, versions, done = tmp_path / "state", (b"a" * 50_000, b"b" * 90_000), threading.Event()
    files.write_whole(path, versions[0])

    def keep_reading():
        while not done.wait(0.001):
            assert files.read_whole(path) in versions

    with ThreadPoolExecutor(2) as pool:
        readers = [pool.submit(keep_reading) for _ in range(2)]
        try:
            for turn in range(200):
                files.write_whole(path, versions[turn % 2])
                time.sleep(0.001)
        finally:
            done.set()
    assert [reader.result() for reader in readers] == [None, None]
    assert list(tmp_path.glob("state*")) == [path]


@pytest.mark.parametrize(
    ("work", "survives"),
    [
        ("for _ in range(4): watchdog.allow_more_time(), spin(0.1)", True),
        ("spin(5)", False),
        ("taken = b'x' * 150_000_000; time.sleep(5)", False),
    ],
)
def test_the_watchdog_ends_a_reader_that_passes_its_caps(work, survives):
    source = f"""
import time
from metis_site.ops.capped_child import Watchdog

def spin(seconds):
    until = time.process_time() + seconds
    while time.process_time() < until: pass

watchdog = Watchdog(most_memory=100_000_000, most_seconds=0.3)
{work}
print("survived")
"""
    done = subprocess.run([sys.executable, "-c", source], cwd=ROOT, capture_output=True)
    assert (b"survived" in done.stdout, done.stderr) == (survives, b"")
