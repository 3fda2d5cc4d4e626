import pytest

from fragments import taxonomy
from fragments.lifecycle import confidence
from fragments.lifecycle.confidence import Strength
from review import reviews
from tests.benchmarks.cue_words import labelled, tally
from tests.console.browsing import submit


def test_each_of_the_seventeen_categories_has_its_own_whisper():
    described = taxonomy.describe_taxonomy()
    assert len({kind["whisper"] for kind in described}) == len(taxonomy.Category) == 17
    assert not [kind for kind in described if "why" in kind["whisper"].lower()]


@pytest.mark.parametrize(
    ("account", "category"),
    [
        ("It rattles and I hear a whine.", "K7_sensory"),
        ("The powder clumps when it is damp.", "K5_material"),
        ("I talk to the outgoing crew.", "K14_collaborative"),
        ("When unsure I get a second opinion.", "K12_metacognitive"),
    ],
)
def test_cue_words_settle_the_category(account, category):
    assert taxonomy.infer_category(account) == (category, False)


def test_cue_words_do_no_worse_on_the_held_out_accounts_than_the_docs_say():
    assert not set(labelled("held_out")) & set(labelled("tuning"))
    counts = tally(labelled("held_out"))
    assert counts["right"] >= 65
    assert counts["wrong"] <= 2


def test_a_phones_curly_apostrophe_hides_no_cue():
    assert taxonomy.infer_category("I won’t do that.") == ("K16_judgemental_ethical", False)


def test_a_worker_and_a_reviewer_choose_a_category_from_descriptions(plant, as_):
    worker = as_(plant.worker)
    assert "Seeing trouble coming" in worker.get("/my/offer/").text
    offer = {"account": "It sounds dull.", "line": "3", "consent": "on"}
    submit(worker, "/my/offer/", category="K11_anticipatory", **offer)
    fragment = plant.fragment("TF-00001")
    assert fragment.current.category == "K11_anticipatory"
    page = as_(plant.quality).get(f"/admin/review/review/{fragment.reviews.get().pk}/change/")
    assert "Anticipation: seeing what is coming in time to act" in page.text


def test_the_reviewer_is_told_when_the_category_was_a_guess(plant):
    ref = plant.capture("I open it twice.")
    assert reviews.list_reviews(plant.quality)[0].category_is_a_guess
    assert "only a guess" in plant.vote(plant.quality, ref).note
    assert "guess" not in plant.vote(plant.process, ref, category="K4").note


@pytest.mark.parametrize(
    ("strength", "cases", "outcome", "against", "expected"),
    [
        ("none", 1, False, 0, 10),
        ("weak", 3, True, 0, 38),
        ("moderate", 50, False, 1, 61),
        ("strong", 7, True, 0, 94),
        ("strong", 1, False, 9, 33),
        ("none", 1, False, 2, 5),
    ],
)
def test_confidence_adds_up(strength, cases, outcome, against, expected):
    terms = confidence.terms(Strength(strength), cases, outcome, against)
    assert sum(term.points for term in terms) == expected
