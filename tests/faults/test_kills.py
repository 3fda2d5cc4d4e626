"""`kill -9` at random moments in votes, withdrawals and retrievals. `KILLS` says how many."""

import os
import random
import signal
import threading
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, as_completed
from itertools import cycle, product
from math import ceil
from statistics import median
from unittest.mock import patch

import pytest
from django.db import connection, connections

from audit.chain.verification import verify_chain
from fragments import storing
from fragments.lookup import gate_index
from fragments.models import Fragment
from metis_site.models import Delivery
from retrieval.models import Escalation, Serving
from review import contests
from review.models import Vote
from tests.faults.forks import FORKS, forked, hear, hear_the_rest

KILLS_A_ROUND = 20
ROUNDS = ceil(int(os.environ.get("KILLS", 20)) / KILLS_A_ROUND)

# step: (the entry that it writes, how many of those its fragment has by then)
STEPS = {
    "first vote": ("review.voted", 1),
    "last vote": ("review.voted", 2),
    "retrieval": ("retrieval.answered", 1),
    "escalating retrieval": ("retrieval.answered", 2),
    "withdrawal": ("fragment.withdrawn", 1),
}
# A kill falls at random between one of these and the answer. Timed from the start alone, hardly
# any would fall in the commit, or between it and the ledger's append.
AIMS = ("start", "commit")


def at(ref, risk="low"):
    return {"equipment_id": ref, "risk_class": risk}


def live_a_life(plant, ref, say):
    """Take a fragment from review to withdrawal. No one touches it again, so nothing mends it."""
    acts = [
        lambda: plant.vote(plant.quality, ref, conditions={"equipment_id": ref}),
        lambda: plant.vote(plant.process, ref),
        lambda: plant.ask(at(ref)),
        lambda: plant.ask(at(ref, "high")),
        lambda: contests.withdraw(plant.worker, fragment_id=ref),
    ]
    commit = connection.commit

    def tell(moment):
        say((step, moment, time.monotonic()))

    def commit_and_linger():
        tell("commit")
        commit()
        time.sleep(0.01)  # as a busy machine might, or the wait for the disk would take every kill

    with patch.object(connections["default"], "commit", commit_and_linger):
        for step, act in zip(STEPS, acts, strict=True):  # noqa: B007 - tell() reads it
            tell("start")
            act()
            tell("acknowledgement")


def capture(plant, number):
    words = {"account": f"Advice {number}.", "context": {"line": "1"}, "attribution": "role"}
    return storing.offer_know_how(plant.worker, **words).ref


def kill_during(plant, ref, moment, delay):
    """Returns all that the writer had said by the time it died."""
    with forked(lambda say: (live_a_life(plant, ref, say), time.sleep(60))) as (writer, pipe):
        heard = [hear(pipe)]
        while heard[-1][:2] != moment:
            heard.append(hear(pipe))
        time.sleep(delay)
        os.kill(writer.pid, signal.SIGKILL)
        writer.join()
        assert writer.exitcode == -signal.SIGKILL
        return heard + list(hear_the_rest(pipe))


@pytest.mark.both_databases
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_nothing_acknowledged_is_lost_and_nothing_is_half_done(committing_plant, seed):
    plant, chance, stop = committing_plant, random.Random(seed), FORKS.Event()
    seconds, acknowledged, cut_short = defaultdict(list), {}, {}

    def note(ref, heard):
        times = {(step, moment): when for step, moment, when in heard}
        acknowledged[ref] = [step for step in STEPS if (step, "acknowledgement") in times]
        for step, moment in product(acknowledged[ref], AIMS):
            seconds[step, moment].append(times[step, "acknowledgement"] - times[step, moment])
        if heard[-1][1] != "acknowledgement":
            cut_short[ref] = heard[-1][0]

    def stand_by(say):
        """A writer that is never killed, and so meets the locks and torn lines of the dead."""
        asked, test = 0, os.getppid()
        while not stop.wait(0.05) and os.getppid() == test:
            plant.ask(at("nothing"))
            asked += 1
        say(asked)

    live_a_life(plant, ref := capture(plant, "to warm up"), (heard := []).append)
    note(ref, heard)
    with forked(stand_by) as (_, bystander):
        for attempt, moment in enumerate(cycle(product(STEPS, AIMS))):
            if len(cut_short) == KILLS_A_ROUND:
                break
            assert attempt < 5 * KILLS_A_ROUND, "too few kills land inside a call"
            ref = capture(plant, attempt)
            delay = chance.uniform(0, median(seconds[moment][-5:]))
            note(ref, kill_during(plant, ref, moment, delay))
        stop.set()
        asked = hear(bystander)

    assert verify_chain(plant.auditor).errors == []
    written = Counter(
        (entry.subject or entry.facts.get("context", {}).get("equipment_id"), entry.action)
        for entry in plant.entries()
    )
    assert written["nothing", "retrieval.answered"] == asked > 0
    landed = Counter()
    for ref, steps in acknowledged.items():
        done = [step for step, (action, nth) in STEPS.items() if written[ref, action] >= nth]
        assert done in (steps, [*steps, cut_short.get(ref)])
        check_is_whole(plant, ref, done, written)
        if ref in cut_short:
            landed[cut_short[ref], "after" if cut_short[ref] in done else "before"] += 1
    states = Counter(Fragment.objects.values_list("state", flat=True))
    assert +Counter(gate_index.count_by_state(plant.workspace.pk)) == states
    for (step, when), kills in sorted(landed.items()):
        print(f"{step}, {when} its commit: {kills}")


def check_is_whole(plant, ref, done, written):
    """Each step on the chain has all of its effects, and every other has none."""
    fragment = plant.fragment(ref)
    promoted, withdrawn = "last vote" in done, "withdrawal" in done
    assert Vote.objects.filter(review__fragment=fragment).count() == written[ref, "review.voted"]
    assert written[ref, "fragment.promoted"] == bool(fragment.promoted_at) == promoted
    assert bool(fragment.consent.withdrawn_at) == (fragment.state == "withdrawn") == withdrawn
    assert plant.served(at(ref)) == [ref] * (promoted and not withdrawn)
    escalations = Escalation.objects.filter(requests__context__equipment_id=ref)
    mail = Delivery.objects.filter(subject__in=[escalation.ref for escalation in escalations])
    assert len(escalations) == len(mail) == ("escalating retrieval" in done)


@pytest.mark.both_databases
def test_a_killed_group_of_retrievals_loses_no_answer(committing_plant):
    plant, chance, answered = committing_plant, random.Random(0), []
    plant.in_use(), plant.ask()

    def crowd(say):
        telling = threading.Lock()

        def keep_asking():
            while True:
                seq = plant.ask().recorded_at_seq
                with telling:
                    say(seq)

        with ThreadPoolExecutor(6) as agents:
            for agent in as_completed(agents.submit(keep_asking) for _ in range(6)):
                say(agent.exception())

    for _ in range(ROUNDS * KILLS_A_ROUND // 4):
        with forked(crowd) as (writer, pipe):
            answered += [hear(pipe) for _ in range(12)]
            time.sleep(chance.uniform(0, 0.03))
            os.kill(writer.pid, signal.SIGKILL)
            writer.join()
            answered += hear_the_rest(pipe)

    assert verify_chain(plant.auditor).errors == []
    recorded = plant.entries("retrieval.answered")
    places = [entry.seq for entry in recorded]
    assert len(set(answered)) == len(answered)
    assert set(answered) <= set(places)
    assert sorted(Serving.objects.values_list("seq", flat=True)) == places
    assert len({entry.at for entry in recorded}) < len(recorded), "no commit was shared"
    print(f"{len(answered)} answers, and {len(places) - len(answered) - 1} more entries")
