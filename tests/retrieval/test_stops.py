"""A stop is a thing of its own, like a lock-out tag."""

import json
from dataclasses import replace

import pytest
from django.db import connection
from django.utils import timezone

from audit.chain import sentences, verification
from audit.people.policy import set_policy
from audit.refusals import Conflict, InvalidInput, NotAllowed
from fragments import assets, changes, terms
from metis_site.ops.sweep import sweep_once
from retrieval import broker, escalations, stops, trial
from retrieval.escalation import safeguards
from retrieval.models import Stop
from tests.plant import AT_THE_PUMP, PUMP, tables_holding

P102 = {"equipment_id": "P-102", "equipment_family": "centrifugal_pump", "line": "2"}


def verdict(plant, **context):
    return plant.ask({"risk_class": "low", **context}).verdict


def agreed(plant):
    for waiting in changes.list_changes(plant.quality):
        changes.approve_change(plant.process, change_id=waiting.change_id)


def register(plant, *rows):
    assets.save_assets(plant.quality, assets=list(rows))
    agreed(plant)


def call_it(plant, *aliases):
    term = {"field": "equipment_id", "term": "P-102", "aliases": list(aliases)}
    terms.save_terms(plant.quality, terms=[term])
    agreed(plant)


@pytest.mark.both_databases
def test_nothing_is_served_or_escalated_under_a_stop_until_a_lead_lifts_it(plant, later):
    ref, stop_id = plant.in_use(), plant.stop("P-102", by=plant.quality)
    later(days=30)
    for risk in ("low", "critical"):
        here = {**AT_THE_PUMP, "equipment_id": "p102", "risk_class": risk}
        answer, brief = plant.ask(here), plant.brief(here)
        assert [next(iter(one.as_json().items())) for one in (answer, brief)] == [
            ("verdict", "stop")
        ] * 2
        assert (answer.guidance, brief.tacit, answer.escalation_task_id) == ([], [], None)
        assert answer.stop_ids == [stop_id]
        assert answer.required_human_actions[0].endswith("The casing is cracked.")
        assert trial.try_gate(plant.quality, context=here).verdict == "stop"
    assert plant.served(equipment_id="P-103") == [ref]
    with pytest.raises(NotAllowed):
        stops.lift_stop(plant.quality, stop_id=stop_id, reason="It looks fine.")
    assert plant.lift(stop_id).lifted_by == "human:lead"
    assert plant.served(equipment_id="P-102") == [ref]
    with pytest.raises(Conflict, match="not in force"):
        plant.lift(stop_id)


def test_the_chain_has_the_scope_and_the_verdict_but_no_reason(plant):
    plant.stop({"equipment_id": "P-102", "operating_mode": "startup"}, hours=2)
    plant.ask(equipment_id="P-102", operating_mode="startup")
    (placed,), (asked,) = plant.entries("stop.placed"), plant.entries("retrieval.answered")
    assert placed.facts["scope"] == {"equipment_id": "P-102", "operating_mode": "startup"}
    assert tables_holding("casing is cracked") == {"retrieval_stop"}
    assert sentences.sentence(asked, sentences.Names([asked])) == (
        "agent:line asked the gate about P-102. The verdict was stop, by STOP-00001."
    )
    assert verification.verify_chain(plant.auditor).verified


def test_it_covers_the_parts_that_the_machine_has_now_or_ever_had_under_the_stop(plant):
    register(plant, P102, {"equipment_id": "M-7", "parent": "p 102"}, {"equipment_id": "P-102A"})
    plant.stop("P-102")
    register(plant, {"equipment_id": "BRG-1", "parent": "M-7"})
    register(plant, {"equipment_id": "M-7", "parent": ""})
    for name in ("M-7", "BRG-1", ["P-102A", "P-102"], "P-1O2", "unknown"):
        assert verdict(plant, equipment_id=name) == "stop", name
    assert verdict(plant, equipment_id="P-102A") == "go"


def test_a_call_with_no_machine_is_asked_for_the_id_unless_its_place_rules_the_stop_out(plant):
    plant.stop("P-102")
    answer = plant.ask({"equipment_family": "boiler", "risk_class": "low"})
    assert (answer.verdict, answer.missing_context) == ("stop", ["equipment_id"])
    assert "ask again with a clear equipment_id" in answer.required_human_actions[0]
    register(plant, P102)
    assert verdict(plant, equipment_family="boiler") == "go"
    register(plant, {**P102, "line": "3"})
    for context in ({}, {"equipment_family": "centrifugal_pump"}, {"line": "2"}, {"line": "3"}):
        assert verdict(plant, **context) == "stop", context
    assert verdict(plant, line="4") == "go"


@pytest.mark.parametrize("placed_on", ["P-102", "feed pump"])
def test_a_name_that_the_machine_had_under_the_stop_stays_stopped(plant, placed_on):
    call_it(plant, "feed pump")
    plant.stop(placed_on)
    call_it(plant, "old faithful")
    call_it(plant)
    for name in ("P-102", "Feed Pump", "old faithful"):
        assert verdict(plant, equipment_id=name) == "stop", name


@pytest.mark.parametrize(
    ("scope", "inside", "outside"),
    [
        (
            {"trigger_context": "leak"},
            [{"trigger_context": "leak"}, {}],
            {"trigger_context": "hum"},
        ),
        ({"risk_class": "moderate"}, [{"risk_class": "critical"}], {}),
        (
            {"environmental_conditions": {"oil": {"above": 80, "unit": "degC"}}},
            [{"environmental_conditions": {"oil": "200 °F"}}, {}],
            {"environmental_conditions": {"oil": 70}},
        ),
    ],
)
def test_a_narrowed_stop_holds_unless_the_call_is_clearly_outside(plant, scope, inside, outside):
    plant.stop({"equipment_id": "P-102", **scope})
    assert {verdict(plant, equipment_id="P-102", **one) for one in inside} == {"stop"}
    assert verdict(plant, equipment_id="P-102", **outside) == "go"


def test_a_stop_on_a_line_or_a_lot_holds_only_there(plant):
    register(plant, P102, {"equipment_id": "P-103", "line": "3"})
    plant.stop({"line": "2"}), plant.stop({"material_lot": "L-9"})
    assert verdict(plant, equipment_id="P-102") == "stop"
    assert verdict(plant, equipment_id="P-103") == "go"
    assert verdict(plant, equipment_id="P-103", material_lot="l 9") == "stop"
    assert plant.ask({"equipment_id": "Q-1", "risk_class": "low"}).missing_context == ["line"]


@pytest.mark.parametrize(
    "where",
    [{}, "n/a", {"line": " "}, {"line": "2", "valid_until": "2030-01-01"}, {"line": "unknown"}],
)
def test_a_scope_that_would_not_mean_what_it_seems_is_refused(plant, where):
    with pytest.raises(InvalidInput):
        plant.stop(where)
    assert stops.list_stops(plant.lead) == []


def test_each_person_has_their_own_stop_and_a_retry_adds_none(plant):
    register(plant, P102)
    first, again, other = (
        plant.stop("P-102", by=one) for one in (plant.lead, plant.lead, plant.quality)
    )
    assert first == again != other
    plant.lift(first)
    assert verdict(plant, equipment_id="P-102") == "stop"
    placed = stops.place_stop(plant.lead, equipment_id="P-10", reason="A leak.")
    assert "Did you mean P-102?" in placed.warnings[0]
    with pytest.raises(NotAllowed):
        plant.stop("P-102", by=plant.agent)


def test_lifting_a_stop_revives_no_go_that_came_before_it(plant):
    ref = plant.in_use()
    here, there = ({**PUMP, "equipment_id": one, "risk_class": "high"} for one in ("P-1", "P-2"))
    for context in (here, there):
        plant.decide(plant.ask(context), "applies", action="proceed")
    plant.lift(plant.stop("P-1"))
    assert (plant.ask(here).verdict, plant.served(here)) == ("wait", [])
    assert (plant.ask(there).verdict, plant.served(there)) == ("go", [ref])


def test_a_stop_is_lifted_with_a_signature_where_the_policy_asks_for_one(plant):
    set_policy(plant.admin, signed_decisions_only=True)
    stop_id = plant.stop("P-102")
    with pytest.raises(NotAllowed, match="must be signed"):
        plant.lift(stop_id)
    stops.lift_stop(replace(plant.lead, signed=True), stop_id=stop_id, reason="It is mended.")


def test_a_lift_outside_any_verb_does_not_count(plant):
    stop_id, stop = plant.stop("P-102"), Stop.objects.get()
    stop.lifted_at = stop.placed_at
    stop.save()
    assert verdict(plant, equipment_id="P-102") == "stop"
    plant.lift(stop_id)
    assert verdict(plant, equipment_id="P-102") == "go"


@pytest.mark.both_databases
def test_leads_hear_of_a_stop_daily_and_before_and_when_it_ends(plant, later, mailoutbox):
    def mailed(**span):
        later(**span)
        mailoutbox.clear()
        sweep_once(), sweep_once()
        assert not any("cracked" in one.body for one in mailoutbox)
        return [one.subject.rpartition(": ")[2] for one in mailoutbox if "lead@" in one.to[0]]

    plant.stop("P-102", by=plant.quality, hours=30)
    assert mailed(minutes=1) == ["Work has been stopped"]
    assert mailed(hours=23) == []
    assert mailed(hours=1) == ["Work is still stopped"]
    assert mailed(hours=5) == ["A stop is about to end"]
    assert verdict(plant, equipment_id="P-102") == "stop"
    assert mailed(hours=1) == ["A stop has ended"]
    assert verdict(plant, equipment_id="P-102") == "go"
    assert (len(plant.entries("stop.ended")), mailed(hours=20)) == (1, [])


@pytest.mark.parametrize("stopped", [True, False])
def test_a_wait_or_a_stop_fits_in_what_every_client_shows(plant, stopped):
    long = 'A "long" line.\n' * 130
    for n in range(3):
        plant.in_use(f"{n} {long}{long}", use_constraints=[long])
    readings = {f"reading {n}": "x" * 120 for n in range(28)}
    here = {**AT_THE_PUMP, "equipment_id": "P-102", "environmental_conditions": readings}
    for lot in "ABC":
        asked = plant.ask(here, risk_class="high", material_lot=lot)
        task = plant.decide(asked, "does_not_apply", rationale=f"{lot} {long}").task_id
    for n in range(5 * stopped):
        plant.stop("P-102", reason=f"{n} {long}")
    for reply in (
        plant.ask(here),
        plant.ask(here, operating_mode="idle", risk_class="high"),
        plant.brief(here, task=long),
        broker.agent_memory_context(plant.agent, task=long, context=here, max_chars=50_000),
        escalations.check_escalation(plant.agent, task_id=task),
    ):
        text = json.dumps(reply.as_json(), ensure_ascii=False)
        assert reply.verdict == ("stop" if stopped else "wait")
        assert len(text) <= 8_000
        assert ("STOP-00005" if stopped else "ESC-0000") in text


def test_guidance_that_is_too_long_to_go_beside_a_wait_is_not_served_in_part(plant):
    for n in range(2):
        plant.in_use(f"{n} {'Listen. ' * 400}")
    plant.ask(risk_class="high")
    answer = plant.ask()
    assert (answer.verdict, answer.guidance, answer.withheld_omitted) == ("wait", [], 2)
    assert plant.entries("retrieval.answered")[-1].facts["served"] == []


@pytest.mark.only_on("sqlite")
def test_stops_that_are_over_cost_an_answer_nothing(plant, later):
    def work_after(rounds):
        for _ in range(rounds):
            plant.lift(stops.place_stop(plant.lead, equipment_id="P-8", reason="Leak.").stop_id)
            stops.place_stop(plant.lead, equipment_id="P-9", reason="Leak.", hours=1)
            later(hours=2)
        steps = []
        connection.connection.set_progress_handler(lambda: steps.append(1), 1)
        safeguards.in_force("wsp_test", timezone.now())
        connection.connection.set_progress_handler(None, 0)
        return len(steps)

    work_after(1)  # which also has SQLite prepare the query
    assert work_after(1) == work_after(4)


def test_a_stop_on_a_machines_description_holds_that_machine_and_its_parts(plant):
    register = [
        {"equipment_id": "CW-1", "description": "Cooling water pump", "site": "North"},
        {"equipment_id": "MTR-1", "parent": "CW-1"},
        {"equipment_id": "FD-7", "description": "Feed pump", "site": "North"},
    ]
    assets.save_assets(plant.quality, assets=register)
    plant.stop("cooling water pump")
    asked = [
        plant.ask({"equipment_id": one["equipment_id"], "risk_class": "low"}) for one in register
    ]
    assert [one.verdict for one in asked] == ["stop", "stop", "go"]
