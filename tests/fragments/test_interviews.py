"""Interviews and transcripts, through their verbs."""

import json
from pathlib import Path

import pytest

from audit.chain.verification import verify_chain
from audit.people import members
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound
from fragments import assets, library, storing
from fragments.discovery import interviews
from fragments.interviewing import access, script, suggestions
from fragments.models import Fragment, Interview, SharedDraft
from fragments.taxonomy import Category
from metis_site.models import Delivery
from metis_site.ops import sweep
from metis_site.workers.download import held_about
from review import erasure, holds
from tests.fragments.test_drafting import completion, model  # noqa: F401 - a fixture
from tests.plant import CAST, Plant, tables_holding

PUMPS = {"equipment_family": "centrifugal_pump"}
ANSWERS = {
    "incident": "Last zzMay the seal nearly went.",
    "noticed": "It sounds zzdull.",
    "action": "Ease off.",
    "category": "K7",
    "k7_1": "Like a wet drum.",
    "procedure": "Wait for the alarm.",
    "when_not": "During start-up.",
}
TEAMS = (Path(__file__).with_name("transcripts") / "teams.vtt").read_text(encoding="utf-8")
TEAMS = TEAMS.replace("dull", "zzdull").replace("listen for", "zzlisten for")


def answered(actor, **more):
    ref = interviews.start(actor, context=PUMPS, **more).interview_id
    for question, words in ANSWERS.items():
        interviews.answer(actor, interview_id=ref, question=question, words=words)
    return ref


def finished(actor, **more):
    return interviews.finish(actor, interview_id=answered(actor, **more)).interview_id


def brought_in(plant, *marked, **more):
    ref = interviews.bring_in(
        plant.quality, worker="human:worker", transcript=TEAMS, speaker="Pump Operator", **more
    ).interview_id
    for turn in marked:
        interviews.mark_passage(plant.quality, interview_id=ref, turn=turn)
    return ref


def confirm(actor, draft_id="DR-00001", attribution="anonymous", **more):
    return interviews.confirm_draft(
        actor, draft_id=draft_id, consent="granted", attribution=attribution, **more
    )


def test_an_interview_becomes_guidance_in_the_workers_own_words(plant):
    finished(plant.worker)
    assert not Fragment.objects.exists()
    fragment = confirm(plant.worker)
    assert fragment.current.account.splitlines() == [
        "What I do: Ease off.",
        "What I notice: It sounds zzdull.",
        "Compared with normal: Like a wet drum.",
        "When not to: During start-up.",
    ]
    assert (fragment.current.category, fragment.current.work_as_imagined) == (
        "K7_sensory",
        "Wait for the alarm.",
    )
    assert plant.served() == []
    plant.promote(fragment.ref)
    assert plant.served() == [fragment.ref]


@pytest.mark.parametrize("said", ["It works on P-101 but never on P-102.", "Solo en P-101."])
def test_when_not_to_reaches_reviewers_as_it_was_said_and_makes_no_condition(plant, said):
    assets.save_assets(plant.quality, assets=[{"equipment_id": f"P-10{n}"} for n in (1, 2)])
    ref = answered(plant.worker)
    interviews.answer(plant.worker, interview_id=ref, question="when_not", words=said)
    interviews.finish(plant.worker, interview_id=ref)
    shared = confirm(plant.worker).current
    assert (shared.account.splitlines()[-1], shared.conditions) == (f"When not to: {said}", PUMPS)


def test_it_resumes_at_the_first_open_question_and_either_person_can_answer(plant):
    ref = interviews.start(plant.quality, worker="human:Worker").interview_id
    interviews.answer(plant.quality, interview_id=ref, question="incident", words="A leak.")
    interviews.answer(plant.worker, interview_id=ref, question="noticed")
    assert interviews.show(plant.worker, interview_id=ref).next_question == "expected"
    with pytest.raises(Conflict, match="What did you do"):
        interviews.finish(plant.quality, interview_id=ref)
    for question, words in [("action", None), ("category", "K99"), ("k7_1", "Too soon.")]:
        with pytest.raises(InvalidInput):
            interviews.answer(plant.worker, interview_id=ref, question=question, words=words)


def test_each_category_has_two_follow_ups_of_its_own():
    asked = [script.questions({"category": category.value}) for category in Category]
    assert {len(questions) for questions in asked} == {script.LENGTH}
    assert len({str(one.text) for questions in asked for one in questions}) == 8 + 2 * 17


def test_another_category_leaves_the_old_follow_ups_out_of_the_draft(plant):
    ref = answered(plant.worker)
    interviews.answer(plant.worker, interview_id=ref, question="category", words="K4")
    interviews.finish(plant.worker, interview_id=ref)
    assert "wet drum" not in interviews.list_drafts(plant.worker)[0].account


def test_a_second_tap_makes_no_second_interview_draft_or_fragment(plant):
    assert interviews.start(plant.colleague) == interviews.start(plant.colleague)
    ref = finished(plant.worker)
    interviews.finish(plant.worker, interview_id=ref)
    assert len(interviews.list_drafts(plant.worker)) == 1
    confirm(plant.worker)
    with pytest.raises(Conflict, match="already, as TF-00001"):
        confirm(plant.worker)
    assert brought_in(plant, 1) == brought_in(plant)
    with pytest.raises(Conflict, match="has gone to the worker already"):
        brought_in(plant, 1)


def test_only_the_worker_and_the_interviewer_see_it_and_only_the_worker_shares_it(plant):
    ref = brought_in(plant, 1)
    elsewhere = Plant("wsp_other")
    others = [getattr(plant, name) for name in CAST.keys() - {"worker", "quality"}]
    for actor in (*others, plant.operator, elsewhere.worker, elsewhere.quality):
        for verb in (interviews.show, interviews.list_turns, interviews.discard):
            with pytest.raises(NotFound):
                verb(actor, interview_id=ref)
    for actor in (*others, plant.quality, plant.local):
        with pytest.raises((NotFound, NotAllowed)):
            confirm(actor)
    assert (
        interviews.list_interviews(plant.process) == interviews.list_drafts(plant.colleague) == []
    )
    assert len(interviews.list_turns(plant.worker, interview_id=ref)) == 2
    members.set_member(plant.admin, uri="human:quality", roles=["auditor"])
    with pytest.raises(NotFound):
        interviews.show(plant.quality, interview_id=ref)


@pytest.mark.parametrize("name", ["colleague", "lead", "auditor", "admin", "agent", "relay"])
def test_only_reviewers_and_the_capture_role_interview_others(plant, name):
    with pytest.raises(NotAllowed):
        interviews.start(getattr(plant, name), worker="human:worker")
    with pytest.raises(NotAllowed):
        interviews.bring_in(getattr(plant, name), worker="human:worker", transcript="Words.")


def test_a_reviewer_does_not_learn_who_is_a_worker_but_the_capture_role_is_told(plant):
    with pytest.raises(NotFound, match="not a worker here"):
        interviews.start(plant.sensor, worker="human:new")
    finished(plant.quality, worker="human:new")
    assert len(interviews.list_drafts(plant.add("human:new", "worker"))) == 1


def test_sharing_a_draft_reads_on_the_chain_and_to_reviewers_just_like_an_offer(plant):
    def trace(share):
        before = len(plant.entries())
        shown = library.show_fragment(plant.quality, fragment_id=share().ref)
        return shown.provenance.model_dump(exclude={"observed_at"}), [
            (entry.action, sorted(entry.facts), [row[0] for row in entry.facts.get("changes", ())])
            for entry in plant.entries()[before:]
        ]

    plant.capture()  # Metis joins the chain when it first speaks
    finished(plant.quality, worker="human:worker")
    offer = {"account": "Tap it.", "context": PUMPS, "attribution": "anonymous", "category": "K7"}
    assert trace(lambda: confirm(plant.worker)) == trace(
        lambda: storing.offer_know_how(plant.colleague, **offer)
    )
    chain = plant.chain_text()
    assert [said for said in ("human:worker", "human:quality", "zz") if said in chain] == []
    senders = [entry.sender for entry in plant.entries() if entry.method == "task.create"]
    assert senders.count(plant.fragment("TF-00002").consent.pseudonym.uri) == 1


def test_the_interviewer_sees_the_same_whatever_the_worker_does_with_the_drafts(plant, as_):
    ref, client = brought_in(plant, 1, 2), as_(plant.quality)

    def seen():
        page = client.get(f"/admin/fragments/interviews/{Interview.objects.get().pk}/").text
        turns = interviews.list_turns(plant.quality, interview_id=ref)
        return interviews.list_interviews(plant.quality), turns, page[page.index("<main") :]

    before = seen()
    confirm(plant.worker, account="In other words.")
    interviews.dismiss_draft(plant.worker, draft_id="DR-00002")
    assert seen() == before


def test_words_that_the_worker_may_refuse_leave_the_interviewers_pages(plant, as_):
    talk, guided = brought_in(plant, 1), answered(plant.quality, worker="human:worker")
    interviews.finish(plant.quality, interview_id=guided)
    first, second = (f"/admin/fragments/interviews/{one.pk}/" for one in Interview.objects.all())
    pages = [first, f"{first}mark/?turn=1", f"{first}mark/?turn=2", second]
    seen = [as_(plant.quality).get(page).text for page in [*pages, f"{second}?question=noticed"]]
    seen += [repr(interviews.list_interviews(plant.quality))]
    assert not [text for text in seen if "ease off" in text.lower() or "dull" in text]
    assert "never at start-up" in seen[0]
    assert "zzdull" in interviews.list_turns(plant.worker, interview_id=talk)[0].said


def test_one_interview_is_not_shared_partly_by_name(plant):
    brought_in(plant, 1, 2)
    confirm(plant.worker)
    with pytest.raises(Conflict, match="reviewers could tell"):
        confirm(plant.worker, "DR-00002", "named")
    assert confirm(plant.worker, "DR-00002", "group").ref == "TF-00002"


def test_a_marked_passage_goes_to_its_worker_with_a_mail_that_holds_no_words(plant):
    ref = brought_in(plant, context=PUMPS)
    turns = interviews.list_turns(plant.quality, interview_id=ref)
    assert [turn.suggested for turn in turns] == [Category.K7, None]
    assert interviews.list_drafts(plant.worker) == []
    interviews.mark_passage(
        plant.quality, interview_id=ref, turn=1, words="I zzease off.", when_not="At start-up."
    )
    (draft,) = interviews.list_drafts(plant.worker)
    assert draft.account == "I zzease off.\nWhen not to: At start-up."
    assert draft.context == PUMPS
    assert Delivery.objects.get(kind="interview.drafted").recipient == plant.worker.participant
    assert tables_holding("zzease") == {"fragments_interviewdraft"}
    assert tables_holding("Thanks for coming") == tables_holding("Pump Operator") == set()
    interviews.dismiss_draft(plant.worker, draft_id=draft.draft_id)
    assert tables_holding("zzease") == set()


def test_there_is_a_limit_to_what_one_worker_is_sent(plant, monkeypatch):
    monkeypatch.setattr(interviews, "MOST_PASSAGES", 1)
    monkeypatch.setattr(access, "MOST_UNDER_WAY", 1)
    with pytest.raises(Conflict, match="which is the most"):
        brought_in(plant, 1, 2)
    with pytest.raises(Conflict, match="finish or erase one"):
        interviews.start(plant.quality, worker="human:worker")


@pytest.mark.both_databases
def test_all_but_the_confirmed_words_are_erased_when_it_lapses(plant, later, settings):
    settings.METIS_CLOCK_LEAP_HOURS = 1_000
    ref = brought_in(plant, 1, topic="zztopic")
    answered(plant.colleague)
    later(days=10)
    interviews.mark_passage(plant.quality, interview_id=ref, turn=2, words="Never zzthen.")
    confirm(plant.worker, account="Corrected.")
    later(days=10)
    sweep.sweep_once()
    assert (tables_holding("zzMay"), len(interviews.list_drafts(plant.worker))) == (set(), 1)
    later(days=5)
    with pytest.raises(NotFound, match="may have lapsed"):  # before any sweep
        confirm(plant.worker, "DR-00002")
    assert sweep.sweep_once().errors == sweep.sweep_once().errors == []
    for words in ("zzdull", "zzlisten", "zzthen", "zztopic"):
        assert tables_holding(words) == set()
    assert set(Interview.objects.values_list("worker", "interviewer")) == {("", None)}
    assert not SharedDraft.objects.exists()
    assert len(plant.entries("interview.lapsed")) == 2
    assert plant.fragment("TF-00001").current.account == "Corrected."
    assert verify_chain(plant.auditor).verified


def test_erasing_a_fragment_erases_the_transcript_behind_it_and_spares_other_drafts(plant):
    brought_in(plant, 1, 2)
    erasure.erase_fragment(plant.worker, fragment_id=confirm(plant.worker).ref)
    assert tables_holding("zzdull") == set()
    assert [draft.draft_id for draft in interviews.list_drafts(plant.worker)] == ["DR-00002"]


@pytest.mark.both_databases
def test_a_worker_who_has_only_been_interviewed_can_download_and_erase_it_all(plant, as_):
    finished(plant.quality, worker="human:worker")
    brought_in(plant, 2)
    interviews.start(plant.colleague, topic="zzother")
    client = as_(plant.worker)
    guided, transcript = client.get("/my/download/").json()["interviews"]["given"]
    assert guided["answers"]["incident"] == ANSWERS["incident"]
    assert "zzdull" in transcript["turns"][0]["said"]
    assert transcript["drafts"][0]["account"] == "One thing: never at start-up."
    assert "zzdull" not in str(held_about(plant.quality.participant))
    hold = holds.place_hold(plant.admin, reason="A claim.")
    client.post("/my/erase/")
    assert tables_holding("zzdull")
    holds.release_hold(plant.admin, hold_id=hold.hold_id)
    assert tables_holding("zzdull") == tables_holding("zzMay") == set()
    assert held_about(plant.worker.participant)["interviews"]["given"] == []
    assert tables_holding("zzother") == {"fragments_interview"}
    assert verify_chain(plant.auditor).verified


def test_erasing_an_interviewer_takes_their_words_and_leaves_the_workers(plant):
    brought_in(plant, 1, topic="zztopic")
    assert "zzlisten" in str(held_about(plant.quality.participant)["interviews"]["led"])
    erasure.erase_person(plant.quality, uri="human:quality")
    assert tables_holding("zzlisten") == tables_holding("zztopic") == set()
    assert "zzdull" in confirm(plant.worker).current.account


def test_the_model_reads_only_with_leave_and_gives_only_turns_and_categories(plant, model):  # noqa: F811
    picks = [{"turn": 2, "category": "K9", "words": "zzmade up"}, {"turn": 7, "category": "K1"}, 3]
    model.body = completion(json.dumps({"passages": [*picks, {"turn": 1, "category": "K99"}]}))
    brought_in(plant, topic="Not for the model.")
    assert (suggestions.suggest_waiting(), model.asked) == (0, [])
    ref, model.status = brought_in(plant, model_may_read=True), 500
    assert suggestions.suggest_waiting() == 0
    model.status = 200
    assert (suggestions.suggest_waiting(), suggestions.suggest_waiting()) == (1, 0)
    turns = interviews.list_turns(plant.quality, interview_id=ref)
    assert [(turn.suggested, turn.suggested_by) for turn in turns] == [
        (Category.K7, None),
        (Category.K9, "stand-in"),
    ]
    assert "zzdull" in str(model.asked)
    assert "human:" not in str(model.asked)
    assert (tables_holding("zzmade"), interviews.list_drafts(plant.worker)) == (set(), [])
