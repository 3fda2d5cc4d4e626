"""Whether a call to a plant's tool may run: the rules that every guard shares."""

import pytest
from django.utils import timezone

from audit.chain import sentences, verification
from audit.doors.pages import page_url
from audit.refusals import InvalidInput
from fragments import assets
from metis_site.ops.sweep import sweep_once
from metis_site.report import figures, page
from retrieval import escalations, outcomes, rulings, tool_calls
from retrieval.models import Escalation
from tests.plant import ACCOUNT, AT_THE_PUMP, PUMP

HERE = {**AT_THE_PUMP, "equipment_id": "P-101"}
CHECK = "The operator hears the sound."
CHECKED = [{"text": CHECK, "needs_human_check": True}]


def call(plant, context=HERE, by=None, **more):
    return tool_calls.guard_call(by or plant.agent, tool="set_valve", context=context, **more)


def having_read(plant, context=HERE, by=None, **more):
    return call(plant, context, by, shown=call(plant, context, by).receipt, **more)


def test_a_call_with_no_guidance_runs_at_once_for_one_entry(plant):
    call(plant)
    before = len(plant.entries())
    assert (call(plant).call, len(plant.entries())) == ("ran", before + 1)


def test_a_receipt_is_for_that_guidance_situation_and_agent_and_for_an_hour(plant, later):
    plant.in_use()
    first = call(plant)
    assert (first.verdict, first.call, ACCOUNT in first.message) == ("go", "shown", True)
    shown = first.receipt
    assert call(plant, shown=shown).call == "ran"
    assert call(plant, {**HERE, "equipment_id": "P-7"}, shown=shown).call == "shown"
    assert call(plant, by=plant.local, shown=shown).call == "shown"
    assert call(plant, shown=shown.partition(":")[0]).call == "shown"
    plant.in_use("Vent it first.", {"equipment_id": "P-101"})
    again = call(plant, shown=shown)
    assert (again.call, "Vent it first." in again.message) == ("shown", True)
    later(minutes=61)
    assert call(plant, shown=again.receipt).call == "shown"


@pytest.mark.both_databases
def test_no_receipt_gets_past_a_stop(plant):
    plant.in_use(use_constraints=CHECKED)
    shown = call(plant).receipt
    assert call(plant, shown=shown, confirmed=shown, can_ask=True).call == "asked"
    receipts = {"shown": shown, "confirmed": call(plant, shown=shown, can_ask=True).receipt}
    assert call(plant, **receipts, can_ask=True).call == "ran"
    plant.stop("P-101")
    held = call(plant, **receipts, can_ask=True)
    assert (held.call, held.receipt) == ("stopped", None)
    assert "The casing is cracked." in held.message


@pytest.mark.parametrize(
    "named", ["p101", " P-101\n", ["P-9", "P-101"], '["P-9", "P-101"]', "P-9, P-101", "pump P-101"]
)
def test_a_stopped_machine_is_stopped_however_an_argument_names_it(plant, named):
    plant.stop("P-101")
    assert call(plant, {"equipment_id": named, "risk_class": "low"}).call == "stopped"


@pytest.mark.parametrize("value", [None, "", " ", [], [None], ["P-1", ""], "unknown", "N/A", "*"])
def test_an_identity_that_is_given_as_nothing_is_refused(plant, value):
    with pytest.raises(InvalidInput, match="no clear value for equipment_id"):
        call(plant, {**HERE, "equipment_id": value})


def test_high_risk_waits_for_a_lead_who_is_told_the_tool(plant):
    risky = {**HERE, "risk_class": "high"}
    held = call(plant, risky)
    assert (held.call, "ESC-00001" in held.message) == ("waiting", True)
    docket = escalations.show_escalation(plant.lead, task_id="ESC-00001")
    assert docket.spans[0].intents == ["Call the tool set_valve."]
    plant.decide(held, action="proceed")
    assert call(plant, risky).call == "ran"


@pytest.mark.both_databases
def test_checks_that_nobody_can_be_asked_about_wait_for_a_lead(plant, mailoutbox, later):
    plant.in_use(use_constraints=CHECKED)
    held = having_read(plant)
    assert (held.verdict, held.call, held.escalation_task_id) == ("wait", "waiting", "ESC-00001")
    assert having_read(plant).escalation_task_id == "ESC-00001"
    assert plant.ask(HERE).verdict == "check"  # an agent that only asks is not held up by it
    sweep_once()
    assert any("ESC-00001" in m.subject + m.body for m in mailoutbox if "lead@" in m.to[0])
    assert escalations.show_escalation(plant.lead, task_id="ESC-00001").to_check == [CHECK]
    assert escalations.check_escalation(plant.agent, task_id="ESC-00001").verdict == "wait"

    plant.decide(held, action="proceed")
    status = escalations.check_escalation(plant.agent, task_id="ESC-00001")
    assert (status.decision.action, "has confirmed" in status.next_step) == ("proceed", True)
    assert having_read(plant).call == "ran"
    assert plant.entries()[-1].facts["decisions"] == ["ESC-00001.1"]
    assert having_read(plant, by=plant.local).call == "waiting"
    assert having_read(plant, {**HERE, "equipment_id": "P-7"}).call == "waiting"
    later(hours=25)
    assert having_read(plant).call == "waiting"
    assert verification.verify_chain(plant.auditor).verified


@pytest.mark.parametrize("change", ["a stop", "a new check"])
def test_a_leads_confirmation_does_not_outlive(plant, change):
    plant.in_use(use_constraints=CHECKED)
    plant.decide(having_read(plant), action="proceed")
    if change == "a stop":
        plant.lift(plant.stop("P-101"))
    else:
        plant.in_use("Vent it first.", {"equipment_id": "P-101"}, use_constraints=CHECKED)
    assert having_read(plant).escalation_task_id == "ESC-00002"


def test_a_go_at_high_risk_confirms_no_check(plant):
    plant.in_use(use_constraints=CHECKED)
    risky = {**HERE, "risk_class": "high"}
    plant.decide(call(plant, risky), "applies", action="proceed")
    held = having_read(plant, risky)
    assert (held.call, held.escalation_task_id) == ("waiting", "ESC-00002")
    plant.decide(held, action="proceed")
    assert having_read(plant, risky).call == "ran"


def test_a_near_miss_and_the_checks_in_one_situation_are_two_questions(plant):
    plant.in_use(use_constraints=CHECKED)
    plant.in_use("Vent it first.", {**PUMP, "operating_mode": "startup"})
    held = having_read(plant)
    assert [(e.ref, e.holds_work) for e in Escalation.objects.order_by("pk")] == [
        ("ESC-00001", False),
        (held.escalation_task_id, True),
    ]
    plant.decide("ESC-00001", "does_not_apply", action="proceed")
    assert having_read(plant).call == "waiting"


def test_a_lead_reads_the_checks_in_the_console_and_their_no_binds_everyone(plant, as_):
    plant.in_use(use_constraints=CHECKED)
    having_read(plant)
    lead, url = as_(plant.lead), page_url(Escalation.objects.get())
    assert all(words in lead.get(url).text for words in (CHECK, "Not confirmed", "set_valve"))
    lead.post(url, {"through": 1, "none_apply": "on", "rationale": "It sounds fine."})
    held = having_read(plant, by=plant.local, can_ask=True)
    assert (held.call, "It sounds fine." in held.message) == ("waiting", True)
    rulings.end_decision(plant.lead, task_id="ESC-00001")
    assert having_read(plant, can_ask=True).call == "asked"


def test_a_leads_no_from_outside_the_console_holds_the_call(plant):
    plant.in_use(use_constraints=CHECKED)
    plant.decide(having_read(plant), "does_not_apply")
    assert having_read(plant, can_ask=True).call == "waiting"


def test_a_situation_that_contradicts_the_register_is_refused(plant):
    assets.save_assets(plant.quality, assets=[{"equipment_id": "P-101", "line": "2"}])
    with pytest.raises(InvalidInput):
        call(plant, {**HERE, "line": "3"})


def test_the_report_counts_calls_and_no_help_from_work_that_was_held(plant):
    ref = plant.in_use()
    shown = call(plant)
    ran = call(plant, shown=shown.receipt)
    call(plant, {**HERE, "risk_class": "high"})
    waited = plant.ask(HERE)  # it is served, but must wait for that escalation
    plant.stop("P-101")
    call(plant, shown=shown.receipt)
    tool_calls.record_refusal(plant.agent, tool="drain", cause="not_listed")
    for answer in (shown, ran, waited):
        seq = answer.recorded_at_seq
        outcomes.report_outcome(plant.agent, recorded_at_seq=seq, fragment_id=ref, outcome="helped")

    today = timezone.localdate()
    report = figures.make_report(plant.auditor, first_day=today, last_day=today)
    counts = {"ran": 1, "shown": 1, "asked": 0, "waiting": 1, "stopped": 1, "refused": 1}
    assert report.as_json()["tool_calls"] == counts
    assert (report.outcomes["helped"], report.outcomes["while_held"]) == (1, 2)
    assert (report.most_helpful[0].helped, "Held by a stop" in page.as_file(report)) == (1, True)
    calls = [entry for entry in plant.entries() if "tool" in entry.facts]
    assert [sentences.sentence(entry, sentences.Names(calls)) for entry in calls] == [
        "agent:line called set_valve about P-101, and was first shown TF-00001.",
        "agent:line was allowed to run set_valve about P-101, under go.",
        "agent:line called set_valve about P-101, and was made to wait.",
        "agent:line called set_valve about P-101, and was stopped by STOP-00001.",
        "agent:line was refused drain, which the guard's file does not list.",
    ]
