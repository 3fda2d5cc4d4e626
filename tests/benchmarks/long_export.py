"""The memory that `metis audit verify --file` takes for an export of a million entries."""

import hashlib
import json
import tempfile
import time
from contextlib import suppress

from tests import migrated
from tests.benchmarks.sites import BenchSite, say
from tests.benchmarks.timing import Row, figure
from tests.site import PUMP_DEMO

ENTRIES = 1_000_000


def measure(scratch, postgres=None, entries=ENTRIES):
    """The database only writes the short export that is then made long."""
    home, url = scratch / "auditor", postgres.create_database() if postgres else ""
    migrated.migrate(home, url)
    site, path = BenchSite(home, database_url=url), scratch / "long-chain.json"
    site.run("demo", PUMP_DEMO)
    say(f"writing and verifying an export of {entries:,} entries")
    lengthen(json.loads(site.run("audit", "export")), entries, path)
    began, command = time.perf_counter(), [*site.command, "audit", "verify", "--json", "--file"]
    with tempfile.TemporaryFile() as printed:
        with site.running([*command, path], stdout=printed) as site.process:
            peak = _most_megabytes(site)
        printed.seek(0)
        checked = json.load(printed)
    assert (checked["verified"], checked["entries"]) == (True, entries), checked
    said = f"{path.stat().st_size / 1e6:,.0f} MB in {figure(time.perf_counter() - began)} s"
    yield Row(f"Memory to verify an export of {entries:,} entries", said, peak, " MB", most=300)


def _most_megabytes(site):
    """Read while it runs, since the figure that `wait4` gives includes the parent's own peak."""
    while site.process.poll() is None:
        with suppress(IndexError):  # it has just ended
            peak = site.megabytes()
        time.sleep(0.02)
    return peak


def lengthen(snapshot, entries, path):
    """Repeats the export's last retrieval, each time under a new id, until it is this long."""
    log, tasks = snapshot.pop("audit"), snapshot.pop("tasks")
    last = next(
        one for one in reversed(log) if "served" in one["envelope"]["params"].get("input", ())
    )
    name, head = last["envelope"]["id"], snapshot.pop("chain_head")
    task = json.dumps(tasks[f"tsk_{name}"])
    text = json.dumps(last["envelope"], sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    added = range(len(log), entries)
    with path.open("w", encoding="utf-8") as file:
        file.write(json.dumps({**snapshot, "tasks": tasks}).removesuffix("}}"))
        for seq in added:
            file.write(f',\n"tsk_{seq:026}":{task.replace(name, f"{seq:026}")}')
        file.write(f'}},\n"audit":{json.dumps(log).removesuffix("]")}')
        for seq in added:
            envelope = text.replace(name, f"{seq:026}")
            place = f'"seq":{seq},"arrived":"{last["arrived"]}","prev_hash":"{head}"'
            file.write(f',\n{{{place},"envelope":{envelope}}}')
            head = f"sha256:{hashlib.sha256((envelope + head).encode()).hexdigest()}"
        file.write(f'],\n"chain_head":"{head}"}}\n')
