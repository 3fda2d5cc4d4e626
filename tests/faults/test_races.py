"""Races between real processes, forced: all have read before the first writes, if the lock allows.

A race is also run with the lock off, to show that the test would catch it. That is on PostgreSQL
only: SQLite has one writer at a time whatever Metis does.
"""

import re
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from threading import BrokenBarrierError

import pytest
from django.db import IntegrityError, connection
from django.utils import timezone

from audit.chain import read_sets, recording
from audit.chain.models import Chain
from audit.chain.verification import verify_chain
from audit.chain.writer import ChainError, ChainWriter
from audit.refusals import Conflict
from fragments.models import Whisper
from retrieval.models import Escalation
from review import contests
from tests.faults.forks import FORKS, TIMEOUT, forked, hear

pytestmark = pytest.mark.both_databases

lock_off = pytest.mark.only_on("postgresql")


@pytest.fixture
def plant(committing_plant):
    return committing_plant


def race(*calls, lock="on"):
    """What each call returned or raised. The first one wins.

    With the lock "late", a call takes it only once it has read and decided. "Off", it never does.
    With either, a retrieval does not confirm what it read.
    """
    all_have_read = FORKS.Barrier(len(calls))
    first_has_read, first_is_done = FORKS.Event(), FORKS.Event()

    def run(place, say):
        class PausingWriter:
            def __init__(self, workspace_id, repeating):
                self.workspace_id = workspace_id
                self.open = partial(ChainWriter, workspace_id, repeating)
                self.opened = None if lock == "late" else self.open()
                # A recording starts by reading the time from these, which is too early to pause.
                chain = Chain.objects.get(pk=workspace_id)
                self.first_reads = {"chain": chain, "clock_read": timezone.now()}

            @cached_property
            def after_the_pause(self):
                first_has_read.set()
                with suppress(BrokenBarrierError):  # under the lock, no other gets this far
                    all_have_read.wait(0.5 if lock == "on" else TIMEOUT)
                if place and lock != "on":
                    first_is_done.wait(TIMEOUT)
                return self.opened or self.open()

            def __getattr__(self, name):
                if name in self.first_reads:
                    return self.first_reads.pop(name)
                return getattr(self.after_the_pause, name)

        def unlocked(execute, sql, *rest):
            return execute(re.sub(r" FOR UPDATE$", "", sql) if lock == "off" else sql, *rest)

        if connection.vendor == "postgresql":  # so that a slow machine only makes the race slow
            options = connection.settings_dict["OPTIONS"]
            options["connect_timeout"] = TIMEOUT
            if "options" in options:
                options["options"] += " -c lock_timeout=0"
        recording.ChainWriter = PausingWriter  # in this child alone
        if lock != "on":
            read_sets.confirm = lambda *_, **__: [True]
        if place:
            first_has_read.wait(TIMEOUT)
        try:
            with connection.execute_wrapper(unlocked):
                say(calls[place]())
        except Exception as error:
            say(error)
        first_is_done.set()

    with ExitStack() as stack:
        children = [stack.enter_context(forked(partial(run, n))) for n in range(len(calls))]
        return [hear(pipe) for _, pipe in children]


def test_parallel_appends_make_one_chain(plant):
    start = plant.ask().recorded_at_seq + 1
    answers = race(*[plant.ask] * 4)
    assert sorted(answer.recorded_at_seq for answer in answers) == [*range(start, start + 4)]
    assert verify_chain(plant.auditor).errors == []


@lock_off
def test_with_the_lock_off_two_appends_claim_one_place(plant):
    plant.ask()
    _, second = race(plant.ask, plant.ask, lock="off")
    assert isinstance(second, IntegrityError)
    assert "one_entry_a_seq" in str(second)


def two_last_votes(plant, lock):
    plant.vote(plant.quality, ref := plant.capture())
    return race(*(partial(plant.vote, by, ref) for by in (plant.process, plant.safety)), lock=lock)


def test_two_last_votes_promote_once(plant):
    first, second = two_last_votes(plant, "on")
    assert (first.decided, type(second)) == (True, Conflict)
    assert len(plant.entries("fragment.promoted")) == 1
    assert (plant.served(), verify_chain(plant.auditor).errors) == ([first.fragment_id], [])


@lock_off
def test_with_the_lock_off_both_last_votes_are_admitted(plant):
    first, second = two_last_votes(plant, "late")
    assert first.decided
    assert isinstance(second, ChainError)  # only CHAP's own count stops a second promotion


@pytest.mark.parametrize("vote_is_first", [True, False])
def test_a_withdrawal_stands_against_the_last_vote(plant, vote_is_first):
    plant.vote(plant.quality, ref := plant.capture())
    vote = partial(plant.vote, plant.process, ref)
    withdraw = partial(contests.withdraw, plant.worker, fragment_id=ref)
    if vote_is_first:
        voted, withdrawn = race(vote, withdraw)
        assert voted.decided
    else:
        withdrawn, voted = race(withdraw, vote)
        assert "withdrawn for good" in str(voted)
    assert (withdrawn.recorded, plant.fragment(ref).state) == (True, "withdrawn")
    assert len(plant.entries("fragment.promoted")) == vote_is_first
    assert (plant.served(), verify_chain(plant.auditor).errors) == ([], [])


def served_after_a_withdrawal(plant, lock):
    withdraw = partial(contests.withdraw, plant.worker, fragment_id=plant.in_use())
    plant.ask()  # an agent's first call joins the chain, and so is judged under the lock
    _, *answers = race(withdraw, plant.ask, plant.ask, lock=lock)
    (withdrawal,) = plant.entries("fragment.withdrawn")
    assert all(answer.recorded_at_seq > withdrawal.seq for answer in answers)
    return [item.fragment_id for answer in answers for item in answer.guidance]


def test_no_retrieval_recorded_after_a_withdrawal_serves_the_fragment(plant):
    assert served_after_a_withdrawal(plant, "on") == []


@lock_off
def test_with_the_lock_off_a_withdrawn_fragment_is_served(plant):
    assert served_after_a_withdrawal(plant, "late") == ["TF-00001"] * 2


def whispers_after_a_race_for_the_last(plant, lock):
    for _ in range(4):
        plant.observe()
    answers = race(*(partial(plant.observe, observation_id=name) for name in "abc"), lock=lock)
    return [answer.deferred for answer in answers], Whisper.objects.count()


def test_parallel_observations_keep_the_whisper_budget(plant):
    assert whispers_after_a_race_for_the_last(plant, "on") == ([False, True, True], 5)


@lock_off
def test_with_the_lock_off_the_budget_is_overspent(plant):
    assert whispers_after_a_race_for_the_last(plant, "late") == ([False] * 3, 7)


def test_parallel_retrievals_share_one_escalation(plant):
    plant.in_use()
    answers = race(*[partial(plant.ask, risk_class="high")] * 4)
    assert {answer.escalation_task_id for answer in answers} == {Escalation.objects.get().ref}
    assert len(plant.entries("escalation.opened")) == 1
