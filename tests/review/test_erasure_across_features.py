"""Erasure, legal holds and the download, where they meet interviews, questions and badges."""

import pytest
from django.urls import reverse

from audit.chain.verification import verify_chain
from audit.models import TokenSubject
from audit.people import members, subjects, workspaces
from audit.people.actors import Actor
from audit.refusals import Conflict
from fragments.discovery import crew, interviews, patterns, questions
from metis_site.entry import badges
from metis_site.entry.models import Badge
from metis_site.notifications.models import Delivery, Subscription
from review import erasure, holds
from tests.console.browsing import submit
from tests.discovery import scene
from tests.plant import tables_holding

PIN = "73920461"


def interview(actor, words):
    return interviews.bring_in(actor, worker="human:worker", transcript=words).interview_id


def erase_everything(as_, actor):
    return submit(as_(actor), "/my/erase/", go="")


def test_a_hold_on_one_fragment_keeps_no_interview_or_choice(plant):
    hold = holds.place_hold(plant.admin, reason="Claim 7.", fragment_id=plant.in_use("My zzheld."))
    interview(plant.quality, "My zzinterview.")
    crew.choose_places(plant.worker, area=["zzarea"])
    badges.set_badge(plant.worker, number="ZZ1", pin=PIN)

    assert not erasure.erase_person(plant.worker, uri="human:worker").erased
    assert [words for words in ("zzinterview", "zzarea") if tables_holding(words)] == []
    assert tables_holding("zzheld")

    holds.release_hold(plant.admin, hold_id=hold.hold_id)
    assert (tables_holding("zzheld"), Badge.objects.get().number) == (set(), "ZZ1")
    assert not Delivery.objects.filter(recipient=plant.worker.participant)
    assert verify_chain(plant.auditor).errors == []


@pytest.mark.parametrize("whole_workspace", [True, False])
def test_releasing_a_hold_spares_interviews_and_questions_begun_after_asking(
    plant, later, whole_workspace
):
    both = plant.add("human:worker", "capture")
    ref = plant.in_use()
    interview(plant.quality, "My zzbefore.")
    questions.ask_question(both, text="Why zzbefore?")
    hold = holds.place_hold(
        plant.admin, reason="Claim.", fragment_id=None if whole_workspace else ref
    )
    erasure.erase_person(both, uri="human:worker")
    later(days=1)
    interview(plant.quality, "My zzafter.")
    questions.ask_question(both, text="Why zzafter?")

    holds.release_hold(plant.admin, hold_id=hold.hold_id)
    assert tables_holding("zzbefore") == set()
    assert tables_holding("zzafter") == {"fragments_interview", "fragments_question"}
    assert verify_chain(plant.auditor).errors == []


def test_another_workspaces_interview_is_not_downloaded_and_stops_no_erasure(plant, as_):
    """A reviewer is not told whether the name that they typed is a worker's here."""
    other = workspaces.create_workspace(workspace_id="wsp_other")
    members.add_member(Actor.operator(other), uri="human:stranger", roles=["reviewer"])
    interview(Actor.named(other, "human:stranger"), "Their zzsecret.")
    plant.in_use("My zzwords.")

    page = erase_everything(as_, plant.worker)
    assert ("Withdrawn and erased" in page.text, tables_holding("zzwords")) == (True, set())
    assert "zzsecret" not in as_(plant.worker).get("/my/download/").text


@pytest.mark.parametrize("model", [Subscription, Delivery])
def test_erasing_everything_reaches_a_worker_who_has_shared_nothing(plant, as_, model):
    if model is Subscription:
        Subscription.objects.create(participant=plant.worker.participant, service="sms")
    else:  # the notice of a draft outlives its interview
        ref = interview(plant.quality, "I listen to it.")
        interviews.mark_passage(plant.quality, interview_id=ref, turn=1)
        interviews.discard(plant.quality, interview_id=ref)
    assert model.objects.exists()
    erase_everything(as_, plant.worker)
    assert not model.objects.exists()


def test_a_hold_on_the_workspace_keeps_questions_and_patterns(plant):
    pattern, question = scene.pattern(plant, action="zzaction"), scene.ask(plant, "Why zzasked?")
    hold = holds.place_hold(plant.admin, reason="Claim 7.")
    with pytest.raises(Conflict, match=hold.hold_id):
        patterns.erase_pattern(plant.quality, pattern_id=pattern)
    with pytest.raises(Conflict, match=hold.hold_id):
        questions.close_question(plant.quality, question_id=question, erase=True)
    assert questions.close_question(plant.quality, question_id=question).text == "Why zzasked?"

    holds.release_hold(plant.admin, hold_id=hold.hold_id)
    patterns.erase_pattern(plant.quality, pattern_id=pattern)
    questions.close_question(plant.quality, question_id=question, erase=True)
    assert tables_holding("zzaction") == tables_holding("zzasked") == set()


def test_erasing_a_pattern_erases_the_questions_that_repeat_it(plant):
    pattern = scene.pattern(plant, place={"line": "zzname"})
    scene.choose_lathes(plant.worker)
    questions.ask_question(plant.quality, pattern_id=pattern)
    patterns.erase_pattern(plant.quality, pattern_id=pattern)
    assert (tables_holding("zzname"), scene.waiting(plant.worker)) == (set(), [])
    assert verify_chain(plant.auditor).errors == []


def test_the_download_has_the_subject_of_a_persons_tokens(plant, as_, settings):
    client, settings.METIS_OIDC = as_(plant.worker), {"provider_id": "https://id.example.org"}
    subjects.map_subject(plant.operator, subject="zzsubject", uri="human:worker")
    settings.METIS_OIDC = {}
    assert TokenSubject.objects.get().subject in client.get("/my/download/").text


def test_a_worker_is_warned_when_erasing_all_would_tell_an_interviewer(plant, as_):
    def is_warned():
        return "open interview" in as_(plant.worker).get(reverse("my:erase_everything")).text

    plant.answer(plant.observe(), attribution="anonymous")
    assert not is_warned()
    told = interviews.bring_in(plant.quality, worker="human:worker", transcript="Tap.", topic="A")
    interviews.mark_passage(plant.quality, interview_id=told.interview_id, turn=1)
    assert is_warned()
    interviews.discard(plant.worker, interview_id=told.interview_id)
    assert not is_warned()
