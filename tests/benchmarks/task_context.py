"""Times a task context over 1,000 procedures and 50,000 cases, against a tenth of that.

It then times the same with the default sentence model, which it downloads.

`make bench` runs it. By itself: python -m tests.benchmarks.task_context [sqlite] [postgresql]
"""

import json
import random
import sys
import tempfile
from contextlib import ExitStack
from datetime import date, timedelta
from functools import partial
from itertools import accumulate, cycle
from pathlib import Path

from tests import migrated, postgres
from tests.benchmarks import workload
from tests.benchmarks.sites import BenchSite, say
from tests.benchmarks.timing import Row, interleaved, ratio

PARTS = [
    "bearing", "seal", "coupling", "impeller", "belt", "gearbox",
    "filter", "valve", "sensor", "shaft", "motor", "guard",
]  # fmt: skip
FAULTS = [
    "leaking", "noisy", "hot", "vibrating", "seized", "worn",
    "blocked", "loose", "cracked", "tripping",
]  # fmt: skip
FAMILIES = ["pump", "fan", "compressor", "conveyor", "mixer", "boiler", "press", "chiller"]
HEADINGS = ("Purpose", "Safety", "Isolation", "Inspection", "Repair", "Return to service")
# Other words follow Zipf's law, so a task has both rare ones and ones that fill the stores.
OTHERS = [
    f"{a}{b}{c}{d}n" for a in "bdfgklmprt" for b in "aeiou" for c in "bdgklmnprt" for d in "aiou"
]
WEIGHTS = list(accumulate(1 / rank for rank in range(1, len(OTHERS) + 1)))
MACHINES = 200  # at both sizes, so each machine's own history grows too
MAX_CHARS = 24_000


def machine(number):
    family = FAMILIES[number % len(FAMILIES)]
    return {"equipment_family": family, "equipment_id": f"{family.upper()}-{number}"}


def sentence(chance, length):
    others = chance.choices(OTHERS, cum_weights=WEIGHTS, k=length)
    return f"The {chance.choice(PARTS)} is {chance.choice(FAULTS)} {' '.join(others)}."


def items(procedures, cases):
    """Each procedure has six sections. One case in five names no machine."""
    chance = random.Random(1)
    for number in range(procedures):
        bodies = (" ".join(sentence(chance, 12) for _ in range(8)) for _ in HEADINGS)
        content = "\n\n".join(map("## {}\n\n{}".format, HEADINGS, bodies))
        source = f"SOP-{number} {chance.choice(FAMILIES)} {chance.choice(PARTS)}"
        yield {"store": "procedural", "source": source, "content": content, "context": {}}
    for number in range(cases):
        about = machine(chance.randrange(MACHINES))
        yield {
            "store": "episodic",
            "source": f"WO-{number}",
            "content": f"{about['equipment_family']}: {sentence(chance, 8)} {sentence(chance, 8)}",
            "context": about if number % 5 else {},
            "date": date(2015, 1, 1) + timedelta(days=chance.randrange(4_000)),
        }


def stock(procedures, cases):
    """Runs inside the site, and returns an agent's key."""
    from django.db import connection

    from audit.people import keys
    from tests.fragments.stores import stock_items
    from tests.plant import Plant

    plant = Plant(workload.WORKSPACE)
    stock_items(plant, items(procedures, cases))
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have
    return keys.create_key(plant.operator, uri=plant.agent.uri).key


def stock_vectors(real=500):
    """Runs inside the site. Embedding every section would take minutes and change no timing, so
    the model makes some vectors in each store, and each of the rest is a blend of two of those."""
    import numpy as np
    from django.db import connection

    from fragments.models import IndexedSection, SectionVector
    from fragments.stores import embeddings, vectors

    embeddings.install()
    model, chance = embeddings.loaded(), random.Random(1)
    for store in ("procedural", "episodic"):
        keys = list(IndexedSection.objects.filter(store=store).values_list("id", flat=True))
        vectors._make(model, workload.WORKSPACE, keys[:real])
        made = [
            np.frombuffer(one.vector, np.int8) for one in SectionVector.objects.filter(store=store)
        ]
        alike = {"workspace_id": workload.WORKSPACE, "store": store, "model": model.about.digest}
        blends = ((chance.choice(made) / 2 + chance.choice(made) / 2).round() for _ in keys[real:])
        SectionVector.objects.bulk_create(
            SectionVector(section_id=key, vector=bytes(blend.astype(np.int8)), **alike)
            for key, blend in zip(keys[real:], blends, strict=True)
        )
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")
    return vectors.status().waiting


def measure(scratch, server=None, procedures=1_000, cases=50_000, rounds=30):
    situations = {
        "a machine": machine,
        "a family": lambda number: {"equipment_family": machine(number)["equipment_family"]},
        "no equipment": lambda number: {},
    }

    def ask(site, situation, numbers):
        chance = random.Random(number := next(numbers))
        task = f"Inspect the {machine(number)['equipment_family']}. {sentence(chance, 3)}"
        context = situation(number) | {"operating_mode": "high_load", "risk_class": "low"}
        body = {"task": task, "context": context, "max_chars": MAX_CHARS}
        reply = site.http.post(f"{workload.BASE}/agent-context", body, site.key)
        assert reply["procedural"]
        assert reply["episodic"]
        assert len(json.dumps(reply)) <= MAX_CHARS

    with ExitStack() as servers:
        sites = [_site(scratch, server, procedures // part, cases // part) for part in (1, 10)]
        for site in sites:
            servers.enter_context(site.started())
        for name, situation in situations.items():
            calls = [partial(ask, site, situation, cycle(range(MACHINES))) for site in sites]
            said = f"Task context naming {name}, {cases:,} cases against a tenth"
            yield ratio(said, *interleaved(calls, rounds, 2), most=2)
        before, numbers = sites[0].bytes_stored(), cycle(range(MACHINES))
        for _ in range(calls := 10 * rounds):
            ask(sites[0], situations["no equipment"], numbers)
        size = (sites[0].bytes_stored() - before) / calls
        yield Row("Stored for each task context", f"over {calls}", size / 1_000, " KB", most=4)
        with_model = _site(scratch / "with-a-model", server, procedures, cases)
        assert with_model.inside("task_context.stock_vectors") == 0
        servers.enter_context(with_model.started())
        for name, situation in situations.items():
            both = (with_model, sites[0])
            calls = [partial(ask, site, situation, cycle(range(MACHINES))) for site in both]
            said = f"Task context naming {name}, with a sentence model against without"
            yield ratio(said, *interleaved(calls, rounds, 2), most=2)
        without = f"{sites[0].megabytes():.0f} MB without"
        yield Row("Memory with a sentence model", without, with_model.megabytes(), " MB", most=500)


def _site(scratch, server, procedures, cases):
    say(f"building {procedures:,} procedures and {cases:,} cases")
    home, url = scratch / f"stores-{cases}", server.create_database() if server else ""
    migrated.migrate(home, url)
    site = BenchSite(home, database_url=url)
    site.key = site.inside("task_context.stock", procedures, cases)
    return site


if __name__ == "__main__":
    for vendor in sys.argv[1:] or ("sqlite", "postgresql"):
        with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
            cluster = postgres.cluster(fsync=True, shared_buffers="1GB")
            server = stack.enter_context(cluster) if vendor == "postgresql" else None
            print(f"\n## {vendor}\n", Row.HEADING, *measure(Path(folder), server), sep="\n")
