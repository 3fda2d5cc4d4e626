"""Whether it helped: the method on seeded plants, and the verb on stored work orders."""

import random
from datetime import timedelta

import pytest
from django.urls import reverse
from django.utils import timezone

from audit.doors.pages import page_url
from audit.refusals import InvalidInput, NotAllowed
from fragments import assets, memory
from metis_site.report import effect, figures
from metis_site.report.comparison import Comparison, Occasion
from review import contests, reviews
from tests.metis_site.report.plants import KINDS

PUMPS = [f"P-{number}" for number in range(1, 9)]
COVERED = PUMPS[:3]
LEAK = "Mechanical seal leaking"
ACCOUNT = "Vent the pump before starting it, or the seal runs dry and leaks."


def test_seeded_plants_give_few_false_claims_and_most_true_falls_are_found():
    false = {name: sum(kind.claims(40)) for name, kind in KINDS.items()}
    assert sum(false.values()) / len(false) <= 0.07, false
    assert sum(KINDS["bursts"].claims(200)) <= 0.07
    assert KINDS["bursts"].claims(100, ratio=0.4)[0] >= 0.8


def test_a_family_that_improves_by_itself_lends_nothing_to_the_covered_machines():
    occasions = [
        Occasion(f"{family}{number}", family, number < covered, month)
        for family, covered, after in (("pump", 8, 1), ("fan", 1, 4))
        for number in range(10)
        for month in (*range(-18, -6), *range(12))
        for _ in range(4 if month < 0 else after)
    ]
    assert Comparison.of(occasions).ratio == pytest.approx(1)


def days(rate, first, last, seed):
    count = round(rate * (last - first) / 30)
    return random.Random(seed).sample(range(first, last), count)


def load(plant, rows, **more):
    """Each row is a machine, days from today, and words."""
    today = timezone.localdate()
    items = [
        {
            "source": f"WO-{number}",
            "content": text,
            "context": {"equipment_id": machine},
            "date": today + timedelta(offset),
            **more,
        }
        for number, (machine, offset, text) in enumerate(rows)
    ]
    for start in range(0, len(items), 500):
        memory.save_memories(plant.operator, store="episodic", items=items[start : start + 500])


def leaks(after, spell=1, first=-540, text=LEAK):
    """A fault a month, except on the covered pumps in the last six months and from today."""
    return [
        (pump, day, text)
        for pump in PUMPS
        for rate, start, end in ((1, first, -182), (spell, -182, 0), (after, 0, 360))
        for day in days(rate if pump in COVERED else 1, start, max(start, end), f"{pump}{start}")
    ]


@pytest.fixture
def pumps(plant):
    effect._refer_all.cache_clear()
    rows = [{"equipment_id": one, "equipment_family": "pump"} for one in PUMPS]
    assets.save_assets(plant.quality, assets=[*rows, {"equipment_id": "FAN-1"}])
    return plant


def measure(plant, about="seal leaks", machines=COVERED):
    since = timezone.localdate()
    return effect.measure_effect(plant.quality, about=about, machines=machines, since=since)


def guidance(plant, account=ACCOUNT, machines=COVERED):
    return plant.in_use(account, {"equipment_id": machines})


def test_a_fall_is_found_from_the_faults_alone_and_each_day_counts_once(pumps):
    rows = leaks(after=0.25)
    load(pumps, rows + [(pump, day, "Leakage at the seal, again") for pump, day, _ in rows[:20]])
    load(pumps, [("P-1", day, "Oil leak at the gearbox") for day in days(3, 0, 360, 1)])
    load(pumps, [("P-2", day, "Seal leak test") for day in days(3, 0, 360, 1)], work_type="PM")
    load(pumps, [("FAN-1", day, LEAK) for day in days(1, 0, 360, 1)])
    found = measure(pumps)
    assert (found.finding, found.ratio, found.like_machines) == ("fewer", 0.25, PUMPS[3:])
    assert found.interval[0] < 0.25 < found.interval[1] < 1
    assert dict(found.covered) == {"machines": 3, "before": 36, "left_out": 18, "after": 9}
    assert len(found.orders) == len(rows) + 20
    assert sum(one.covered + one.like for one in found.chart) == len(rows)
    assert "not proof of cause" in found.note
    assert measure(pumps, "gland, seal leak").covered == found.covered


def test_a_bad_spell_that_ends_is_no_effect(pumps):
    load(pumps, leaks(after=1, spell=5))
    found = measure(pumps)
    assert (found.finding, found.ratio, found.covered.left_out) == ("cannot_tell", 1, 90)


def test_machines_with_other_guidance_on_the_same_fault_are_not_like_ones(pumps):
    load(pumps, leaks(after=0.25))
    guidance(pumps, "A seal leaks less on clean water.", PUMPS)
    guidance(pumps, "Flush a seal that leaks.", ["P-7"])
    guidance(pumps, "A noisy bearing wants grease.", ["P-8"])
    assert measure(pumps).machines_left_out == ["P-7"]


def test_machines_that_were_scrapped_are_not_counted_as_cured(pumps):
    load(pumps, leaks(after=0))
    assert measure(pumps).finding == "fewer"
    load(pumps, [(pump, day, "Motor tripped") for pump in COVERED for day in days(1, -540, 0, 2)])
    found = measure(pumps)
    assert (found.finding, found.machines_left_out) == ("cannot_tell", COVERED)


@pytest.mark.parametrize(
    ("rows", "machines", "said"),
    [
        ([], COVERED, "too few orders"),
        (leaks(0.25)[::25], COVERED, "too few orders to compare"),
        ([row for row in leaks(0.25) if row[1] < 40], COVERED, "too few orders so far"),
        (leaks(0.25, first=-200), COVERED, "nine months before"),
        (leaks(0.25), PUMPS, "no like machines"),
        (leaks(0.25), ["FAN-1"], "no like machines"),
    ],
    ids=range(6),
)
def test_it_says_why_it_cannot_tell(pumps, rows, machines, said):
    load(pumps, rows)
    found = measure(pumps, machines=machines)
    assert (found.finding, found.ratio) == ("cannot_tell", None)
    assert said in found.note


def test_bad_questions_are_refused(pumps):
    with pytest.raises(InvalidInput, match="P-99"):
        measure(pumps, machines=["P-99"])
    with pytest.raises(InvalidInput, match="no word"):
        measure(pumps, about="the, ?")
    with pytest.raises(InvalidInput, match="either"):
        effect.measure_effect(pumps.quality, fragment_id="TF-00001", about="seal")
    with pytest.raises(NotAllowed):
        effect.measure_effect(pumps.worker, fragment_id="TF-00001")


@pytest.mark.both_databases
def test_a_fragment_is_measured_on_the_fault_that_it_names_from_its_first_approval(pumps, later):
    ref = guidance(pumps)
    load(pumps, leaks(after=0.25) + leaks(after=3, text="Pump bearing noisy"))
    today = timezone.localdate()
    later(days=20)
    reviews.open_review(pumps.quality, fragment_id=ref, reason="Renew it.")
    pumps.promote(ref)
    found = effect.measure_effect(pumps.quality, fragment_id=ref)
    assert (found.finding, found.about, found.machines) == ("fewer", ["seal leaking"], COVERED)
    assert (found.since, found.review_id) == (today, None)
    contests.withdraw(pumps.worker, fragment_id=ref)
    assert effect.measure_effect(pumps.quality, fragment_id=ref).about == []


@pytest.mark.both_databases
@pytest.mark.parametrize("by_the_sweep", [True, False])
def test_more_faults_open_one_review_and_the_guidance_stays_in_use(pumps, metis, by_the_sweep):
    ref = guidance(pumps)
    load(pumps, leaks(after=3))
    metis("sweep") if by_the_sweep else metis("effect", ref)
    (review,) = reviews.list_reviews(pumps.quality)
    assert (review.cause, pumps.fragment(ref).in_use) == ("effect", True)
    length = len(pumps.entries())
    again = metis("effect", ref, "--json")
    assert (again["finding"], again["review_id"]) == ("more", review.review_id)
    assert len(pumps.entries()) == length
    pumps.promote(ref)
    assert "review_id" not in metis("effect", ref, "--json")


def test_the_report_allows_for_testing_many_and_holds_no_words(pumps):
    ref = guidance(pumps)
    guidance(pumps, "A noisy bearing wants grease.", PUMPS[6:])
    guidance(pumps, "Keep the floor dry.", PUMPS[4:5])
    load(pumps, leaks(after=0.25) + leaks(after=1, text="Bearing noisy"))
    today = timezone.localdate()
    effects = figures.make_report(pumps.quality, first_day=today, last_day=today).effects
    assert (effects.tested, effects.untested) == (2, 1)
    alone = effect.measure_effect(pumps.quality, fragment_id=ref)
    assert effects.fragments[0].ratio == alone.ratio
    assert effects.fragments[0].interval[1] > alone.interval[1]
    assert "seal" not in effects.model_dump_json()


def test_the_fragment_its_review_and_the_report_show_it(pumps, as_):
    ref = guidance(pumps)
    load(pumps, leaks(after=0.25, text=f"{LEAK} <b>"))
    reviews.open_review(pumps.quality, fragment_id=ref, reason="Renew it.")
    fragment, browser = pumps.fragment(ref), as_(pumps.quality)
    for row in (fragment, reviews.find_open(fragment)):
        html = browser.get(page_url(row)).text
        assert all(said in html for said in ("Fewer faults", "36 before and 9 after", "&lt;b&gt;"))
    html = browser.get(reverse("admin:report")).text
    assert ("Fewer faults" in html, "leaking" in html) == (True, False)


def test_the_demo_tells_a_true_fall_from_a_spell_that_ended(metis):
    (played,) = metis("demo", "did-it-help", "--json")["scenarios"]
    said = {step["step"]: step["text"] for step in played["steps"]}
    assert ("fewer faults" in said["Seal leak"], "cannot tell" in said["Bearing noise"]) == (1, 1)
