import pytest

from audit.people import members
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound
from fragments import answering, capture, library
from fragments.lifecycle import whispers
from fragments.models import Fragment
from tests.plant import ACCOUNT, PUMP, tables_holding

PRIVATE = {"account": "My zzwrist hurt.", "title": "zzwrist", "work_as_imagined": "No zzwrist."}


def test_confirming_with_consent_stores_evidence(plant):
    asked = plant.observe(work_as_imagined="Wait for the alarm.")
    assert (asked.candidate.category, Fragment.objects.count()) == ("K7_sensory", 0)
    answer = plant.answer(asked, attribution="named")
    assert (answer.authority_layer, answer.validation_state) == ("evidence", "tier1_confirmed")
    shown = library.show_fragment(plant.quality, fragment_id=answer.fragment_id)
    assert (shown.account, shown.conditions, shown.confidence) == (ACCOUNT, PUMP, 0.25)
    assert (shown.consent.contributor, shown.provenance.observed_by) == (
        "human:worker",
        "agent:local",
    )
    assert shown.title == "Sensory cue: centrifugal_pump, high_load"


@pytest.mark.parametrize(
    ("response", "consent"),
    [
        ("confirm", "declined"),
        ("dismiss", "granted"),
        ("defer", "granted"),
        ("correct", "declined"),
    ],
)
def test_words_that_the_worker_did_not_agree_to_are_erased(plant, response, consent):
    asked = plant.observe(**PRIVATE, context={"area": "zzwrist"}, observation_id="zzwrist-1")
    assert tables_holding("zzwrist")
    more = {"corrected_text": "zzwrist again"} if response == "correct" else {}
    assert not plant.answer(asked, response, consent, free_text="zzwrist", **more).stored
    assert tables_holding("zzwrist") == set()


@pytest.mark.only_on("sqlite")  # only SQLite has files of ours
def test_declined_words_leave_the_database_files_too(committing_plant, settings):
    from pathlib import Path

    plant = committing_plant
    plant.answer(plant.observe(**PRIVATE), consent="declined")
    database = Path(settings.DATABASES["default"]["NAME"])
    files = list(database.parent.glob(f"{database.name}*"))
    assert database in files
    assert not [file for file in files if b"zzwrist" in file.read_bytes()]


def test_a_correction_erases_the_wording_that_it_replaces(plant):
    asked = plant.observe("My zzwrist hurt.", title="About a zzwrist")
    ref = plant.answer(asked, "correct", corrected_text="I changed my grip.").fragment_id
    assert plant.fragment(ref).current.account == "I changed my grip."
    assert tables_holding("zzwrist") == set()


def test_a_title_that_repeats_the_account_is_replaced(plant):
    assert ACCOUNT[:-1] not in plant.fragment(plant.capture(title=ACCOUNT)).current.title


def test_a_whisper_lapses_by_the_clock_and_is_erased_once(plant, later):
    asked = plant.observe(**PRIVATE)
    later(hours=71)
    assert len(plant.waiting()) == 1
    later(hours=1)
    assert plant.waiting() == []
    with pytest.raises(Conflict, match="lapsed"):
        plant.answer(asked)
    whispers.catch_up(plant.workspace)
    assert tables_holding("zzwrist") == set()
    assert len(plant.entries("whisper.lapsed")) == len(plant.entries("whisper_lapsed")) == 1


def test_the_sixth_whisper_in_eight_hours_is_deferred_and_spends_its_id(plant, later):
    for _ in range(5):
        plant.answer(plant.observe(), "dismiss")
    assert plant.observe(**PRIVATE, observation_id="SIXTH").deferred
    assert tables_holding("zzwrist") == set()
    assert not plant.observe(worker="human:colleague").deferred
    later(hours=8)
    assert not plant.observe().deferred
    with pytest.raises(Conflict, match="has been used"):
        plant.observe(**PRIVATE, observation_id="SIXTH")


def test_an_exact_retry_returns_the_waiting_whisper_and_records_nothing(plant):
    first = plant.observe(observation_id="A")
    length = len(plant.entries())
    again = plant.observe(observation_id="A")
    assert (again.repeated, again.whisper_id, len(plant.entries())) == (
        True,
        first.whisper_id,
        length,
    )


@pytest.mark.parametrize(
    "change", [{"account": "Other."}, {"worker": "human:colleague"}, {"context": {"site": "b"}}]
)
def test_any_other_reuse_of_an_id_is_refused(plant, change):
    plant.observe(observation_id="A")
    with pytest.raises(Conflict):
        plant.observe(observation_id="A", **change)


def test_only_the_addressee_answers_and_only_once(plant):
    asked = plant.observe()
    reply = {"whisper_id": asked.whisper_id, "response": "confirm", "consent": "granted"}
    with pytest.raises(NotFound):
        answering.answer_whisper(plant.colleague, **reply)
    for actor, named in ((plant.colleague, "human:worker"), (plant.relay, "human:colleague")):
        with pytest.raises(NotAllowed):
            answering.answer_whisper(actor, answered_by=named, **reply)
    answering.answer_whisper(plant.relay, answered_by="human:worker", **reply)
    assert plant.entries("fragment.confirmed")[0].facts["relayed_by"] == "service:relay"
    with pytest.raises(Conflict, match="answered"):
        plant.answer(asked)


def test_only_the_addressee_and_a_relay_see_a_waiting_whisper(plant):
    plant.observe()
    assert len(capture.list_pending_whispers(plant.worker)) == len(plant.waiting()) == 1
    assert capture.list_pending_whispers(plant.colleague) == []
    for actor in (plant.colleague, plant.quality, plant.auditor, plant.sensor, plant.agent):
        with pytest.raises(NotAllowed):
            capture.list_pending_whispers(actor, worker="human:worker")


def test_only_a_local_caller_enrols_a_worker_and_never_one_who_left(plant):
    said = {"observation_id": "A", "work_as_done": ACCOUNT, "context": PUMP}
    with pytest.raises(NotFound):
        capture.submit_observation(plant.sensor, worker="human:new", **said)
    with pytest.raises(NotAllowed):
        capture.submit_observation(plant.colleague, worker="human:worker", **said)
    assert plant.observe(worker="human:new").worker == "human:new"
    members.remove_member(plant.admin, uri="human:new")
    with pytest.raises(NotFound):
        plant.observe(worker="human:new")


@pytest.mark.parametrize(
    ("bad", "said"),
    [
        ({"account": " \u200b\n"}, "work_as_done is blank"),
        ({"account": "x" * 4_001}, "work_as_done has 4,001 characters; the limit is 4,000"),
        ({"account": "a\x00"}, "work_as_done holds a NUL"),
        ({"account": "\udc80"}, "work_as_done is not valid Unicode"),
        ({"account": 7}, "work_as_done must be text"),
        ({"category": "K18"}, "category is 'K18', but must be K1_procedural"),
        ({"worker": "agent:bot"}, "cannot be a worker"),
        ({"titel": "x"}, "did you mean title"),
    ],
    ids=range(8),
)
def test_bad_input_gets_one_sentence_and_changes_nothing(plant, bad, said):
    length = len(plant.entries())
    with pytest.raises(InvalidInput, match=said):
        plant.observe(**bad)
    assert len(plant.entries()) == length


@pytest.mark.parametrize("attribution", ["anonymous", "role", "group"])
def test_reviewers_learn_the_workers_name_only_if_they_chose_that(plant, attribution):
    ref = plant.answer(plant.observe(), attribution=attribution).fragment_id
    assert "human:" not in library.show_fragment(plant.quality, fragment_id=ref).model_dump_json()
