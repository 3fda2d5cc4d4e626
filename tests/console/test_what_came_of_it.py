import pytest
from django.urls import reverse

from audit.doors.pages import page_url
from fragments import evidence, memory
from fragments.lifecycle import colleagues
from retrieval import outcomes
from review import contests, erasure, retirement, reviews, voting
from review.change_requests import raising
from tests.plant import ACCOUNT, tables_holding
from tests.review.test_change_requests import load

WHY = "The seal type has changed."


def decide(plant, ref, outcome, summary=WHY, **terms):
    voting.cast(plant.quality, fragment_id=ref, outcome=outcome, summary=summary, **terms)
    if outcome.startswith("promoted"):
        plant.vote(plant.process, ref, outcome)


def test_a_contributor_sees_how_often_it_helped_less_what_reviewers_set_aside(plant, as_):
    ref = plant.in_use()
    for outcome in ("helped", "helped", "helped", "not_used"):
        plant.report(ref, outcome)
    outcomes.weigh_outcome(plant.quality, outcome_id="OUT-00001", accept=False)
    page = as_(plant.worker).get("/my/").text
    assert ("Used 4 times." in page, "it helped 2 times." in page) == (True, True)
    assert "helped" not in as_(plant.colleague).get("/my/").text


@pytest.mark.parametrize("reason", ["absorbed", "drift"])
def test_only_an_absorbed_fragment_is_said_to_have_changed_its_procedure(plant, as_, reason):
    memory.save_memory(plant.quality, store="procedural", source="SOP-7", content="Vent it.")
    ref = plant.in_use()
    evidence.link_procedures(plant.quality, fragment_id=ref, sources=["SOP-7"])
    raising.raise_request(plant.quality, fragment_id=ref, procedure="SOP-7", proposal="Add it.")
    load(plant, "Vent it, and listen.", source="SOP-7")
    retirement.retire(plant.quality, fragment_id=ref, reason=reason)
    page = as_(plant.worker).get("/my/").text
    assert ("changed the procedure SOP-7." in page) == (reason == "absorbed")


@pytest.mark.parametrize("outcome", ["held", "rejected", "re_elicit", "promoted_to_advisory"])
def test_a_contributor_reads_the_reason_for_any_decision(plant, as_, outcome):
    decide(plant, plant.capture(), outcome)
    assert WHY in as_(plant.worker).get("/my/").text
    assert WHY not in as_(plant.colleague).get("/my/").text


RESULTS = {
    "as it was when you objected": lambda plant, ref: decide(plant, ref, "promoted_to_advisory"),
    "has been changed since": lambda plant, ref: decide(
        plant, ref, "promoted_to_advisory", use_constraints=["Gloves."]
    ),
    "until someone looks again": lambda plant, ref: decide(plant, ref, "held"),
    "rejected it": lambda plant, ref: decide(plant, ref, "rejected"),
    "asked its contributor again": lambda plant, ref: decide(plant, ref, "re_elicit"),
    "retired it": lambda plant, ref: retirement.retire(
        plant.quality, fragment_id=ref, reason="drift", note=WHY
    ),
    "contributor withdrew it": lambda plant, ref: contests.withdraw(plant.worker, fragment_id=ref),
}


@pytest.mark.parametrize("result", RESULTS)
def test_an_objector_learns_the_outcome_but_neither_the_reason_nor_the_words(plant, as_, result):
    ref, client = plant.in_use(), as_(plant.colleague)
    plant.contest(plant.colleague, ref)
    assert "have not decided yet" in client.get("/my/").text
    RESULTS[result](plant, ref)
    for page in (client.get("/my/").text, client.get("/my/objections/").text):
        assert (result in page, "The impeller changed." in page) == (True, True)
        assert (WHY in page, ACCOUNT in page) == (False, False)
    assert "The impeller changed." not in as_(plant.worker).get("/my/objections/").text


def test_an_objector_is_told_how_things_stand_now_but_reads_no_later_note(plant, as_):
    ref, client = plant.in_use(), as_(plant.colleague)
    plant.contest(plant.colleague, ref)
    decide(plant, ref, "held")
    reviews.open_review(plant.quality, fragment_id=ref, reason="Again.")
    decide(
        plant, ref, "promoted_to_advisory", conditions={"line": "9"}, note_to_objectors="Zzlater."
    )
    page = client.get("/my/").text
    assert ("has been changed since" in page, "Zzlater" in page) == (True, False)
    assert ("centrifugal" in page, "line is 9" in page) == (True, False)  # what they objected to
    erasure.erase_fragment(plant.worker, fragment_id=ref)
    page = client.get("/my/").text
    assert ("no longer in use" in page, "centrifugal" in page) == (True, False)


@pytest.mark.both_databases
def test_news_of_an_old_objection_comes_first_and_is_marked_for_a_week(plant, as_, later):
    refs = [plant.in_use(f"Tap it {n} times.") for n in range(4)]
    for ref in refs:
        plant.contest(plant.colleague, ref)
    assert "news" not in as_(plant.colleague).get("/my/").text.lower()
    later(days=1)
    retirement.retire(plant.quality, fragment_id=refs[0], reason="drift")
    page = as_(plant.colleague).get("/my/").text
    assert ("There is news" in page, page.count(">News<"), refs[0] in page) == (True, 1, True)
    later(days=8)
    assert "news" not in as_(plant.colleague).get("/my/").text.lower()


@pytest.mark.parametrize("verdict", ["held", "promoted_to_advisory"])
def test_an_objector_reads_only_the_note_that_was_written_for_them(plant, as_, verdict):
    ref, client = plant.in_use(), as_(plant.colleague)
    plant.contest(plant.colleague, ref)
    form = as_(plant.quality).get(page_url(plant.fragment(ref).reviews.latest("pk"))).text
    assert 'name="note_to_objectors"' in form
    decide(plant, ref, verdict, "“sounds dull” is right.", note_to_objectors="We zzchecked it.")
    for url in ("/my/", "/my/objections/"):
        page = client.get(url).text
        assert ("We zzchecked it." in page, "sounds dull" in page) == (True, False)
    assert "sounds dull" not in client.get("/my/download/").text

    erasure.erase_fragment(plant.worker, fragment_id=ref)
    assert tables_holding("zzchecked") == set()


def test_a_title_that_quotes_part_of_the_words_is_on_no_page_of_a_colleagues(plant, as_):
    ref, client = plant.in_use(title="When it sounds dull"), as_(plant.colleague)
    for url in ("/my/in-use/", reverse("my:contest", args=[plant.fragment(ref).pk])):
        page = client.get(url).text
        assert (ref in page, "sounds dull" in page) == (True, False)


def test_a_name_shown_to_colleagues_counts_in_the_warning_before_erasing_all(plant):
    plant.capture("Tap it twice.")
    ref = plant.capture()
    assert not erasure.would_link_names(plant.worker.participant)
    colleagues.let_colleagues_read(plant.worker, fragment_id=ref, words=[ACCOUNT], by_name=True)
    assert erasure.would_link_names(plant.worker.participant)
