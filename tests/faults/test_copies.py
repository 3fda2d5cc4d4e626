"""No copy is served once its origin's withdrawal has returned, whatever races it or kills it."""

import os
import signal
import time
from contextlib import ExitStack
from itertools import count
from unittest.mock import patch

import pytest
from django.db import connections

from audit.chain import group_commit
from audit.chain.models import Chain
from audit.chain.verification import verify_chain
from fragments import storing
from fragments.models import Revision
from review import contests, erasure
from review.sharing import news, shares
from tests.faults.forks import FORKS, TIMEOUT, forked, hear, hear_the_rest
from tests.plant import PUMP, OtherPlant

pytestmark = pytest.mark.both_databases


@pytest.fixture
def plants(committing_plant):
    return committing_plant, OtherPlant()


def copy_in_use(origin, recipient, words="Ease off."):
    offered = storing.offer_know_how(origin.worker, account=words, context=PUMP, attribution="role")
    ref = origin.promote(offered.ref)
    return ref, recipient.promote(origin.share(ref, recipient).fragment_id)


def verifies(*plants):
    return all(verify_chain(one.operator).errors == [] for one in plants)


def test_a_retrieval_that_read_the_copy_before_the_withdrawal_does_not_serve_it(plants):
    """The recipient's chain does not move either, as it would not after a crash."""
    north, south = plants
    ref, copy = copy_in_use(north, south)
    assert south.served() == [copy]
    withdrawn, append = FORKS.Event(), group_commit.append

    def retrieve(say):
        def late(*args):
            say("judged")
            withdrawn.wait(TIMEOUT)
            return append(*args)

        with patch.object(group_commit, "append", late):
            say(south.served())

    with forked(retrieve) as (_, pipe):
        assert hear(pipe) == "judged"
        with patch("review.sharing.news.deliver"):
            contests.withdraw(north.worker, fragment_id=ref)
        withdrawn.set()
        assert hear(pipe) == []


def test_plants_that_withdraw_from_each_other_under_load_neither_deadlock_nor_serve(plants):
    rounds = [(copy_in_use(*plants, f"N{n}."), copy_in_use(*plants[::-1], f"S{n}.")) for n in "123"]
    together, stop = FORKS.Barrier(2), FORKS.Event()

    def ask(plant, say):
        say(plant.served())
        while not stop.is_set():
            plant.ask()

    def withdraw(side, say):
        for pair in rounds:
            together.wait(TIMEOUT)
            contests.withdraw(plants[side].worker, fragment_id=pair[side][0])
            say(Chain.objects.get(pk=plants[1 - side].workspace.pk).length)

    with ExitStack() as stack:
        askers = [stack.enter_context(forked(lambda say, p=p: ask(p, say))) for p in plants]
        assert [len(hear(pipe)) for _, pipe in askers] == [6, 6]
        sides = [stack.enter_context(forked(lambda say, s=s: withdraw(s, say))) for s in (0, 1)]
        lengths = [list(hear_the_rest(pipe)) for _, pipe in sides]
        time.sleep(0.2)
        stop.set()
        for asker, _ in askers:
            asker.join(TIMEOUT)
            assert asker.exitcode == 0

    for side, recipient in enumerate(plants[::-1]):
        for pair, length in zip(rounds, lengths[side], strict=True):
            servings = recipient.fragment(pair[side][1]).servings
            assert servings.exists()
            assert not servings.filter(seq__gte=length).exists()
    assert verifies(*plants)


def is_killed(act, moment):
    """Kills a process just before or just after one of its commits, if it makes that many."""

    def work(_say):
        database, moments = connections["default"], count()
        commit = database.commit

        def die_on_cue():
            if next(moments) == moment:
                os.kill(os.getpid(), signal.SIGKILL)

        with patch.object(database, "commit", lambda: (die_on_cue(), commit(), die_on_cue())):
            act()

    with forked(work) as (child, _):
        child.join(TIMEOUT)
        assert child.exitcode in (0, -signal.SIGKILL)
        return child.exitcode != 0


@pytest.mark.parametrize("verb", [contests.withdraw, erasure.erase_fragment])
def test_a_kill_at_any_commit_leaves_no_copy_served_without_its_origin(plants, verb):
    north, south = plants
    east, cut_off = OtherPlant("wsp_east"), 0
    for moment in count():
        words = f"Advice {moment}."
        ref, _ = copy_in_use(north, south, words)
        copy = east.promote(north.share(ref, east).fragment_id)
        was_killed = is_killed(lambda ref=ref: verb(north.worker, fragment_id=ref), moment)
        if moment == 0:  # nothing was committed, in any plant
            assert [one.served() for one in (north, south, east)] == [[ref]] * 3
            verb(north.worker, fragment_id=ref)
        assert north.served() == south.served() == east.served() == []
        cut_off += east.fragment(copy).in_use

        for recipient in (south, east):  # as the sweep does
            news.deliver(recipient.workspace)
        assert south.fragment(copy).state == east.fragment(copy).state == "withdrawn"
        assert Revision.objects.filter(account=words).exists() == (verb is contests.withdraw)
        if not was_killed:
            break
    assert cut_off >= 4
    assert verifies(north, south, east)


def test_a_kill_as_the_contributor_agrees_makes_one_copy_or_none(plants):
    north, south = plants
    for moment in range(4):
        ref = north.in_use(f"Advice {moment}.")
        share = shares.offer_share(north.quality, fragment_id=ref, to="wsp_south").share_id
        assert is_killed(lambda s=share: shares.agree_share(north.worker, share_id=s), moment)
        assert shares.agree_share(north.worker, share_id=share).fragment_id == ref
    assert verifies(north, south)
