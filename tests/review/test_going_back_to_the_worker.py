import pytest

from audit.people import members, policy
from audit.refusals import Conflict, StaleView
from fragments.lifecycle import whispers
from review import contests, reviews
from tests.plant import ACCOUNT, tables_holding

SUGGESTED = "Reduce the zzload at a dull sound."


@pytest.fixture
def reworded(plant):
    ref = plant.capture()
    plant.vote(plant.quality, ref, account=SUGGESTED)
    return ref


def test_new_wording_is_promoted_only_once_the_worker_agrees(plant, reworded):
    assert "waits for the worker" in plant.vote(plant.process, reworded).note
    assert plant.served() == []
    (whisper,) = plant.waiting()
    assert whisper.observation == SUGGESTED
    plant.answer(whisper)
    assert plant.ask().guidance[0].guidance == SUGGESTED


def test_the_worker_may_agree_before_the_last_approval(plant, reworded):
    plant.answer(plant.waiting()[0])
    assert plant.served() == []
    assert plant.vote(plant.process, reworded).decided


@pytest.mark.parametrize("ending", ["dismiss", "decline", "lapse", "correct"])
def test_wording_that_the_worker_did_not_accept_is_erased(plant, reworded, later, ending):
    plant.vote(plant.process, reworded, title="Amended while waiting")
    plant.vote(plant.quality, reworded)
    (whisper,) = plant.waiting()
    if ending == "lapse":
        later(hours=73)
        whispers.catch_up(plant.workspace)
    elif ending == "correct":
        plant.answer(whisper, "correct", corrected_text="My own words.")
    else:
        plant.answer(whisper, *(["dismiss"] if ending == "dismiss" else ["confirm", "declined"]))
    assert (plant.served(), tables_holding("zzload")) == ([], set())
    plant.promote(reworded)
    assert plant.ask().guidance[0].guidance == ("My own words." if ending == "correct" else ACCOUNT)


@pytest.mark.parametrize("ending", ["held", "withdrawn", "reworded"])
def test_a_suggestion_goes_when_it_is_no_longer_on_the_table(plant, reworded, ending):
    if ending == "withdrawn":
        contests.withdraw(plant.worker, fragment_id=reworded)
    elif ending == "held":
        plant.vote(plant.safety, reworded, "held")
    else:
        plant.vote(plant.process, reworded, account=ACCOUNT)
    assert (plant.waiting(), tables_holding("zzload")) == ([], set())


def test_a_contest_while_the_worker_considers_stops_the_promotion(plant, reworded):
    plant.vote(plant.process, reworded)
    plant.contest(plant.safety, reworded)
    plant.answer(plant.waiting()[0])
    assert plant.served() == []


def test_re_elicitation_asks_the_worker_and_returns_to_review(plant):
    ref = plant.in_use()
    plant.vote(plant.safety, ref, "re_elicit")
    with pytest.raises(Conflict, match="back with its worker"):
        plant.vote(plant.quality, ref)
    answer = plant.answer(plant.waiting()[0], "correct", corrected_text="Only when it is cold.")
    assert (answer.fragment_id, answer.validation_state, plant.served()) == (
        ref,
        "tier1_confirmed",
        [],
    )
    assert len(reviews.list_reviews(plant.quality)) == 1
    plant.promote(ref)
    assert plant.ask().guidance[0].guidance == "Only when it is cold."


def test_an_unanswered_re_elicitation_leaves_the_fragment_held(plant):
    ref = plant.capture()
    plant.vote(plant.safety, ref, "re_elicit")
    plant.answer(plant.waiting()[0], "dismiss")
    assert (plant.fragment(ref).state, plant.fragment(ref).current.account) == ("held", ACCOUNT)


def test_going_back_to_a_worker_keeps_their_budget(plant, later):
    policy.set_policy(plant.admin, whisper_budget=1)
    plant.vote(plant.safety, plant.capture(), "re_elicit")
    assert plant.waiting() == []
    later(hours=8)
    whispers.catch_up(plant.workspace)
    assert len(plant.waiting()) == 1


@pytest.mark.parametrize("in_use", [False, True])
@pytest.mark.parametrize("then", ["held", "reworded again"])
def test_a_workers_correction_outlives_the_proposal_that_prompted_it(plant, in_use, then):
    ref = plant.in_use() if in_use else plant.capture()
    plant.vote(plant.quality, ref, account=SUGGESTED)
    plant.answer(plant.waiting()[0], "correct", corrected_text="I was wrong: stop it.")
    assert [item.contested for item in plant.ask().guidance] == [True] * in_use
    if then == "held":
        plant.vote(plant.safety, ref, "held")
    else:
        plant.vote(plant.quality, ref, account="Another try.")
        plant.answer(plant.waiting()[0], "defer")
    plant.promote(ref)
    assert plant.ask().guidance[0].guidance == "I was wrong: stop it."


def test_consent_declined_when_asked_again_bars_promotion_until_it_is_given(plant):
    ref = plant.in_use()
    plant.vote(plant.safety, ref, "re_elicit")
    plant.answer(plant.waiting()[0], "confirm", "declined")
    with pytest.raises(Conflict, match="consent"):
        plant.vote(plant.quality, ref)
    plant.vote(plant.safety, ref, "re_elicit")
    plant.answer(plant.waiting()[0])
    plant.promote(ref)


def test_a_correction_when_asked_again_replaces_words_title_and_attribution(plant):
    asked = plant.observe("Open the zzbypass when it sounds dull.", title="The zzbypass")
    ref = plant.answer(asked, attribution="named").fragment_id
    plant.vote(plant.safety, ref, "re_elicit")
    plant.contest(plant.safety, ref)
    seen = reviews.list_reviews(plant.quality)[0].version
    plant.answer(plant.waiting()[0], "correct", corrected_text="Ease off.", attribution="anonymous")
    assert (tables_holding("zzbypass"), plant.fragment(ref).consent.credit) == (set(), "Anonymous")
    with pytest.raises(StaleView):
        plant.vote(plant.quality, ref, seen=seen)


def test_a_quorum_that_survives_a_departure_still_promotes(plant, reworded):
    plant.vote(plant.process, reworded)
    plant.vote(plant.safety, reworded)
    members.remove_member(plant.admin, uri="human:safety")
    plant.answer(plant.waiting()[0])
    assert plant.served() == [reworded]


def test_a_quorum_that_a_departure_breaks_does_not(plant, reworded):
    plant.vote(plant.process, reworded)
    members.remove_member(plant.admin, uri="human:process")
    plant.answer(plant.waiting()[0])
    assert plant.served() == []
