import re

import pytest

from audit.chain.verification import verify_chain
from audit.people import members, policy
from audit.refusals import NotAllowed
from fragments import answering
from fragments.models import Fragment, Whisper
from review import briefing, reviews, voting
from tests.console.browsing import submit
from tests.plant import ACCOUNT, tables_holding


@pytest.fixture
def url(plant):
    plant.observe()
    return f"/my/whispers/{Whisper.objects.get().pk}/"


def test_looking_or_not_ticking_consent_leaves_the_whisper_open(plant, as_, url):
    assert "Nothing is kept without it" in submit(as_(plant.worker), url).text
    assert (len(plant.waiting()), Fragment.objects.count()) == (1, 0)


@pytest.mark.parametrize(
    ("words", "response"), [(ACCOUNT, "confirm"), ("My own words.", "correct")]
)
def test_agreeing_keeps_the_words_in_the_box(plant, as_, url, words, response):
    submit(as_(plant.worker), url, corrected_text=words, consent="on", attribution="group")
    fragment = Fragment.objects.get()
    assert (fragment.current.account, fragment.consent.attribution) == (words, "group")
    assert Whisper.objects.get().response == response


def test_saying_no_erases_the_words(plant, as_, url):
    submit(as_(plant.worker), url, dismiss="")
    assert tables_holding(ACCOUNT) == set()


def test_offering_needs_consent_and_spends_no_budget(plant, as_):
    policy.set_policy(plant.admin, whisper_budget=1)
    plant.observe()
    client = as_(plant.worker)
    submit(client, "/my/offer/", account="I tap it twice.", line="3")
    assert not Fragment.objects.exists()
    for _ in range(2):  # a double tap
        page = submit(client, "/my/offer/", account="I tap it twice.", line="3", consent="on")
    assert "Awaiting review" in page.text
    assert Fragment.objects.get().current.conditions == {"line": "3"}
    assert "human:worker" not in plant.chain_text()


def test_a_worker_sees_use_and_can_contest_and_withdraw_even_after_leaving(plant, as_):
    fragment, client = plant.fragment(plant.in_use()), as_(plant.worker)
    plant.ask(), plant.ask()
    assert "Used 2 times" in client.get("/my/").text
    assert ACCOUNT not in as_(plant.colleague).get("/my/in-use/").text
    submit(client, f"/my/fragments/{fragment.pk}/contest/", action="challenge", rationale="Hm.")
    assert plant.ask().guidance[0].contested
    members.remove_member(plant.admin, uri="human:worker")
    submit(client, f"/my/fragments/{fragment.pk}/withdraw/")
    assert plant.served() == []


def test_a_worker_sees_what_was_relayed_in_their_name(plant, as_):
    answering.answer_whisper(
        plant.relay, whisper_id=plant.observe().whisper_id, answered_by="human:worker",
        response="confirm", consent="granted",
    )  # fmt: skip
    plant.contest(plant.relay, "TF-00001", raised_by="human:worker")
    assert as_(plant.worker).get("/my/").text.count("service:relay") == 2
    assert "service:relay" not in as_(plant.colleague).get("/my/").text


def test_offering_again_with_another_attribution_changes_it_or_says_why_not(plant, as_):
    def offer(**typed):
        return submit(as_(plant.worker), "/my/offer/", account="I tap it.", consent="on", **typed)

    offer(line="3", attribution="named")
    offer(line="3", attribution="group", product_family="-")
    assert [f.consent.attribution for f in Fragment.objects.all()] == ["group"]
    assert "choose the same" in offer(line="4", attribution="named").text
    assert "withdraw that first" in offer(line="3", work_as_imagined="Do not tap.").text
    offer(line="4", attribution="group")
    assert [f.consent.attribution for f in Fragment.objects.all()] == ["group"] * 2
    assert verify_chain(plant.auditor).errors == []


def test_a_worker_who_is_asked_again_reads_the_question_and_what_no_means(plant, as_):
    voting.cast(
        plant.quality, fragment_id=plant.capture(), outcome="re_elicit", summary="Which motor?"
    )
    client, url = as_(plant.worker), f"/my/whispers/{Whisper.objects.latest('pk').pk}/"
    assert "then erased" not in client.get("/my/").text
    assert all(said in client.get(url).text for said in ("Which motor?", "takes your consent back"))
    assert "You said no when asked again" in submit(client, url, dismiss="").text


def test_only_its_contributor_reads_the_words_when_contesting(plant, as_):
    url = f"/my/fragments/{plant.fragment(plant.in_use()).pk}/contest/"
    assert "no-store" in as_(plant.worker).get(url)["Cache-Control"]
    assert [ACCOUNT in as_(who).get(url).text for who in (plant.worker, plant.colleague)] == [
        True,
        False,
    ]


def last_question():
    return f"/my/whispers/{Whisper.objects.latest('pk').pk}/"


def test_a_reply_has_its_own_box_and_reaches_reviewers_without_replacing_the_words(plant, as_):
    ref = plant.capture()
    plant.vote(plant.quality, ref, "re_elicit")
    submit(as_(plant.worker), last_question(), free_text="The north motor.", consent="on")
    fragment = plant.fragment(ref)
    assert fragment.current.account == ACCOUNT
    review = f"/admin/review/review/{fragment.reviews.latest('pk').pk}/change/"
    assert "The north motor." in as_(plant.quality).get(review).text
    assert "The north motor." in briefing.show_review(plant.quality, fragment_id=ref).notes[0]


def test_a_rewording_is_shown_with_the_latest_proposed_terms_at_every_door(plant, as_):
    ref = plant.capture()
    plant.vote(plant.quality, ref, account="Slow it down.", conditions={"line": "3"})
    plant.vote(plant.process, ref, conditions={"line": "4"}, use_constraints=["Wear gloves."])
    page = as_(plant.worker).get(last_question()).text
    assert all(said in page for said in ("line is 4.", "Wear gloves.", "propose new conditions"))
    assert "high_load" not in page.replace(" ", "_")
    assert plant.waiting()[0].context == {"line": "4"}


def test_after_a_correction_every_page_says_which_words_agents_get(plant, as_):
    ref, client = plant.in_use(), as_(plant.worker)
    reviews.open_review(plant.quality, fragment_id=ref, reason="Clearer words.")
    plant.vote(plant.quality, ref, account="Slow it down.")
    submit(client, last_question(), corrected_text="Stop it dead.", consent="on")
    assert plant.ask().guidance[0].guidance == ACCOUNT
    both = f"Agents still get these words.*{ACCOUNT}.*not in use.*Stop it dead"
    base = f"/my/fragments/{plant.fragment(ref).pk}"
    for url in ("/my/", *(f"{base}/{page}/" for page in ("contest", "withdraw", "erase"))):
        assert re.search(both, client.get(url).text, re.DOTALL), url
    plant.promote(ref)
    assert ACCOUNT not in client.get("/my/").text


@pytest.mark.parametrize("purpose", ["capture", "re_elicitation", "rewording"])
def test_a_removed_worker_can_decline_any_question_and_agree_to_none(plant, as_, purpose):
    if purpose == "capture":
        plant.observe()
    elif purpose == "rewording":
        plant.vote(plant.quality, plant.capture(), account="Slow it down.")
    else:
        plant.vote(plant.quality, plant.capture(), "re_elicit")
    members.remove_member(plant.admin, uri="human:worker")
    (asked,), client = plant.waiting(), as_(plant.worker)
    assert asked.purpose == purpose
    assert "I agree" not in client.get(last_question()).text
    for actor in (plant.worker, plant.relay):
        with pytest.raises(NotAllowed):
            answering.answer_whisper(
                actor, whisper_id=asked.whisper_id, answered_by="human:worker",
                response="confirm", consent="granted",
            )  # fmt: skip
    assert "No questions are waiting" in submit(client, last_question(), dismiss="").text
    assert bool(tables_holding(asked.observation)) == (purpose == "re_elicitation")
    assert verify_chain(plant.auditor).errors == []


@pytest.mark.parametrize(
    ("typed", "said"),
    [
        ({"account": "x" * 4_001}, "Its length is 4001, and the limit is 4000."),
        ({"account": "\u200b"}, "cannot keep this as it is written"),
        ({"line": "3" * 300}, "Give one short, plain name here"),
    ],
)
def test_a_refusal_is_a_whole_sentence_beside_what_was_typed(plant, as_, typed, said):
    page = submit(as_(plant.worker), "/my/offer/", **{"account": "Tap.", "consent": "on"} | typed)
    assert all(text in page.text for text in (said, *typed.values()))
