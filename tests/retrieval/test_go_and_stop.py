"""A lead says whether the work may go on, apart from whether a fragment applies."""

from dataclasses import replace

import pytest

from audit.people.policy import set_policy
from audit.refusals import Conflict, InvalidInput, NotAllowed
from retrieval import broker, deciding, escalations, rulings, trial
from review import holds
from review.erasure import erase_fragment
from tests.plant import AT_THE_PUMP, tables_holding

KILN = {"equipment_id": "K-1", "equipment_family": "kiln", "trigger_context": "smoke"}
RISKY = {**AT_THE_PUMP, "risk_class": "high"}
INTENT = "Open the hatch for Jo."


def kiln(shell=None, **changes):
    readings = {"environmental_conditions": {"shell": shell}} if shell else {}
    return {**KILN, "risk_class": "high", **readings, **changes}


def ask(agent, context, **more):
    return broker.retrieve_guidance(agent, context=context, **more)


def next_step(plant, task_id="ESC-00001"):
    return escalations.check_escalation(plant.agent, task_id=task_id).next_step


def test_drifting_readings_share_one_escalation_and_proceed_covers_their_span(plant):
    asked = {plant.ask(kiln(f"{n} °C")).escalation_task_id for n in ("300.1", "300.4", "299.9")}
    assert asked == {"ESC-00001"}
    (span,) = escalations.show_escalation(plant.lead, task_id="ESC-00001").spans
    assert (span.readings, span.requests) == ({"shell": "299.9 to 300.4 °C"}, 3)

    assert plant.decide("ESC-00001", action="proceed").decision.action == "proceed"
    answer = plant.ask(kiln("300.25 °C"))
    assert (answer.required_human_actions, answer.escalation_task_id) == ([], None)
    assert "I looked." in answer.note
    assert next_step(plant).startswith("You may go on")
    for other in (
        kiln("300.5 °C"),
        kiln("300.2 °F"),
        kiln(),
        kiln("300.2 °C", equipment_id="K-2"),
        kiln("300.2 °C", shift_pattern="night"),
        kiln("300.2 °C", risk_class="critical"),
    ):
        assert plant.ask(other).escalation_task_id, other
    assert ask(plant.local, kiln("300.2 °C")).escalation_task_id


def test_proceed_releases_no_guidance_and_leaves_other_agents_to_a_person(plant):
    plant.in_use()
    plant.decide(plant.ask(RISKY), "does_not_apply", action="proceed")
    answer = plant.ask(RISKY)
    assert (answer.guidance, answer.required_human_actions) == ([], [])
    assert ask(plant.local, RISKY).escalation_task_id == "ESC-00002"


def test_a_decision_must_say_something(plant):
    plant.in_use()
    with pytest.raises(InvalidInput, match="outcome is missing"):
        plant.decide(plant.ask(RISKY), action="proceed")
    with pytest.raises(InvalidInput, match="action is missing"):
        plant.decide(plant.ask(kiln()))


@pytest.mark.both_databases
def test_a_decided_stop_binds_every_agent_on_the_whole_machine_until_it_is_lifted(plant, later):
    plant.decide(plant.ask(kiln(shift_pattern="day")), action="stop", rationale="Let it cool.")
    stop = ["Stop: human:lead has stopped work where equipment is K-1 (STOP-00001): Let it cool."]
    later(days=400)
    for changes in (
        {},
        {"risk_class": "low"},
        {"risk_class": "critical"},
        {"equipment_id": "k 1", "equipment_family": "oven"},
        {"trigger_context": None},
        {"trigger_context": "noise"},
    ):
        answer = ask(plant.local, kiln(**changes))
        assert (answer.required_human_actions, answer.escalation_task_id) == (stop, None), changes
    assert plant.brief(kiln(risk_class="low")).required_human_actions == stop
    assert next_step(plant) == f"Do not go on. {stop[0]}"
    assert plant.ask(kiln(equipment_id=None)).verdict == "stop"
    for changes in ({"equipment_id": "K-2"}, {"equipment_id": None, "equipment_family": "press"}):
        assert plant.ask(kiln(risk_class="low", **changes)).verdict == "go"


def test_checking_an_escalation_gives_the_verdict_and_the_action_as_of_now(plant):
    def now():
        status = escalations.check_escalation(plant.agent, task_id="ESC-00001")
        assert next(iter(status.as_json())) == "verdict"
        return status.verdict, status.decision and status.decision.action

    plant.ask(kiln())
    assert now() == ("wait", None)
    plant.decide("ESC-00001", action="proceed")
    assert now() == ("go", "proceed")
    plant.decide(ask(plant.local, kiln()), action="stop")
    assert now() == ("stop", "stop")
    plant.lift("STOP-00001")
    assert now() == ("wait", None)


def test_a_decided_stop_is_listed_and_lifted_with_the_rulings_and_revives_no_release(plant):
    plant.in_use()
    plant.decide(plant.ask(RISKY), "applies", action="stop")
    assert plant.served(RISKY) == []
    (listed,) = rulings.list_rulings(plant.quality)
    assert (listed.ruling_id, listed.says, listed.holds_until) == ("STOP-00001", "stop", None)
    with pytest.raises(NotAllowed):
        rulings.lift_ruling(plant.quality, ruling_id=listed.ruling_id)
    rulings.lift_ruling(plant.lead, ruling_id=listed.ruling_id)
    assert plant.ask().verdict == "go"
    assert plant.ask(RISKY).escalation_task_id == "ESC-00002"


@pytest.mark.parametrize(
    "said", [{}, {"through": 1}, {"outcome": "applies", "fragments": ["TF-00009"]}]
)
def test_a_stop_wins_over_a_go_that_came_a_moment_before(plant, said):
    plant.in_use()
    task = plant.ask(RISKY).escalation_task_id
    plant.decide(task, "applies", action="proceed")
    status = plant.decide(task, action="stop", **said)
    assert (status.verdict, status.decision.action) == ("stop", "stop")
    assert "decided already" in status.note
    assert plant.ask(RISKY).verdict == "stop"
    plant.lift("STOP-00001")
    assert (plant.ask(RISKY).verdict, plant.served(RISKY)) == ("wait", [])


@pytest.mark.both_databases
@pytest.mark.parametrize(("action", "verdict"), [(None, "wait"), ("proceed", "go")])
def test_a_no_holds_at_every_lower_class(plant, later, action, verdict):
    ref = plant.in_use()
    plant.decide(
        plant.ask(equipment_id="A", risk_class="critical"), "does_not_apply", action=action
    )
    for lower in ("moderate", "low"):
        answer = plant.ask(equipment_id="A", risk_class=lower, shift_pattern="night")
        assert (answer.verdict, answer.guidance) == (verdict, [])
        assert (answer.withheld[0].reason, answer.withheld[0].detail) == (
            "ruled_out_by_a_person",
            "human:lead decided (ESC-00001): I looked.",
        )
    assert plant.served() == []
    assert plant.served(equipment_id="B") == [ref]
    later(hours=8)
    assert plant.served(equipment_id="A") == [ref]


def test_a_no_for_what_differed_leaves_the_fragment_served_where_it_fits(plant):
    ref = plant.in_use()
    plant.decide(plant.ask(RISKY, operating_mode="idle"), "does_not_apply")
    assert plant.ask(operating_mode="idle").verdict == "wait"
    assert (plant.ask().verdict, plant.served()) == ("go", [ref])


@pytest.mark.parametrize("ending", ["the lead", "harm"])
def test_an_applies_can_end_early(plant, ending):
    ref = plant.in_use()
    for lot in "AB":
        plant.decide(plant.ask(RISKY, material_lot=lot), "applies")
    if ending == "harm":
        plant.report(ref, "harmed", **RISKY, material_lot="A")
    else:
        rulings.end_decision(plant.lead, task_id="ESC-00001")
    assert plant.served(RISKY, material_lot="A") == []
    assert plant.served(RISKY, material_lot="B") == ([] if ending == "harm" else [ref])
    assert next_step(plant).startswith("Do not go on")


@pytest.mark.parametrize("field", ["material_lot", "product_family", "area", "trigger_context"])
def test_a_refusal_at_high_risk_holds_only_for_the_same_work(plant, field):
    ref = plant.in_use()
    plant.decide(plant.ask(RISKY, **{field: "A"}), "applies")
    plant.decide(plant.ask(RISKY, **{field: "B"}), "does_not_apply")
    assert plant.served(RISKY, **{field: "A"}) == [ref]
    refused = plant.ask(RISKY, shift_pattern="night", **{field: "B"})
    assert refused.required_human_actions == ["human:lead decided (ESC-00002): I looked."]
    assert next_step(plant, "ESC-00002").startswith("Do not go on")
    assert plant.ask(RISKY, **{field: "C"}).escalation_task_id == "ESC-00003"


@pytest.mark.both_databases
def test_asking_again_at_a_lower_class_says_to_wait_and_the_lead_sees_it(plant):
    ref = plant.in_use()
    plant.ask(RISKY, equipment_id="A")
    for _ in range(2):
        answer = ask(plant.agent, {**AT_THE_PUMP, "equipment_id": "A"}, intent=INTENT)
        assert ([one.fragment_id for one in answer.guidance], answer.escalation_task_id) == (
            [ref],
            None,
        )
        assert "yet to decide ESC-00001" in answer.required_human_actions[0]
    assert plant.ask(equipment_id="B").required_human_actions == []
    (seen,) = escalations.show_escalation(plant.lead, task_id="ESC-00001").asked_at_lower_risk
    assert (seen.requested_by, seen.risk_class, seen.intent) == ("agent:line", "low", INTENT)
    plant.decide("ESC-00001", "does_not_apply", action="proceed")
    assert plant.ask(equipment_id="A").required_human_actions == []


@pytest.mark.both_databases
def test_the_queue_has_critical_first_and_then_the_longest_waiting(plant, later):
    for machine, risk in enumerate(["high", "critical", "high", "critical"]):
        plant.ask(kiln(equipment_id=machine, risk_class=risk))
        later(minutes=1)
    queue = escalations.list_escalations(plant.lead, open_only=True)
    assert [one.task_id[-1] for one in queue] == ["2", "4", "1", "3"]


@pytest.mark.parametrize("how", ["by itself", "with its fragment"])
def test_an_intent_reaches_the_lead_alone_and_can_be_erased(plant, how):
    ref = plant.in_use()
    for context in (RISKY, AT_THE_PUMP):
        ask(plant.agent, context, intent=INTENT)
    shown = escalations.show_escalation(plant.lead, task_id="ESC-00001")
    assert shown.spans[0].intents == [INTENT]
    assert tables_holding(INTENT) == {"retrieval_request", "retrieval_lowerriskrequest"}
    if how == "by itself":
        hold = holds.place_hold(plant.admin, reason="A claim.")
        with pytest.raises(Conflict, match="legal hold"):
            deciding.erase_intents(plant.lead, task_id="ESC-00001")
        holds.release_hold(plant.admin, hold_id=hold.hold_id)
        deciding.erase_intents(plant.lead, task_id="ESC-00001")
    else:
        erase_fragment(plant.worker, fragment_id=ref)
    assert tables_holding(INTENT) == set()


def test_signed_decisions_only_refuses_all_but_a_plain_stop(plant):
    set_policy(plant.admin, signed_decisions_only=True)
    signed, task = replace(plant.lead, signed=True), plant.ask(kiln()).escalation_task_id
    for said in ({"action": "proceed"}, {"outcome": "does_not_apply"}):
        with pytest.raises(NotAllowed, match="must be signed"):
            plant.decide(task, **said)
    plant.decide(task, action="stop")
    with pytest.raises(NotAllowed, match="must be signed"):
        rulings.end_decision(plant.lead, task_id=task)
    rulings.end_decision(signed, task_id=task)
    task = plant.ask(kiln()).escalation_task_id
    deciding.decide(signed, task_id=task, action="proceed", rationale="It has cooled.")
    assert plant.entries("escalation.decided")[-1].facts["signed"] is True


def test_trying_the_gate_counts_what_was_decided_for_the_agent_that_is_named(plant):
    plant.in_use()
    plant.decide(plant.ask(RISKY), "applies")
    for agent, expected in ((None, (0, True)), ("agent:line", (1, False))):
        tried = trial.try_gate(plant.quality, context=RISKY, agent=agent)
        assert (tried.served, tried.escalates) == expected
