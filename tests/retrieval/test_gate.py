import pytest
from django.utils import timezone

from audit.refusals import InvalidInput, NotAllowed
from fragments import library
from fragments.conditions.matching import Conditions, Situation
from fragments.states import Layer, State
from retrieval import broker, gate
from tests.plant import AT_THE_PUMP, PUMP

RINSE = {"line": "3", "exclusion_conditions": [{"product_family": "peanut"}]}
ON_THE_LINE = {"line": "3", "risk_class": "low"}


@pytest.mark.parametrize("product", ["Peanut", "peanut ", ["almond", "PEANUT"], None, " "])
def test_an_exclusion_holds_however_it_is_spelt_and_when_it_cannot_be_ruled_out(plant, product):
    ref = plant.in_use("Shorten the rinse.", RINSE)
    assert plant.served(ON_THE_LINE, product_family="almond") == [ref]
    result = plant.ask(ON_THE_LINE, product_family=product)
    assert (result.guidance, result.withheld[0].reason) == ([], "exclusion_condition_applies")
    assert result.missing_context == (["product_family"] if product in (None, " ") else [])


@pytest.mark.parametrize(
    ("excluded", "given"),
    [
        (5, "5.0"),
        (5, "+05"),
        ("Line-3", "line -3"),
        ("peanut", "peanut\ufe0f"),
        ("peanut", "pea\x7fnut"),
        ("peanut", "\x01"),
        ("peanut", "\u3164"),
        ("peanut", ["oat", None]),
    ],
)
def test_no_odd_spelling_rules_an_exclusion_out(plant, excluded, given):
    plant.in_use(context={"line": "3", "exclusion_conditions": [{"mix": excluded}]})
    assert plant.served(ON_THE_LINE, environmental_conditions={"mix": "-5"})
    assert not plant.served(ON_THE_LINE, environmental_conditions={"mix": given})


def test_an_exclusion_with_a_misspelt_key_is_refused_at_capture(plant):
    with pytest.raises(InvalidInput, match="product_family"):
        plant.observe(context={"line": "3", "exclusion_conditions": [{"product_famly": "peanut"}]})


def test_an_exclusion_on_a_key_nobody_sends_is_never_ruled_out(plant):
    plant.in_use(context={"line": "3", "exclusion_conditions": [{"product": "peanut"}]})
    assert plant.served(ON_THE_LINE, product_family="peanut") == []


@pytest.mark.parametrize("risk", ["High", " CRITICAL "])
def test_high_risk_goes_to_a_person_however_it_is_spelt(plant, risk):
    plant.in_use()
    result = plant.ask(risk_class=risk)
    assert (result.guidance, result.withheld[0].a_person_decides) == ([], True)
    assert result.escalation_task_id in result.required_human_actions[0]


@pytest.mark.parametrize("risk", ["severe", None, "", ["low"]])
def test_an_unknown_or_missing_risk_is_refused(plant, risk):
    with pytest.raises(InvalidInput, match="risk_class"):
        plant.ask(risk_class=risk)


def test_only_an_agent_asks_the_gate(plant):
    for actor in (plant.quality, plant.auditor, plant.admin, plant.relay):
        with pytest.raises(NotAllowed):
            broker.retrieve_guidance(actor, context=AT_THE_PUMP)


def test_the_role_argument_narrows_and_never_fills_in_the_context(plant):
    ref = plant.in_use(context={**PUMP, "role": "operator"})
    situation = {**AT_THE_PUMP, "role": "operator"}
    assert plant.ask(situation, role="Operator").guidance
    assert plant.ask(situation, role="fitter").withheld[0].reason == "role_not_authorised"
    unsaid = plant.ask(role="operator")
    assert (unsaid.withheld[0].fragment_id, unsaid.escalation_task_id) == (ref, None)


def test_an_exclusion_of_a_role_holds_for_the_role_argument_too(plant):
    plant.in_use(context={**PUMP, "exclusion_conditions": [{"role": "trainee"}]})
    assert plant.ask({**AT_THE_PUMP, "role": "operator"}, role="trainee").guidance == []


@pytest.mark.parametrize(
    ("argument", "in_context", "overridable"),
    [
        ("contractor", None, False),
        ("contractor", "operator", False),
        ("operator", "contractor", False),
        (None, "contractor", False),
        ("operator", None, True),
        (None, None, True),
    ],
)
def test_no_lead_overrides_an_exclusion_that_either_role_matches(argument, in_context, overridable):
    conditions = Conditions.of({**PUMP, "exclusion_conditions": [{"role": "Contractor"}]})
    fragment = gate.Candidate(State.ADVISORY, Layer.ADVISORY, conditions, None, consented=True)
    situation = Situation.of(AT_THE_PUMP | ({"role": in_context} if in_context else {}))
    question = gate.Question(situation, argument, timezone.now())
    assert gate.exclusions_are_ruled_out(fragment, question).overridable is overridable


def test_controlled_needs_one_exact_value(plant):
    advisory, controlled = plant.in_use(), plant.in_use(outcome="promoted_to_controlled")
    modes = {"operating_mode": ["high_load", "idle"]}
    assert plant.served(**modes) == [advisory]
    assert plant.reasons(**modes) == {controlled: "controlled_layer_requires_exact_match"}


def test_validity_dates_are_read_from_the_clock(plant, later):
    from datetime import timedelta

    start, end = (timezone.now() + timedelta(days) for days in (1, 3))
    ref = plant.in_use(context={**PUMP, "valid_from": start, "valid_until": end})
    assert plant.reasons() == {ref: "expired_review_date"}
    later(days=2)
    assert plant.served() == [ref]
    later(days=2)
    assert plant.reasons() == {ref: "expired_review_date"}
    assert library.list_tacit_memory(plant.agent) == []


def test_guidance_comes_controlled_then_specific_then_confident(plant):
    from fragments import evidence

    plain, confident = plant.in_use(), plant.capture()
    evidence.record_evidence(plant.quality, fragment_id=confident, strength="strong")
    plant.promote(confident)
    specific = plant.in_use(context={**PUMP, "line": "3"})
    controlled = plant.in_use(context={"line": "3"}, outcome="promoted_to_controlled")
    assert plant.served(line="3") == [controlled, specific, confident, plain]


def test_evidence_is_counted_and_never_named(plant):
    ref = plant.capture()
    result = plant.ask(risk_class="high")
    assert result.not_yet_authorised == 1
    assert ref not in result.model_dump_json() + str(library.list_tacit_memory(plant.agent))


def test_a_task_context_lists_the_checks_that_need_a_person(plant):
    plant.in_use(use_constraints=["Go slow.", {"text": "Listen.", "needs_human_check": True}])
    result = broker.agent_memory_context(plant.agent, task="inspect", context=AT_THE_PUMP)
    assert result.required_human_actions == ["A person must check, for TF-00001: Listen."]
    assert plant.ask().required_human_actions == []


def test_a_retrieval_is_on_the_chain_with_its_situation_and_answer(plant):
    ref = plant.in_use()
    seq = plant.ask().recorded_at_seq
    entry = plant.entries()[seq]
    assert (entry.sender, entry.facts["context"]) == ("agent:line", AT_THE_PUMP)
    assert entry.facts["served"] == [{"id": ref, "revision": 2}]


def test_a_detail_spells_values_as_they_were_approved(plant):
    never = [{"product_family": "Peanut Butter"}]
    approved = {"line": "3", "equipment_id": ["PUMP-A", "P 7"], "role": "Shift Lead"}
    plant.in_use(context={**approved, "exclusion_conditions": never})
    there = {**ON_THE_LINE, "equipment_id": "pump a", "role": "shift_lead"}

    def detail(role=None, **differing):
        asked = broker.retrieve_guidance(plant.agent, context=there | differing, role=role)
        return asked.withheld[0].detail

    assert detail(role="fitter") == "It is for the role Shift Lead."
    assert "needs equipment PUMP-A or P 7; the situation gives B-1" in detail(equipment_id="B-1")
    assert detail(product_family="peanut-butter").endswith("product family is Peanut Butter.")
