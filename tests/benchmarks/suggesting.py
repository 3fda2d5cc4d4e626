"""Times `suggest_context` and an unrecognised id against a large register."""

import random
from itertools import count

from tests import migrated
from tests.benchmarks.sites import BenchSite, say
from tests.benchmarks.timing import Row, Times, figure

KINDS = {
    "P": "centrifugal_pump",
    "FAN": "axial_fan",
    "CV": "conveyor",
    "M": "motor",
    "V": "valve",
    "HX": "heat_exchanger",
    "TK": "tank",
    "C": "compressor",
}
DUTIES = ("Boiler feed", "Cooling water", "Lube oil", "Dryer exhaust", "Effluent", "Caustic dosing")
PLACES = ("north", "south", "mezzanine", "basement", "roof")
SENTENCES = (
    "pump {n} sounds rough",
    "fan {n} is stalling its blades at high load, oil temp is eighty five degrees celsius",
    "the cooling water pump on the mezzanine of line 7 is leaking",
    "P-{n} and conveyor {n} are not leaking, but the boiler feed valve 3 by the north tank is",
)


def rows(scratch, assets, postgres=None, calls=100):
    say(f"registering {assets:,} assets")
    url = postgres.create_database() if postgres else ""
    migrated.migrate(scratch / "register", url)
    site = BenchSite(scratch / "register", 0, url)
    found = site.inside("suggesting.measure", assets, calls)
    slowest = max(map(Times, found["sentences"]), key=lambda times: times.median)
    size = f"{assets:,} assets"
    said = f"{slowest}; {figure(found['processor'])} ms of CPU for an average sentence"
    yield Row(
        f"suggest_context, the slowest sentence, {size}", said, slowest.median, " ms", most=100
    )
    after = Times(found["after_a_change"])
    yield Row("The first call after a change to the register", str(after), after.median, " ms")
    unknown, known = Times(found["unknown"]), Times(found["known"])
    yield Row(
        "A retrieval with an id never seen before, against a known one",
        f"{unknown} against {known}",
        unknown.median / known.median,
    )


def measure(assets, calls):
    import time

    from django.db import connection

    from fragments import terms
    from fragments.lookup.suggestions import suggest_context
    from tests.fragments import works
    from tests.plant import Plant

    plant, chance, each = Plant(), random.Random(1), assets // len(KINDS)
    terms.save_terms(plant.quality, terms=works.TERMS)
    for conditions in works.CONDITIONS:
        plant.in_use(context=conditions)
    register = [
        (
            f"{prefix}-{n}",
            family,
            f"line_{n % 40}",
            f"{chance.choice(DUTIES)} {family.split('_')[-1]} {n % 9}, {chance.choice(PLACES)}",
        )
        for n in range(1, each + 1)
        for prefix, family in KINDS.items()
    ]
    for at in range(0, len(register), 500):
        works.register(plant, register[at : at + 500])
    connection.cursor().execute("ANALYZE" if connection.vendor == "postgresql" else "SELECT 1")

    def suggest(sentence):
        number = chance.randrange(10, each)
        said = suggest_context(plant.agent, text=sentence.format(n=number))
        if sentence == SENTENCES[0]:
            assert said.context["equipment_id"] == f"P-{number}", said

    def timed(call, times):
        taken = Times()
        for _ in range(times):
            taken.take(call)
        return taken

    def ask(spelling):
        number = next(numbers)
        answer = plant.ask({"equipment_id": spelling.format(number), "risk_class": "low"})
        assert [one.nearest[0] for one in answer.unrecognised] == [f"P-{number}"] * (
            " " in spelling
        )

    suggest(SENTENCES[0])
    began, numbers = time.process_time(), count(10)
    found = {"sentences": [timed(lambda one=one: suggest(one), calls) for one in SENTENCES]}
    found["processor"] = 1_000 * (time.process_time() - began) / calls / len(SENTENCES)
    found["known"] = timed(lambda: ask("P-{}"), calls)
    found["unknown"] = timed(lambda: ask("pump {}"), calls)
    found["after_a_change"] = []
    for n in range(5):
        works.register(plant, [(f"NEW-{n}", "tank", "", "")])
        found["after_a_change"] += timed(lambda: suggest(SENTENCES[0]), 1)
    return found
