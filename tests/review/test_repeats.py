"""What is said when something is done twice, or only in part, is true."""

import pytest

from audit.doors.pages import page_url
from audit.refusals import Conflict
from fragments import answering
from review import contests, erasure, holds, reviews
from review.models import LegalHold, Vote
from tests.console.browsing import opened, submit
from tests.plant import PASSWORD

SIGNED = {"summary": "Seen.", "password": PASSWORD}
ON_TERMS = {"verdict": "on_terms", "use_constraints-text": "Go slow."}


def test_releasing_a_hold_says_which_erasures_still_wait(plant, as_):
    first, second = plant.capture(), plant.capture("Another.")
    for ref in (None, second, second):
        holds.place_hold(plant.admin, reason="A claim.", fragment_id=ref)
    for ref in (first, second):
        erasure.erase_fragment(plant.worker, fragment_id=ref)
    released = holds.release_hold(plant.admin, hold_id="HOLD-00001")
    assert (released.erasures_done, released.erasures_waiting) == (1, 1)
    client = as_(plant.admin)
    said = submit(client, page_url(LegalHold.objects.get(number=2))).text
    assert "HOLD-00002 is released. Erasures that still wait for another hold: 1." in said
    assert plant.fragment(second).erased_at is None
    said = submit(client, page_url(LegalHold.objects.get(number=3))).text
    assert "HOLD-00003 is released. Erasures carried out: 1.<" in said
    assert plant.fragment(second).erased_at


@pytest.mark.parametrize(
    ("first", "second", "is_a_repeat"),
    [
        (ON_TERMS, {}, True),
        ({"verdict": "held"}, {}, True),
        (ON_TERMS, {"verdict": "rejected"}, False),
        (ON_TERMS, {"use_constraints-text": "Go slower."}, False),
        (ON_TERMS, {"layer": "controlled"}, False),
        (ON_TERMS, {"supersedes": "TF-00099"}, False),
        (ON_TERMS, {"risk": "no"}, False),
        ({"verdict": "held"}, {"verdict": "rejected"}, False),
    ],
)
def test_a_vote_is_called_cast_already_only_if_that_very_vote_is(
    plant, as_, first, second, is_a_repeat
):
    client, url = as_(plant.quality), page_url(plant.fragment(plant.capture()).reviews.get())
    form = opened(client, url) | SIGNED | first
    submit(client, url, form)
    said = submit(client, url, form | second).text
    assert ("cast already" in said, "was not cast" in said) == (is_a_repeat, not is_a_repeat)
    assert Vote.objects.count() == 1


@pytest.mark.parametrize("vote", [ON_TERMS, {"verdict": "held"}])
def test_a_vote_that_no_longer_counts_is_not_called_cast_already(plant, as_, vote):
    ref, client = plant.capture(), as_(plant.quality)
    url = page_url(plant.fragment(ref).reviews.get())
    form = opened(client, url) | SIGNED | vote
    submit(client, url, form)
    plant.contest(plant.worker, ref)
    assert "was not cast" in submit(client, url, form).text


@pytest.mark.parametrize("outcome", ["held", "re_elicit"])
def test_setting_a_fragment_aside_again_opens_no_review(plant, outcome):
    ref = plant.capture()
    plant.vote(plant.quality, ref, outcome)
    length = len(plant.entries())
    with pytest.raises(Conflict, match="already"):
        plant.vote(plant.process, ref, outcome)
    assert len(plant.entries()) == length
    reviews.open_review(plant.process, fragment_id=ref, reason="Look again.")
    assert plant.vote(plant.process, ref, outcome).decided


@pytest.mark.parametrize(
    "answer",
    [
        {},
        {
            "response": "correct",
            "corrected_text": "Mine.",
            "attribution": "named",
            "free_text": "A",
        },
        {"response": "dismiss"},
        {"consent": "declined"},
    ],
)
def test_an_identical_answer_returns_the_first_result(plant, answer):
    asked = plant.observe()
    first = plant.answer(asked, **answer)
    if first.stored:
        plant.promote(first.fragment_id)
    length = len(plant.entries())
    assert plant.answer(asked, **answer) == first
    assert len(plant.entries()) == length


@pytest.mark.parametrize("vote", [{"outcome": "re_elicit"}, {"account": "Reworded."}])
def test_a_relays_retry_about_a_fragment_returns_the_first_result(plant, vote):
    plant.vote(plant.quality, plant.capture(), **vote)
    answer = {"whisper_id": "WH-00002", "answered_by": "human:worker", "consent": "granted"}
    answer |= {"response": "correct", "corrected_text": "Mine."}
    first, again = (answering.answer_whisper(plant.relay, **answer) for _ in range(2))
    assert (first.stored, again) == (True, first)


@pytest.mark.parametrize(
    "change",
    [{"corrected_text": "Other."}, {"attribution": "anonymous"}, {"consent": "declined"},
     {"free_text": "More."}, {"response": "confirm", "corrected_text": None}],
)  # fmt: skip
def test_a_different_answer_is_told_what_was_kept(plant, change):
    asked, answer = plant.observe(), {"response": "correct", "corrected_text": "Mine."}
    plant.answer(asked, **answer)
    with pytest.raises(Conflict, match=r"not recorded.*TF-00001"):
        plant.answer(asked, **answer | change)


def test_a_retry_after_a_withdrawal_does_not_say_that_the_words_are_kept(plant):
    asked = plant.observe()
    contests.withdraw(plant.worker, fragment_id=plant.answer(asked).fragment_id)
    with pytest.raises(Conflict, match="TF-00001 has been withdrawn"):
        plant.answer(asked)
