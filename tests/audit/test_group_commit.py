"""Threads that wait for one workspace are committed together."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import pytest
from chap_coordinator import canonicalize
from django.db import OperationalError, connection, connections, transaction
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.chain import export, group_commit, ledger
from audit.chain.digests import timestamp
from audit.chain.recording import recording
from audit.chain.verification import verify_chain
from audit.chain.writer import PlainEvent, search_columns
from audit.db import sending
from audit.db.locks import WaitingRoom
from audit.people import members
from audit.refusals import NotAllowed, Unavailable
from retrieval import broker
from retrieval.models import Serving
from review import contests
from tests.audit.test_chain import stock_coordinator
from tests.plant import AT_THE_PUMP, PUMP
from tests.site import eventually

pytestmark = pytest.mark.both_databases

CROWD = 6
AT_THE_MIXER = {**AT_THE_PUMP, "equipment_family": "mixer"}


@pytest.fixture(autouse=True)
def _patient(monkeypatch):
    """These tests hold the lock on purpose, and a busy machine must not make it seem stuck."""
    monkeypatch.setattr(WaitingRoom, "STUCK_SECONDS", 60)


@contextmanager
def queued(plant, calls):
    """Holds the lock until the block ends, with every call judged and waiting behind it."""

    def in_a_thread(call):
        try:
            return call()
        finally:
            connection.close()

    group = group_commit._groups[plant.workspace.pk]
    with ThreadPoolExecutor(len(calls)) as pool, recording(plant.operator):
        answers = [pool.submit(in_a_thread, call) for call in calls]
        eventually(lambda: len(group._waiting + group._taken) == len(calls))
        yield answers


@pytest.fixture
def commits(monkeypatch):
    """`commits.before` is called in the thread that commits, unless that is the test's own."""
    backend = type(connections["default"])
    commit, commit_with_the_pipeline = backend._commit, sending.commit_with_the_pipeline

    class Commits:
        count = 0

        def before(self):
            pass

    def count():
        if threading.current_thread() is not threading.main_thread():
            seen.count += 1
            seen.before()

    def counted(self):
        if self.vendor == "sqlite" or self.connection.info.transaction_status:
            count()
        commit(self)

    def counted_in_the_pipeline():
        if connection.vendor == "postgresql":
            count()
        commit_with_the_pipeline()

    seen = Commits()
    monkeypatch.setattr(backend, "_commit", counted)
    monkeypatch.setattr(sending, "commit_with_the_pipeline", counted_in_the_pipeline)
    return seen


def test_waiting_retrievals_share_a_commit_and_none_is_answered_before_it(
    committing_plant, commits
):
    plant, early = committing_plant, []
    ref, start = plant.in_use(), plant.ask().recorded_at_seq + 1
    with queued(plant, [plant.ask] * CROWD) as answers:
        commits.before = lambda: early.extend(one for one in answers if one.done())
    places = sorted(one.result().recorded_at_seq for one in answers)
    assert (places, commits.count, early) == ([*range(start, start + CROWD)], 1, [])
    servings = Serving.objects.filter(seq__gte=start).order_by("seq")
    assert [(one.seq, one.fragment.ref) for one in servings] == [(seq, ref) for seq in places]
    assert ledger.path_for(plant.workspace.pk).read_text() == plant.chain_text()
    assert verify_chain(plant.auditor).errors == []


def test_no_one_in_a_group_is_served_what_was_withdrawn_while_they_waited(
    committing_plant, commits
):
    plant = committing_plant
    pump = plant.in_use()
    mixer = plant.in_use("Listen to the mixer.", {**PUMP, "equipment_family": "mixer"})
    plant.ask()
    with queued(plant, [plant.served, lambda: plant.served(AT_THE_MIXER)] * 3) as answers:
        contests.withdraw(plant.worker, fragment_id=pump)
    assert [one.result() for one in answers] == [[], [mixer]] * 3
    assert (commits.count, Serving.objects.filter(fragment=plant.fragment(pump)).count()) == (1, 1)
    assert verify_chain(plant.auditor).errors == []


def test_those_who_are_now_refused_or_escalated_leave_the_group_and_the_rest_go_on(
    committing_plant,
):
    plant = committing_plant
    pump, other = plant.in_use(), plant.add("agent:other", "agent")
    calls = [plant.ask, partial(plant.ask, AT_THE_MIXER)]
    calls += [partial(broker.retrieve_guidance, other, context=AT_THE_PUMP)]
    for call in calls:
        call()
    with queued(plant, calls) as (served, escalated, refused):
        plant.floor({"equipment_family": "mixer"})
        members.set_member(plant.operator, uri=other.uri, roles=["capture"])
    assert [one.fragment_id for one in served.result().guidance] == [pump]
    assert escalated.result().escalation_task_id
    assert isinstance(refused.exception(), NotAllowed)
    assert verify_chain(plant.auditor).errors == []


def test_a_failed_commit_refuses_the_whole_group_and_the_next_goes_on(committing_plant, commits):
    plant = committing_plant
    plant.in_use(), plant.ask()

    def fail():
        raise OperationalError("disk I/O error")

    commits.before = fail
    with queued(plant, [plant.ask] * CROWD) as answers:
        pass
    assert [type(one.exception()) for one in answers] == [Unavailable] * CROWD
    assert len(plant.entries("retrieval.answered")) == 1
    assert plant.served()
    assert verify_chain(plant.auditor).errors == []


def test_a_retrieval_inside_a_callers_transaction_is_rolled_back_with_it(committing_plant):
    plant = committing_plant
    plant.ask()
    with transaction.atomic():
        plant.ask()
        transaction.set_rollback(True)
    assert len(plant.entries("retrieval.answered")) == 1
    assert verify_chain(plant.auditor).errors == []


_VALUES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters())
_FACTS = st.dictionaries(st.text(), st.recursive(_VALUES, st.lists, max_leaves=4), max_size=4)


def test_a_plain_event_is_the_entry_that_chap_writes(plant):
    plant.ask()
    snapshot = json.loads("".join(export.export_chain(plant.auditor)))
    stock, sender = stock_coordinator(snapshot), plant.agent.uri

    @given(_FACTS, st.sampled_from([None, "TF-00001"]))
    @settings(max_examples=60, derandomize=True, deadline=None, database=None)
    def agrees(facts, subject):
        facts["subject"] = subject
        stated = {name: fact for name, fact in facts.items() if fact is not None}
        params = {"from": sender, "assignee": sender, "kind": "k", "input": stated}
        call = {"jsonrpc": "2.0", "id": "1", "method": "task.create"}
        params["workspace"] = plant.workspace.pk
        if not (event := PlainEvent.of(sender, "k", facts)):
            assert "error" in stock.dispatch(call | {"params": params})
            return
        with recording(plant.agent) as record:
            (entry,) = record.writer.append_plain([event], record.now)
        call |= {"id": entry.envelope["id"], "params": params | {"ts": timestamp(entry.at)}}
        assert "result" in stock.dispatch(call)
        assert entry.text == canonicalize(call).decode()
        assert entry.hash == stock.get_workspace(plant.workspace.pk).chain_head
        assert search_columns(call).items() <= vars(entry).items()

    agrees()
