"""Conditions that the gate would misread are refused if new, and withheld if stored."""

from contextlib import nullcontext

import pytest

from audit.doors.pages import page_url
from audit.refusals import InvalidInput
from fragments import assets, terms
from fragments.conditions import soundness, units, validation
from fragments.conditions.sentences import sentences
from fragments.conditions.validation import clean_conditions, clean_situation
from retrieval import gate
from review import expiry, reviews
from review.models import Review
from tests.console.browsing import FormValues, submit
from tests.plant import PASSWORD, PUMP

READINGS = "environmental_conditions"


def never(**exclusion):
    return {**PUMP, "exclusion_conditions": [exclusion]}


@pytest.mark.parametrize(
    "text",
    ["> 90 °C", ">=90", "≤ -5", "＜3", "T > 90", "above 90", "over_90", "at least 60 bar", "max. 5",
     "hotter than 90", "90 °C or more", "90+", "60 to 80", "60-80 °C", "60°C – 80°C", "60..80",
     "between 60 and 80", "5 ± 1 bar", "!= 0"],
)  # fmt: skip
def test_a_limit_typed_as_text_is_refused_with_how_to_write_it(text):
    for conditions in ({READINGS: {"heat": text}}, never(heat=["cold", text])):
        with pytest.raises(ValueError, match=r'compared as text; give a range such as \{"above"'):
            clean_conditions(conditions)


def test_text_that_is_no_limit_is_kept():
    texts = ["5 bar", "-5", "10-20", "2024-05-01", "P-101", "overload", "A->B", "18-8 steel"]
    kept = clean_conditions({"shift_pattern": "6 to 14", READINGS: {"size": texts}})
    assert sentences(kept)[-1] == "10-20 is compared as text, not as a range."
    with pytest.raises(ValueError, match="list the values"):
        clean_conditions({"material_lot": ">= 2000"})


def test_two_ranges_that_take_every_number_are_refused():
    for upper in ({"max": 80}, {"below": 60}, {"max": 176, "unit": "degF"}):
        with pytest.raises(ValueError, match="every number; give one range"):
            clean_conditions({READINGS: {"heat": [upper, {"min": 60, "unit": "degC"}]}})
    assert clean_conditions(never(heat=[{"below": 60}, {"above": 80}]))


@pytest.mark.parametrize(
    ("label", "field"),
    [("Shift", "shift_pattern"), ("equipment", "equipment_id"), ("TRIGGER", "trigger_context")],
)
def test_a_fields_label_is_not_the_name_of_a_reading(label, field):
    for clean, context in (
        (clean_conditions, {READINGS: {label: "x"}}),
        (clean_conditions, never(**{label: "x"})),
        (clean_situation, {"risk_class": "low", READINGS: {label: "x"}}),
    ):
        with pytest.raises(ValueError, match=f"did you mean the field {field}"):
            clean(context)


@pytest.mark.parametrize(
    "stored",
    [
        never(heat="> 90 °C"),
        never(shift="night"),
        never(delay={"min": 1, "unit": "mS"}),
        {**PUMP, READINGS: {"heat": [{"min": 60}, {"max": 80}]}},
        {**PUMP, READINGS: {"heat": [{"min": 60, "max": 80}, {"max": 65}]}},
    ],
)
def test_a_stored_unsound_fragment_is_withheld_until_reviewers_mend_it(plant, monkeypatch, stored):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(soundness, "faults", lambda tests: [])
        earlier_release.setattr(validation, "misspelt_field", lambda key: None)
        earlier_release.setattr(units, "find_unit", lambda text: units.SPELLINGS["ms"])
        ref, sound = plant.in_use(context=stored), plant.in_use()
    readings = {READINGS: {"heat": 70, "delay": 0}}

    result = plant.ask(**readings)
    assert [one.fragment_id for one in result.guidance] == [sound]
    assert (result.withheld[0].reason, result.escalation_task_id) == (
        "conditions_need_review",
        None,
    )
    candidate = gate.Candidate("advisory", "advisory", gate.Conditions.of(stored), None, True)
    assert not gate.conditions_match(candidate, None).overridable

    expiry.catch_up(plant.workspace)
    length = len(plant.entries())
    expiry.catch_up(plant.workspace)
    (review,) = Review.objects.filter(closed_at=None)
    assert (review.fragment.ref, review.cause, len(plant.entries())) == (ref, "unsound", length)
    assert result.withheld[0].detail.removeprefix("Its conditions ") in review.reason

    with pytest.raises(InvalidInput, match=f"conditions of {ref} have"):
        plant.vote(plant.quality, ref)
    plant.promote(ref, conditions=never(heat={"above": 90}))
    expiry.catch_up(plant.workspace)
    assert (ref in plant.served(**readings), reviews.list_reviews(plant.quality)) == (True, [])


def test_the_sweep_reads_the_conditions_of_each_revision_once(plant, monkeypatch):
    plant.in_use()
    expiry.catch_up(plant.workspace)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(soundness, "faults", lambda tests: [])
        ref = plant.in_use(context=never(heat="> 90"))
    expiry.catch_up(plant.workspace)
    assert Review.objects.get(closed_at=None).fragment.ref == ref

    read = []
    monkeypatch.setattr(soundness, "faults", read.append)
    expiry.catch_up(plant.workspace)
    assert read == []


def test_a_review_that_is_open_already_is_told_why_once(plant, monkeypatch):
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(soundness, "faults", lambda tests: [])
        ref = plant.in_use(context=never(heat="> 90"))
    reviews.open_review(plant.quality, fragment_id=ref, reason="Yearly look.")
    for _ in range(2):
        expiry.catch_up(plant.workspace)
    assert reviews.find_open(plant.fragment(ref)).reason.count("compared as text") == 1


@pytest.mark.parametrize(
    ("tests", "read"),
    [
        (["min", "max"], "Only when heat is at least 60 and at most 80 °C."),
        (["below", "above"], "Only when heat is below 60 °C or above 80 °C."),
    ],
)
def test_two_rows_for_one_reading_are_shown_as_read_before_signing(plant, as_, tests, read):
    review = reviews.find_open(plant.fragment(plant.capture()))
    client = as_(plant.quality)
    rows = {"kind": ["only"] * 2, "field": ["reading"] * 2, "reading": ["heat"] * 2, "test": tests}
    rows |= {"value": ["60", "80"], "end": ["max"] * 2, "limit": [""] * 2, "unit": ["°C"] * 2}
    typed = {f"conditions__{column}": cells for column, cells in rows.items()}
    vote = {"verdict": "on_terms", "summary": "Seen.", "password": PASSWORD}

    shown = submit(client, page_url(review), **typed, **vote)
    assert (read in shown.text, review.votes.count()) == (True, 0)
    submit(client, page_url(review), FormValues(shown.text).values, **vote)
    assert sentences(review.votes.get().revision.conditions) == [read]


@pytest.mark.parametrize(
    "other", [{"max": 65}, {"above": 70}, {"min": 65, "max": 90}, {"max": 149, "unit": "degF"}]
)
def test_ranges_that_overlap_are_refused(other):
    band = {"min": 60, "max": 80, "unit": "degC"}
    for conditions in ({READINGS: {"heat": [band, other]}}, never(heat=[other, band])):
        with pytest.raises(ValueError, match="that overlap"):
            clean_conditions(conditions)
    assert clean_conditions({READINGS: {"heat": [band, {"min": 80, "max": 90}, {"below": 50}]}})


@pytest.mark.parametrize(
    ("exclusions", "can_hold"),
    [
        ([{"equipment_family": ["Boiler", "kiln"]}], False),
        ([{"line": "1"}, {"line": "2", "equipment_family": "boiler"}], False),
        ([{"heat": {"above": 50}}], False),
        ([{"heat": {"above": 60}}], True),
        ([{"line": "1"}], True),
        ([{"equipment_family": "boiler", "site": "b"}], True),
    ],
)
def test_conditions_that_exclude_themselves_are_refused(plant, exclusions, can_hold):
    only = {"equipment_family": "boiler", "line": ["1", "2"], READINGS: {"heat": {"min": 60}}}
    with nullcontext() if can_hold else pytest.raises(InvalidInput, match="can never hold"):
        assert plant.in_use(context=only | {"exclusion_conditions": exclusions})


def test_an_approval_is_refused_if_the_vocabulary_or_the_register_leaves_it_nowhere(plant):
    terms.save_terms(plant.quality, terms=[{"term": "centrifugal_pump", "parents": ["mover"]}])
    assets.save_assets(plant.quality, assets=[{"equipment_id": "K-1", "equipment_family": "kiln"}])
    ref = plant.capture()
    for conditions in (never(equipment_family="mover"), {**PUMP, "equipment_id": "K-1"}):
        with pytest.raises(InvalidInput, match="can never hold"):
            plant.vote(plant.quality, ref, conditions=conditions)
