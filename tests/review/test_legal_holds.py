"""Whatever would erase words waits for a legal hold, and follows when the hold ends."""

from importlib import import_module
from types import SimpleNamespace

import pytest
from django.apps import apps
from django.db import connection
from django.urls import reverse

from audit.chain.verification import verify_chain
from audit.refusals import Conflict, NotFound
from fragments import memory
from fragments.discovery import interviews
from fragments.models import InterviewDraft, Whisper
from metis_site.notifications import webhooks
from metis_site.notifications.models import Webhook
from metis_site.ops import sweep
from review import erasure, holds
from review.models import PostponedErasure
from tests.console.browsing import submit
from tests.plant import ACCOUNT, tables_holding

WORDS = "Tap the zzheld valve twice."


def hold(plant, **about):
    return holds.place_hold(plant.admin, reason="Claim 7.", **about).hold_id


def transcript(plant):
    told = interviews.bring_in(plant.quality, worker="human:worker", transcript=WORDS)
    interviews.mark_passage(plant.quality, interview_id=told.interview_id, turn=1)
    return told.interview_id


def a_whisper_lapses(plant, later):
    plant.observe(WORDS)
    later(days=4)


def a_whisper_is_declined(plant, later):
    assert "legal hold" in plant.answer(plant.observe(WORDS), consent="declined").note


def a_whisper_is_corrected(plant, later):
    ref = plant.answer(plant.observe(WORDS, title=WORDS), "correct", corrected_text=ACCOUNT)
    assert "zzheld" not in str(plant.fragment(ref.fragment_id).current.content)


def an_interview_lapses(plant, later):
    transcript(plant)
    for _ in range(3):  # one leap would put the clock in doubt
        later(days=5)
        sweep.sweep_once()


def a_worker_erases_their_interview(plant, later):
    assert not interviews.discard(plant.worker, interview_id=transcript(plant)).erased


def a_case_is_removed(plant, later):
    item = memory.save_memory(plant.quality, store="episodic", source="WO-1", content=WORDS)
    memory.remove_memory(plant.quality, item_id=item.pk)


def an_upgrade_finds_a_removed_case(plant, later):
    a_case_is_removed(plant, later)
    PostponedErasure.objects.all().delete()  # as the earlier release left it
    upgrade = import_module("fragments.migrations.0016_forget_removed_cases")
    upgrade.forget(apps, SimpleNamespace(connection=connection))


@pytest.mark.both_databases
@pytest.mark.parametrize(
    "erasing",
    [
        a_whisper_lapses,
        a_whisper_is_declined,
        a_whisper_is_corrected,
        an_interview_lapses,
        a_worker_erases_their_interview,
        a_case_is_removed,
        an_upgrade_finds_a_removed_case,
    ],
)
def test_words_go_out_of_use_at_once_and_are_erased_when_the_last_hold_ends(plant, later, erasing):
    first, second = hold(plant), hold(plant)
    erasing(plant, later)
    sweep.sweep_once()
    assert plant.waiting() == interviews.list_interviews(plant.quality) == []
    assert interviews.list_drafts(plant.worker) == []
    assert "zzheld" not in plant.brief(task="Tap the valve").model_dump_json()

    holds.release_hold(plant.admin, hold_id=second)
    sweep.sweep_once()
    assert tables_holding("zzheld")
    assert "are erased" in holds.release_hold(plant.admin, hold_id=first).note
    assert (tables_holding("zzheld"), PostponedErasure.objects.count()) == (set(), 0)
    assert verify_chain(plant.auditor).errors == []


def test_an_interviewer_cannot_erase_a_transcript_or_its_drafts(plant):
    ref, held = transcript(plant), hold(plant)
    with pytest.raises(Conflict, match=held):
        interviews.discard(plant.quality, interview_id=ref)
    holds.release_hold(plant.admin, hold_id=held)
    assert [draft.account for draft in interviews.list_drafts(plant.worker)] == [WORDS]
    assert interviews.discard(plant.quality, interview_id=ref).erased
    assert tables_holding("zzheld") == set()


def test_a_declined_draft_is_kept_but_cannot_be_shared_and_the_worker_is_told(plant, as_):
    transcript(plant)
    (draft,), client = interviews.list_drafts(plant.worker), as_(plant.worker)
    assert "legal hold" not in client.get("/my/").text
    held = hold(plant)
    plant.observe()
    whisper = reverse("my:whisper", args=[Whisper.objects.get().pk])
    assert "A legal hold is in force" in client.get(whisper).text
    page = submit(client, reverse("my:draft", args=[InterviewDraft.objects.get().pk]), dismiss="")
    assert "A legal hold postpones erasure" in page.text
    assert "A legal hold is in force" in page.text
    with pytest.raises(NotFound):
        interviews.confirm_draft(
            plant.worker, draft_id=draft.draft_id, consent="granted", attribution="role"
        )
    assert InterviewDraft.objects.get().account == WORDS
    holds.release_hold(plant.admin, hold_id=held)
    assert InterviewDraft.objects.get().account == ""


@pytest.mark.parametrize("covers", ["the workspace", "the fragment", "another fragment"])
def test_a_rewording_that_the_worker_refused_is_kept_and_never_served(plant, covers):
    ref, other = plant.capture(), plant.capture("Another tip.")
    held = hold(plant, fragment_id={"the fragment": ref, "another fragment": other}.get(covers))
    plant.vote(plant.quality, ref, account=WORDS)
    plant.answer(plant.waiting()[0], consent="declined")
    plant.promote(ref)
    assert [one.guidance for one in plant.ask().guidance] == [ACCOUNT]
    assert bool(tables_holding("zzheld")) == (covers != "another fragment")
    holds.release_hold(plant.admin, hold_id=held)
    assert (tables_holding("zzheld"), plant.served()) == (set(), [ref])
    assert verify_chain(plant.auditor).errors == []


def test_the_sweep_erases_what_a_crash_after_the_release_left(plant, monkeypatch):
    held = hold(plant)
    plant.answer(plant.observe(WORDS), consent="declined")
    with monkeypatch.context() as crashed:
        crashed.setattr(erasure, "erase_postponed", lambda workspace: None)
        holds.release_hold(plant.admin, hold_id=held)
    assert tables_holding("zzheld")
    sweep.sweep_once()
    assert tables_holding("zzheld") == set()


def test_a_hold_keeps_no_secret_of_a_removed_webhook(plant):
    hook = webhooks.add_webhook(plant.operator, url="https://hooks.example.org/metis")
    hold(plant)
    webhooks.remove_webhook(plant.operator, webhook_id=hook.id)
    assert Webhook.objects.get().secret == ""
