import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from metis_site.insight import counting
from metis_site.insight.models import Tally
from metis_site.ops.sweep import sweep_once
from metis_site.report import today
from retrieval import deciding
from tests.plant import PUMP

KILN = {"equipment_family": "kiln", "risk_class": "low"}


def gaps(plant):
    return [(gap.situation, gap.count) for gap in today.of_workspace("wsp_test")["gaps"]]


def test_the_figures_say_what_happened(plant, later, monkeypatch):
    monkeypatch.setattr(counting, "BATCH", 7)
    used, unused = plant.capture(), plant.in_use("Sieve it.", {"line": "9"}, category="K5")
    plant.capture("Waiting.", category="K5")
    later(days=2)
    plant.promote(used, category="K7")
    plant.ask(), plant.ask(), plant.ask(KILN)
    task = plant.ask(operating_mode="idle").escalation_task_id
    later(minutes=10)
    deciding.decide(plant.lead, task_id=task, outcome="does_not_apply", rationale="No.")
    sweep_once()

    shown = today.of_workspace("wsp_test")
    assert {
        bar.label: [part.count for part in bar.parts] for bar in shown["domains"].bars if bar.total
    } == {
        "Material and equipment": [0, 1, 1],
        "Perceptual and aesthetic": [0, 1, 0],
    }
    assert shown["time_to_review"] == "24.0 h"
    assert [f.ref for f in shown["unused"]] == [unused]
    assert [(f.ref, count) for f, count in shown["escalating"]] == [(used, 1)]


def test_a_fragment_is_listed_as_unused_from_its_promotion_until_it_is_served(plant, monkeypatch):
    def unused():
        return [fragment.ref for fragment in today.of_workspace("wsp_test")["unused"]]

    monkeypatch.setattr(counting, "UNSERVED_KEPT", 1)
    assert unused() == []
    pump, kiln = plant.in_use(), plant.in_use("Fire it slowly.", {"equipment_family": "kiln"})
    assert unused() == [pump]
    plant.ask()
    assert unused() == [kiln]
    plant.ask(KILN)
    assert unused() == []


def test_a_gap_groups_like_situations_names_no_shift_and_closes_once_something_is_known(plant):
    plant.in_use()
    for lot in ("1", "2", "3"):
        plant.ask(KILN, material_lot=lot, shift_pattern="night", role="operator")
        gaps(plant)
    (
        plant.ask(KILN, equipment_family="KILN "),
        plant.ask(KILN, line="2"),
        plant.ask(risk_class="high"),
    )
    kiln = {"equipment_family": "kiln"}
    expected = [(kiln, 4), ({**kiln, "line": "2"}, 1)]
    assert gaps(plant) == expected
    Tally.objects.all().delete()
    assert gaps(plant) == expected

    plant.in_use("Fire it slowly.", kiln)
    plant.ask(KILN)
    assert gaps(plant) == expected[1:]


def test_a_gap_that_nobody_meets_for_months_is_hidden_and_then_counts_from_one(plant, later):
    plant.ask(KILN), plant.ask(KILN)
    later(days=91)
    assert gaps(plant) == []
    plant.ask(KILN)
    assert gaps(plant) == [({"equipment_family": "kiln"}, 1)]
    assert sum(day["gaps_opened"] for day in counting.by_day("wsp_test").values()) == 1


@pytest.mark.slow
def test_the_report_and_review_pages_make_the_same_queries_however_much_there_is(plant, as_):
    client = as_(plant.quality)

    def grow(worker, times):
        for n in range(times):
            ref = plant.in_use(f"Ease off when the pump sounds dull, {n}.", worker=worker)
            plant.in_use("Unused.", {"site": worker}, worker=f"{worker}{n}")
            plant.report(ref, "helped"), plant.ask(KILN, line=f"{worker}{n}")
            plant.ask(operating_mode=f"{worker}{n}")

    def queries(url):
        with CaptureQueriesContext(connection) as made:
            assert client.get(url).status_code == 200
        return len(made)

    counts = []
    for worker, times in (("human:a", 1), ("human:b", 4)):
        grow(worker, times)
        review = plant.fragment(plant.capture(context=PUMP, worker=worker)).reviews.get()
        pages = ("/admin/metis_site/report/", f"/admin/review/review/{review.pk}/change/")
        counts.append([queries(page) for page in pages])
        Tally.objects.all().delete()
    assert counts[0] == counts[1]
