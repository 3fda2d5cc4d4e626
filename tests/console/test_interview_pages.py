"""The interviewer's pages and the worker's, filled in as a browser would."""

import json
from urllib.parse import urlencode

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from fragments.discovery import interviews
from fragments.models import Fragment, Interview, InterviewDraft
from tests.console.browsing import FormValues, opened, submit
from tests.fragments.test_interviews import TEAMS, answered, brought_in, finished

START, BRING_IN = "/admin/fragments/interviews/", "/admin/fragments/interviews/transcript/"
WORN = {
    "equipment_family": ["mill", "lathe"],
    "line": "3",
    "environmental_conditions": {"torque": {"above": 50, "unit": "Nm"}},
}


def draft_page():
    return reverse("my:draft", args=[InterviewDraft.objects.last().pk])


def test_a_link_fills_in_the_topic_and_conditions_for_either_kind_of_interview(plant, as_):
    query, client = (
        urlencode({"topic": "Worn tools", "context": json.dumps(WORN)}),
        as_(plant.quality),
    )
    assert f"{BRING_IN}?topic=Worn+tools" in client.get(f"{START}?{query}").text
    assert "Question 1 of 10" in submit(client, f"{START}?{query}", worker="Worker").text
    submit(client, f"{BRING_IN}?{query}", worker="worker", transcript="I ease off.")
    begun = Interview.objects.values_list("worker", "topic", "context")
    assert list(begun) == [("human:worker", "Worn tools", WORN)] * 2


@pytest.mark.parametrize("context", ["{", "[1]", '{"lien": "3"}'])
def test_a_link_with_broken_conditions_is_refused_and_not_widened(plant, as_, context):
    response = as_(plant.quality).get(START, {"context": context})
    assert (response.status_code, "link&#x27;s context" in response.text) == (422, True)


def test_the_capture_role_chooses_from_the_workers_and_a_reviewer_sees_none(plant, as_):
    assert "human:colleague" in as_(plant.add("human:observer", "capture")).get(START).text
    assert "colleague" not in as_(plant.quality).get(START).text


def test_a_file_with_two_speakers_need_not_be_chosen_twice(plant, as_):
    client, file = as_(plant.quality), SimpleUploadedFile("talk.vtt", TEAMS.encode("utf-16"))
    asked = submit(client, BRING_IN, worker="worker", file=file)
    labels = {label: name for name, label in asked.context["form"].labels.items()}
    assert ("“When it sounds" in asked.text, Interview.objects.exists()) == (True, False)
    form = FormValues(asked.text).values
    assert "which labels are the worker" in submit(client, BRING_IN, form).text
    listed = submit(client, BRING_IN, form | {labels["Pump Operator"]: "speaker"})
    assert "Suggested by cue words: Sensory cue" in listed.text
    mark = reverse("admin:mark_passage", args=[Interview.objects.get().pk]) + "?turn=1"
    assert "Sent" in submit(client, mark).text
    assert interviews.list_drafts(plant.worker)[0].category == "K7_sensory"


def test_the_interviewer_says_which_labels_are_the_worker_and_which_are_just_words(plant, as_):
    text = "Q: How?\nA: Two things.\nFirst: <b>vent</b> it.\nguest 2: I wedge it.\nA phone: Slowly."
    asked = submit(client := as_(plant.quality), BRING_IN, worker="worker", transcript=text)
    assert "<b>vent" not in asked.text
    name = {label: name for name, label in asked.context["form"].labels.items()}
    said = {name["A"]: "speaker", name["A phone"]: "speaker", name["First"]: "just_words"}
    submit(client, BRING_IN, FormValues(asked.text).values | said)
    kept = [turn["said"] for turn in Interview.objects.get().turns]
    assert kept == ["Two things. First: <b>vent</b> it.", "Slowly."]


def test_a_file_that_cannot_be_read_says_why_beside_the_field(plant, as_):
    file = SimpleUploadedFile("talk.pdf", b"%PDF-1.7")
    refused = submit(as_(plant.quality), BRING_IN, worker="worker", file=file)
    assert "talk.pdf is a PDF" in refused.context["form"].errors["file"][0]


def test_a_draft_that_is_shared_untouched_keeps_every_condition(plant, as_):
    context = {**WORN, "exclusion_conditions": [{"site": "north"}], "valid_until": "2099-01-01"}
    brought_in(plant, 1, context=context)
    submit(as_(plant.worker), draft_page(), consent="on")
    assert Fragment.objects.get().current.conditions == InterviewDraft.objects.get().context


def test_a_worker_corrects_the_words_and_the_limits_and_must_consent(plant, as_):
    finished(plant.worker)
    client, changes = as_(plant.worker), {"account": "Mine.", "kept": [], "work_as_imagined": ""}
    assert "Tick this to agree" in submit(client, draft_page(), **changes).text
    form = opened(client, draft_page())
    submit(client, draft_page(), form, consent="on", line="2", category="K9_heuristic", **changes)
    assert "You have answered that draft" in submit(client, draft_page(), form, consent="on").text
    kept = Fragment.objects.get().current
    assert (kept.account, kept.work_as_imagined, kept.category) == ("Mine.", "", "K9_heuristic")
    assert kept.conditions == {"equipment_family": "centrifugal_pump", "line": "2"}


def test_saying_no_to_one_draft_leads_to_the_next(plant, as_):
    brought_in(plant, 1, 2)
    first = reverse("my:draft", args=[InterviewDraft.objects.first().pk])
    assert "never at start-up" in as_(plant.worker).post(first, {"dismiss": ""}, follow=True).text


def test_an_answer_typed_after_the_other_person_finished_is_not_lost(plant, as_):
    ref = answered(plant.quality, worker="human:worker")
    url = reverse("my:interview", args=[Interview.objects.get().pk]) + "?question=newcomer"
    interviews.finish(plant.quality, interview_id=ref)
    page = as_(plant.worker).post(url, {"words": "They zzrush it."}).text
    assert ("is finished" in page, "They zzrush it." in page) == (True, True)


def test_stopping_with_nothing_typed_does_not_skip_the_question(plant, as_):
    ref = interviews.start(plant.worker).interview_id
    url = reverse("my:interview", args=[Interview.objects.get().pk]) + "?question=incident"
    assert "Carry on" in submit(as_(plant.worker), url, stop="").text
    assert interviews.show(plant.worker, interview_id=ref).next_question == "incident"


@pytest.mark.parametrize(("name", "space"), [("worker", "my"), ("quality", "admin")])
def test_either_person_can_erase_it_early(plant, as_, name, space):
    brought_in(plant, 1)
    url = reverse(f"{space}:discard_interview", args=[Interview.objects.get().pk])
    assert "The interview is erased" in submit(as_(getattr(plant, name)), url).text
    assert (Interview.objects.get().turns, InterviewDraft.objects.get().account) == ([], "")


def test_an_interview_warns_of_its_length_before_the_end(plant, as_):
    interviews.start(plant.worker)
    client, url = as_(plant.worker), reverse("my:interview", args=[Interview.objects.get().pk])
    pages = [
        submit(client, f"{url}?question={name}", words="A whine. " * 200).text
        for name in ("noticed", "expected")
    ]
    assert ["at most 4000 can be shared" in page for page in pages] == [False, True]
