"""The commands that `scaling` times: those whose work can grow with the plant or with a file.

They run inside the site, one after another in one process.
"""

import io
import json
import os
import shlex
import time
from contextlib import chdir, redirect_stderr
from itertools import islice
from pathlib import Path

from django.conf import settings
from django.core.management import call_command
from django.db import connection
from django.utils import timezone

from review import reviews
from tests.benchmarks import discovery, probes, stocking, task_context, workload
from tests.benchmarks.sites import say
from tests.fragments.stores import stock_items

# The usual size: of the plant, and then of the files that are given to commands.
FRAGMENTS, ENTRIES, PROCEDURES, CASES, REVIEWS = 200, 4_000, 50, 2_000, 10
TERMS, ROWS, PEOPLE, SCENARIOS, LOG_ROWS = 490, 500, 10, 50, 10_000

COMMANDS = """
load terms terms.csv --as human:quality
load assets assets.csv --as human:quality
load assets moved.csv --as human:quality
load facts facts.csv
load cases facts.csv
load procedures procedures.csv
load members members.csv
load observations observations.csv
gate save scenarios.json --as human:quality
gate test
gate list
discover log.csv --action 'Eased off=yes'
pattern list
topic list
retrieve --context situation.json
fragment list
fragment show TF-00001
fragment recall TF-00003 --csv
memory list
member list
review list
review show TF-00020
review vote TF-00020 --as human:quality --outcome promoted_to_advisory --summary Seen.
change list
change show CHG-00001
vocabulary close product_family --as human:quality
risk-floor add --conditions floor.json --at-least high --as human:quality
escalation list
report --from 2000-01-01 --to {today}
erasure person human:worker-1 --as human:admin
sweep
audit read --about TF-00001
audit checkpoint
audit verify
audit export --out chain.json
audit verify --file chain.json
"""


def stock(times):
    stocking.build(FRAGMENTS * times, ENTRIES * times)
    plant = probes.cast()
    stock_items(plant, task_context.items(PROCEDURES * times, CASES * times))
    for number in range(20, 20 + REVIEWS * times):
        reviews.open_review(plant.quality, fragment_id=f"TF-{number}", reason="A yearly look.")
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have


def run_all(times):
    """The seconds that each command took."""
    taken = {}
    with chdir(settings.METIS_HOME.parent), Path(os.devnull).open("w") as nowhere:
        _write_files(times)
        for line in COMMANDS.strip().splitlines():
            words = shlex.split(line.format(today=timezone.localdate()))
            began, used = time.perf_counter(), time.process_time()
            with redirect_stderr(errors := io.StringIO()):
                try:
                    call_command(*words, stdout=nowhere)
                except SystemExit:
                    raise AssertionError(f"{line}: {errors.getvalue()}") from None
            name = " ".join(words[:3]).removesuffix(" --as")
            taken[name] = time.perf_counter() - began
            say(f"{name}: {time.process_time() - used:.2f} s of processor time")
    return taken


def _write_files(times):
    def table(name, heading, row, count):
        Path(name).write_text("\n".join([heading, *map(row.format, range(count * times))]))

    table("terms.csv", "field,term,aliases,parents", "product_family,grade {0},g{0},resin", TERMS)
    table("assets.csv", "equipment_id,line", "VALVE-{},L1", ROWS)
    table("moved.csv", "equipment_id,equipment_family", "M-{},family_0", FRAGMENTS // 4)
    table("facts.csv", "source,content,equipment_id", "Plate {0},Rated at {0} kW.,VALVE-{0}", ROWS)
    table("procedures.csv", "source,content", "WI-{0},Isolate unit {0} first.", PROCEDURES)
    table("members.csv", "uri,roles", "human:fitter-{},worker", PEOPLE)
    heading = "observation_id,worker,work_as_done,line"
    table("observations.csv", heading, "ROUND-{0},human:fitter-{0},Bled the line.,L1", PEOPLE)
    discovery._write(Path("log.csv"), LOG_ROWS * times)
    situations = list(islice(workload.situations(FRAGMENTS * times), SCENARIOS * times))
    scenarios = [
        {
            "name": f"Idle {n}",
            **one,
            "operating_mode": "idle",
            "trigger_context": "round",
            "served": [],
        }
        for n, one in enumerate(situations)
    ]
    given = {"scenarios": scenarios, "situation": situations[0], "floor": {"line": "L1"}}
    for name, content in given.items():
        Path(f"{name}.json").write_text(json.dumps(content))
