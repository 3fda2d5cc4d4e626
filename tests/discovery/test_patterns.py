"""Patterns in a workspace: what is kept of a log, and whether guidance covers them."""

import pytest

from audit.refusals import NotAllowed, NotFound
from fragments.discovery import patterns
from metis_site.insight import logs
from review import contests
from tests.discovery.scene import JOBS, LATHE, WORN, pattern
from tests.plant import tables_holding


def discover(actor, **more):
    return logs.discover(
        actor,
        name="zzlog.csv",
        data=JOBS.read_bytes(),
        action="Eased off=yes",
        include=["Material"],
        **more,
    )


def torque(**bounds):
    return {"environmental_conditions": {"torque": bounds}}


@pytest.mark.both_databases
def test_only_counts_and_conditions_are_kept_of_a_log_and_finding_them_again_adds_none(plant, home):
    found = discover(plant.sensor)
    first = found.patterns[0]
    assert (first.conditions, first.place) == (WORN, LATHE)
    assert first.sentence == (
        "Eased off in 69% of 113 rows with torque above 50 Nm and tool wear above 150 min, "
        "against 11% overall."
    )
    assert discover(plant.quality).patterns == found.patterns
    assert len(patterns.list_patterns(plant.auditor)) == 2
    for secret in ("B-03", "Badge", "zzlog"):
        assert tables_holding(secret) == set()
        assert secret not in found.model_dump_json()
    assert "torque" not in plant.chain_text()
    assert [
        path for path in home.rglob("*") if path.is_file() and b"B-03" in path.read_bytes()
    ] == []


def test_a_wrong_role_or_procedure_is_refused(plant):
    with pytest.raises(NotAllowed):
        discover(plant.admin)
    with pytest.raises(NotFound, match="procedure names 'SOP-9', which is not loaded"):
        discover(plant.quality, procedure="SOP-9")


@pytest.mark.both_databases
@pytest.mark.slow
def test_a_pattern_says_which_guidance_covers_all_or_part_of_it(plant):
    wide = torque(above=40, unit="Nm")
    cases = [
        (LATHE | WORN, "all"),
        (torque(min=0.05, unit="kNm"), "all"),
        (torque(above=40), "all"),
        (wide | {"exclusion_conditions": [{"tool_wear": {"below": 20, "unit": "min"}}]}, "all"),
        (torque(above=60, unit="Nm"), "part"),
        (wide | {"operating_mode": "roughing"}, "part"),
        (wide | {"exclusion_conditions": [{"tool_wear": {"above": 4, "unit": "h"}}]}, "part"),
        (wide | {"exclusion_conditions": [{"tool_wear": {"above": 1, "unit": "h"}}]}, "none"),
        (torque(max=50, unit="Nm"), "none"),
        (wide | {"equipment_family": "press"}, "none"),
        (LATHE, "none"),
    ]
    ref, found = pattern(plant), []
    for number, (conditions, _) in enumerate(cases):
        worker = plant.add(f"human:w{number}", "worker")
        fragment = plant.capture(context=conditions, worker=worker.uri)
        assert not patterns.show_pattern(plant.quality, pattern_id=ref).covered
        plant.promote(fragment)
        shown = patterns.show_pattern(plant.sensor, pattern_id=ref)
        found.append("all" if shown.covered else "part" if shown.partly_covered_by else "none")
        contests.withdraw(worker, fragment_id=fragment)
    assert found == [expected for _, expected in cases]


def test_an_erased_pattern_leaves_no_words(plant):
    ref = pattern(plant, {"role": "zzword"}, "zzword", {"site": "zzword"}, "zzword")
    patterns.erase_pattern(plant.quality, pattern_id=ref)
    assert (tables_holding("zzword"), patterns.list_patterns(plant.quality)) == (set(), [])
