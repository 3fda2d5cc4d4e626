"""Closing the whole gate, and reopening it on record."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from audit.chain.recording import recording
from audit.chain.verification import verify_chain
from audit.doors.pages import page_url
from audit.people import policy
from audit.refusals import Conflict, NotAllowed, NotFound
from fragments import memory
from metis_site.models import Delivery
from retrieval import broker
from retrieval.closures import closing
from retrieval.closures.models import Closure

LOST = "1 term was added after the backup. Load it again."


def close(plant, *findings):
    with recording(plant.operator) as record:
        return closing.close_gate(record, Closure.Cause.RESTORE, findings or [LOST]).ref


def reopen(actor, ref):
    return closing.reopen_gate(actor, closure_id=ref, reason="The term is loaded.")


@pytest.mark.both_databases
def test_a_closed_gate_gives_agents_nothing_and_a_stop_still_says_stop(plant):
    ref = plant.in_use()
    memory.save_memory(plant.quality, store="procedural", source="SOP-1", content="Inspect it.")

    def given():
        task, page = plant.brief(), broker.read_memory(plant.agent, query="inspect")
        return task.verdict, len(task.tacit), len(task.procedural), len(page.procedural)

    closure = close(plant)
    assert given() == ("wait", 0, 0, 0)
    answer = plant.ask(risk_class="critical")
    assert (answer.verdict, answer.guidance, answer.escalation_task_id) == ("wait", [], None)
    assert closure in answer.required_human_actions[0]
    assert closure in broker.read_memory(plant.agent, query="inspect").note
    assert LOST not in str(answer.as_json())
    reopen(plant.lead, closure)
    assert (given(), plant.served()) == (("go", 1, 1, 1), [ref])
    close(plant)
    plant.stop("P-102")
    assert plant.ask(equipment_id="P-102").verdict == "stop"


def test_a_lead_reads_the_list_from_home_and_reopens_the_gate(plant, as_):
    close(plant)
    client, url = as_(plant.lead), page_url(Closure.objects.get())
    assert url in client.get("/admin/").text
    assert LOST in client.get(url).text
    client.post(url, {"reason": "The term is loaded."})
    as_(plant.quality).post(url, {"reason": "The term is loaded.", "has_read": "on"})
    assert plant.ask().verdict == "wait"
    as_(plant.lead).post(url, {"reason": "The term is loaded.", "has_read": "on"})
    assert plant.ask().verdict == "go"
    assert url not in as_(plant.lead).get("/admin/").text


@pytest.mark.parametrize("who", ["lead", "operator"])
def test_a_lead_or_the_operator_reopens_the_gate_on_record(plant, who):
    ref, actor = close(plant), getattr(plant, who)
    assert [one.findings for one in closing.list_closures(actor)] == [[LOST]]
    assert reopen(actor, ref).gate_is_open
    (entry,) = plant.entries("gate.reopened")
    assert (entry.sender, entry.subject) == (actor.uri, ref)
    assert "term" not in plant.chain_text()
    assert closing.list_closures(actor) == []
    assert verify_chain(plant.operator).errors == []
    with pytest.raises(Conflict, match="ended already"):
        reopen(plant.lead, ref)
    with pytest.raises(NotFound, match="metis closure list"):
        reopen(plant.lead, "CLO-00009")


@pytest.mark.parametrize("who", ["quality", "admin", "auditor", "agent", "worker"])
def test_nobody_else_reopens_it(plant, who):
    with pytest.raises(NotAllowed):
        reopen(getattr(plant, who), close(plant))


def test_a_lead_signs_where_decisions_are_signed(plant):
    policy.set_policy(plant.admin, signed_decisions_only=True)
    with pytest.raises(NotAllowed, match="signed"):
        reopen(plant.lead, ref := close(plant))
    assert reopen(replace(plant.lead, signed=True), ref).gate_is_open


def test_only_new_findings_make_a_closure_which_must_be_ended_too(plant):
    first = close(plant)
    assert close(plant) == first
    second = close(plant, "A stop was altered.")
    assert not reopen(plant.lead, first).gate_is_open
    assert reopen(plant.lead, second).gate_is_open
    assert close(plant) not in (first, second)


def test_a_reopening_by_a_script_does_not_count(plant):
    ref, closure = close(plant), Closure.objects.get()
    closure.reopened_at = closure.closed_at
    closure.save()
    assert closing.list_closures(plant.lead)
    assert reopen(plant.lead, ref).gate_is_open


def test_those_who_must_act_are_told_at_once_and_then_daily(plant):
    def told():
        closing.remind_of_closures(plant.workspace)
        return Delivery.objects.filter(kind="gate.closed", recipient=plant.lead.participant).count()

    ref, start = close(plant), datetime.now(UTC)
    mails = Delivery.objects.filter(kind="gate.closed")
    assert {"human:lead", "human:quality", "human:admin"} <= {m.recipient.uri for m in mails}
    assert {(mail.digest, *mail.details["findings"]) for mail in mails} == {("", LOST)}
    for hours, count in ((23, 1), (25, 2), (26, 2), (50, 3)):
        with time_machine.travel(start + timedelta(hours=hours)):
            assert told() == count
    with time_machine.travel(start + timedelta(hours=80)):
        reopen(plant.lead, ref)
        assert told() == 3
