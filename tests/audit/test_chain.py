import json
import random

import pytest
from chap_coordinator import Coordinator
from chap_coordinator.storage.store import MemoryStore, WorkspaceRecord
from django.db import transaction

from audit.chain import export, writer
from audit.chain.recording import recording
from audit.chain.writer import ChainError, EntryIds
from audit.events import Action
from audit.models import Chain, Policy
from audit.people import members, policy
from review import contests
from tests.plant import ACCOUNT, AT_THE_PUMP


def stock_coordinator(snapshot):
    store = MemoryStore()
    store.save(WorkspaceRecord(snapshot["id"], snapshot, len(snapshot["audit"]), ""))
    return Coordinator(store=store)


def stock_verdict(snapshot):
    call = {"jsonrpc": "2.0", "id": "1", "method": "audit.verify_chain"}
    return stock_coordinator(snapshot).dispatch(call | {"params": {"workspace": snapshot["id"]}})


def test_a_stock_coordinator_verifies_the_export_and_notices_an_edit(plant):
    plant.in_use()
    plant.ask(risk_class="high")
    snapshot = json.loads("".join(export.export_chain(plant.auditor)))

    verdict = stock_verdict(snapshot)["result"]
    assert (verdict["ok"], verdict["entries_checked"]) == (True, len(plant.entries()))
    assert set(snapshot["tasks"]) == {
        e.task_id for e in plant.entries() if e.method == "task.create"
    }

    snapshot["audit"][5]["envelope"]["params"]["from"] = "human:someone-else"
    assert "mismatch" in stock_verdict(snapshot)["error"]["message"]


def test_a_workspace_is_hash_linked_without_promising_signed_receipts(plant):
    snapshot = json.loads("".join(export.export_chain(plant.auditor)))
    assert [name for name in snapshot["profiles"] if "scitt" in name] == []
    assert all(entry["prev_hash"] for entry in snapshot["audit"])


@pytest.mark.parametrize("seed", [pytest.param(0, marks=pytest.mark.both_databases), 1, 2])
def test_random_calls_answer_as_one_long_lived_coordinator_does(plant, seed):
    chance = random.Random(seed)
    stock = stock_coordinator(json.loads("".join(export.export_chain(plant.auditor))))
    people, tasks, whispers = ["human:a", "human:b", "human:c"], ["tsk_none"], ["WH-none"]
    agreed = refused = 0
    with recording(plant.operator) as record:
        for step in range(250):
            task, who = chance.choice(tasks[-3:]), chance.choice(people)
            ask = {"to": [who], "question": "?", "deadline_ms": 1, "default_if_lapsed": "defer"}
            method, params = chance.choice(
                [
                    ("participant.join", {"type": "human"}),
                    ("task.create", {"kind": "k", "assignee": who, "input": {}}),
                    (
                        "review.request",
                        {"task_id": task, "to": people, "artefact": 1, "rule": "quorum:2"},
                    ),
                    ("decide.approve", {"task_id": task}),
                    ("decide.approve", {"task_id": task}),
                    ("decide.reject", {"task_id": task}),
                    ("control.cancel", {"task_id": task}),
                    ("whisper.ask", {"task_id": task, "whisper_id": f"WH-{step}", **ask}),
                    ("whisper.answer", {"whisper_id": chance.choice(whispers), "answer": "yes"}),
                ]
            )
            params["from"] = chance.choice(people)
            try:
                ours = record.writer.call(method, params, record.now)
            except ChainError:
                # We roll a refusal back, so try it on a copy that is then thrown away.
                copy = json.loads("".join(export.export_chain(plant.auditor)))
                params["workspace"] = plant.workspace.pk
                envelope = {"jsonrpc": "2.0", "id": "x", "method": method, "params": params}
                assert "error" in stock_coordinator(copy).dispatch(envelope)
                refused += 1
                continue
            envelope = record.writer.written[-1].envelope
            stock.ids = EntryIds(envelope["id"])
            assert stock.dispatch(envelope)["result"] == ours
            agreed += 1
            tasks += [ours["task_id"]] if method == "task.create" else []
            whispers += [ours["whisper_id"]] if method == "whisper.ask" else []
    assert min(agreed, refused) > 30
    assert stock.get_workspace(plant.workspace.pk).chain_head == Chain.objects.get().head


@pytest.mark.both_databases
def test_a_store_error_that_chap_swallows_still_rolls_the_change_back(plant, monkeypatch):
    def fail(self, change):
        raise OSError("disk full")

    monkeypatch.setattr(writer._Store, "apply", fail)
    with pytest.raises(ChainError, match="disk full"):
        policy.set_policy(plant.admin, whisper_budget=9)
    assert Policy.of(plant.workspace.pk).whisper_budget == 5


@pytest.mark.parametrize("method", ["audit.verify_chain", "workspace.describe", "decide.override"])
def test_methods_that_would_be_wrong_on_part_of_a_workspace_are_refused(plant, method):
    with recording(plant.operator) as record, pytest.raises(ChainError, match="whole workspace"):
        record.writer.call(method, {"from": "service:metis"}, record.now)


@pytest.mark.both_databases
def test_a_change_with_no_event_is_rolled_back(plant):
    rules = Policy.of(plant.workspace.pk)
    rules.quorum = 1
    with pytest.raises(ChainError, match="No event"), recording(plant.operator):
        rules.save()
    assert Policy.of(plant.workspace.pk).quorum == 2


@pytest.mark.both_databases
def test_a_chain_cannot_be_locked_outside_a_transaction(committing_plant):
    with pytest.raises(ChainError, match="transaction"):
        writer.ChainWriter(committing_plant.workspace.pk)
    with transaction.atomic():
        assert writer.ChainWriter(committing_plant.workspace.pk).chain.length > 0


def test_an_action_cannot_be_declared_twice():
    with pytest.raises(ValueError, match="twice"):
        Action("fragment.promoted", "Again")


def test_the_chain_holds_no_free_text_and_no_worker(plant):
    from retrieval import broker

    plant.add("human:wanda", "worker")
    ref = plant.capture(
        worker="human:wanda", observation_id="secret-id", title="secret title",
        work_as_imagined="secret procedure",
    )  # fmt: skip
    plant.promote(ref, use_constraints=["secret constraint"])
    plant.contest(plant.relay, ref, raised_by="human:colleague", proposed_correction="secret fix")
    broker.agent_memory_context(plant.agent, task="secret task", context=AT_THE_PUMP)
    contests.withdraw(plant.add("human:wanda", "worker"), fragment_id=ref, note="secret note")
    members.remove_member(plant.admin, uri="human:wanda", reason="secret reason")

    text = plant.chain_text()
    for private in ("secret", "wanda", "human:worker", "colleague", ACCOUNT, "impeller", "Seen."):
        assert private not in text
    for public in ("human:quality", "promoted_to_advisory", "centrifugal_pump", "service:relay"):
        assert public in text


def test_a_reviewer_who_contributes_cannot_be_picked_out_on_the_chain(plant):
    plant.add("human:safety", "worker")
    first, second = (plant.in_use(worker="human:safety") for _ in range(2))
    assert "human:safety" not in plant.chain_text()
    assert (
        plant.fragment(first).consent.pseudonym.uri != plant.fragment(second).consent.pseudonym.uri
    )
    assert all(len(entry.facts["to"]) == 1 for entry in plant.entries("review.request"))
