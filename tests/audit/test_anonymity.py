"""What a reviewer could use to tell whose an anonymous fragment is."""

import json

import pytest
from django.urls import reverse

from audit.chain import export, reading
from audit.doors.pages import page_url
from audit.people import keys, members
from audit.refusals import Conflict, NotAllowed
from fragments import answering


def contribute(plant, worker, attribution="anonymous"):
    return plant.answer(plant.observe(worker=worker), attribution=attribution).fragment_id


@pytest.mark.parametrize("worker", ["human:aaa-new", "human:lead", "human:process"])
def test_no_page_of_a_reviewers_member_list_changes_when_someone_is_first_observed(plant, worker):
    def pages():
        return [members.list_members(plant.quality, offset=n, limit=2) for n in range(0, 14, 2)]

    before = pages()
    contribute(plant, worker)
    assert pages() == before
    assert "worker" not in str(before)
    for reader in (plant.admin, plant.auditor):
        assert "worker" in {m.uri: m.roles for m in members.list_members(reader)}[worker]


def test_a_reviewer_cannot_follow_a_member_or_a_key_through_the_entries(plant, as_):
    contribute(plant, "human:lead")
    enrolment = plant.entries("member.roles_set")[-1]
    key = keys.create_key(plant.lead, uri="human:lead")

    def seen_by(actor):
        listed = reading.read_entries(actor, offset=0, limit=1_000)
        return [
            key.id in str(listed),
            "membership" in str(listed),
            "escalation" in str(reading.explain_entry(actor, seq=enrolment.seq)),
            "rolegrant" in as_(actor).get(page_url(enrolment)).text,
        ]

    assert seen_by(plant.quality) == [False] * 4
    assert seen_by(plant.auditor) == [True] * 4


@pytest.mark.parametrize("way", ["held a role", "is given one later", "contested"])
def test_a_reviewer_exports_the_chain_unless_it_would_name_a_contributor(plant, way):
    plant.add("human:safety", "worker")  # ahead of time, which ties them to nothing
    contribute(plant, "human:safety")
    ref = plant.promote(contribute(plant, "human:new"))
    assert json.loads("".join(export.export_chain(plant.quality)))["audit"]
    if way == "held a role":
        contribute(plant, "human:lead")
    elif way == "contested":
        plant.contest(plant.local, ref, raised_by="human:lead")
    else:
        plant.add("human:new", "reviewer")
    with pytest.raises(NotAllowed, match="an auditor can"):
        export.export_chain(plant.quality)
    assert json.loads("".join(export.export_chain(plant.auditor)))["audit"]


def test_a_relay_cannot_try_names_against_an_answered_whisper(plant):
    contribute(plant, "human:worker")
    assert (
        "also a relay" in members.add_member(plant.admin, uri="human:quality", roles=["relay"]).note
    )
    answer = {"whisper_id": "WH-00001", "response": "confirm", "consent": "granted"}
    refusals = set()
    for guess in ("human:worker", "human:colleague"):
        with pytest.raises(Conflict) as refusal:
            answering.answer_whisper(plant.quality, answered_by=guess, **answer)
        refusals.add(str(refusal.value))
    assert len(refusals) == 1


def test_a_worker_is_warned_that_erasing_everything_ties_named_and_unnamed_together(plant, as_):
    client = as_(plant.worker)
    warned = []
    for attribution in ("anonymous", "named"):
        contribute(plant, "human:worker", attribution)
        warned.append("could guess" in client.get(reverse("my:erase_everything")).text)
    assert warned == [False, True]
