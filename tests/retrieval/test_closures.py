"""Closing the whole gate, and reopening it on record."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from audit.chain.recording import recording
from audit.chain.verification import verify_chain
from audit.people import policy
from audit.refusals import Conflict, NotAllowed, NotFound
from metis_site.models import Delivery
from retrieval.closures import closing
from retrieval.closures.models import Closure

LOST = "1 term was added after the backup. Load it again."


def close(plant, *findings):
    with recording(plant.operator) as record:
        return closing.close_gate(record, Closure.Cause.RESTORE, findings or [LOST]).ref


def reopen(actor, ref):
    return closing.reopen_gate(actor, closure_id=ref, reason="The term is loaded.")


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
