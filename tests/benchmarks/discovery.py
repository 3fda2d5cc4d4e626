"""Times `metis discover` on a table of jobs, a historian's export, and logs past its limits."""

import json
import os
import subprocess
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np

from fragments.discovery import logs
from tests.benchmarks.sites import BenchSite, say
from tests.benchmarks.timing import Row, figure
from tests.discovery import habits, historian

ROWS = 1_000_000
HABIT = habits.HABITS["two habits"]
IN_A_PART = 50_000


def measures(scratch, rows=ROWS):
    site, log = BenchSite(scratch / "home"), scratch / "log.csv"
    site.run("workspace", "create", "wsp_logs")
    say(f"writing a log of {rows:,} rows")
    _write(log, rows)
    status, printed, seconds, usage = _discover(site, log)
    assert status == 0, printed
    found = [pattern["conditions"] for pattern in _patterns_in(printed)]
    size = f"{rows:,} rows of 20 columns, {log.stat().st_size / 1e6:.0f} MB"
    processor = f"{figure(usage.ru_utime + usage.ru_stime)} s of processor time"
    yield Row("Patterns in a log: time", f"{size}; {processor}", seconds, " s", most=60)
    yield Row("Patterns in a log: memory", size, usage.ru_maxrss * 1_024 / 1e6, " MB", most=1_000)
    score = habits.f1(found, HABIT, habits.readings(10_000, seed=rows))
    yield Row("Patterns in a log: F1", f"{len(found)} patterns", score, "", least=0.9)
    if rows == ROWS:
        yield from _refusals(site, log)
    yield from _export(site, scratch / "export", 10 * rows)
    if rows == ROWS:
        say("trying actions at random times")
        false = sum(len(historian.at_random(seed).patterns) for seed in range(200))
        yield Row("False patterns", "200 runs with actions at random times", false, "", most=2)


def _export(site, folder, rows):
    """Five tags at one reading a second, in ten files."""
    say(f"writing an export of {rows:,} rows")
    # A child's peak memory starts at its parent's, so the export is made in another process.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(_write_export, folder, rows).result()
    status, printed, seconds, usage = _discover(site, folder, ["--action", historian.SLOWED])
    assert status == 0, printed
    assert "MB read" in printed or rows < 10 * ROWS, printed
    (pattern,) = _patterns_in(printed)
    assert list(pattern["conditions"]["environmental_conditions"]) == ["casing"], printed
    megabytes = sum(path.stat().st_size for path in folder.iterdir()) / 1e6
    processor = f"{figure(usage.ru_utime + usage.ru_stime)} s of processor time"
    size = f"{rows:,} rows, {megabytes:.0f} MB; {processor}"
    yield Row("Patterns in an export: time", size, seconds, " s", most=60)
    yield Row(
        "Patterns in an export: memory", size, usage.ru_maxrss * 1_024 / 1e6, " MB", most=1_000
    )
    if rows == 10 * ROWS:
        for path in [*folder.iterdir()]:
            path.with_stem(f"more-{path.stem}").hardlink_to(path)
        status, printed, seconds, _ = _discover(site, folder, ["--action", historian.SLOWED])
        assert status == 1, printed
        assert "the limit is" in printed, printed
        yield Row("An export of twice as many rows", "Refused", seconds, " s", most=10)


def _write_export(folder, rows):
    sensors = historian.drifting(0, rows // len(historian.SENSORS))
    export = historian.export(sensors, historian.planted(sensors))
    folder.mkdir()
    for number, part in enumerate(export.iter_slices(1 + len(export) // 10)):
        (folder / f"{number}.csv").write_bytes(historian.as_file(part)[1])


def _refusals(site, log):
    header = ",".join(["Eased off", *(f"Reading {n}" for n in range(19))]) + "\n"
    too_long = header + ("no" + ",1" * 19 + "\n") * (logs.most_rows(20) + 1)
    log.write_text(too_long)
    for limit, size in (("rows", log.stat().st_size), ("bytes", logs.MOST_BYTES + 1)):
        os.truncate(log, size)
        status, printed, seconds, _ = _discover(site, log)
        assert status == 1, printed
        assert "the limit is" in printed, printed
        yield Row(f"A log just past the limit on {limit}", "Refused", seconds, " s", most=10)


def _write(path, rows):
    """With a time, an id, a person, categories, and a reading that has empty cells."""
    with path.open("wb") as file:
        for start in range(0, rows, IN_A_PART):
            count = min(IN_A_PART, rows - start)
            log, random = habits.readings(count, start), np.random.default_rng(start + 1)
            taken, numbers = habits.acted(HABIT(log), start), np.arange(start, start + count)
            log["Time"] = np.datetime64("2024-01-01T00:00:00") + 60 * numbers
            log["Job"] = np.char.add("J", numbers.astype(str))
            log["Operator"] = random.integers(100, 140, count)
            log |= {f"Sensor {n}": random.normal(100, 20, count).round(2) for n in range(7)}
            log["Sensor 0"] = np.where(random.random(count) < 0.1, "", log["Sensor 0"].astype(str))
            text = habits.as_csv(log, taken) + b"\n"
            file.write(text.partition(b"\n")[2] if start else text)


def _patterns_in(printed):
    return json.loads(printed[printed.index("{") :])["patterns"]  # after any lines of progress


def _discover(site, log, options=("--action", "Eased off=yes", "--include", "Grade")):
    """Gives the status, what it printed, the seconds, and the process's own use of resources."""
    command = [*site.command, "discover", log, *options, "--json"]
    with tempfile.TemporaryFile("w+") as out:
        began = time.perf_counter()
        process = subprocess.Popen(command, env=site.env, stdout=out, stderr=out)
        _, status, usage = os.wait4(process.pid, 0)
        seconds, process.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
        out.seek(0)
        return process.returncode, out.read(), seconds, usage
