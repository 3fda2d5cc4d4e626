"""`GET /v1/me/inbox`"""

from django.test import Client

from audit.people import keys
from fragments import terms
from metis_site.api import inbox
from tests.plant import Plant

IDS = {
    "whispers": "whisper_id",
    "reviews": "fragment_id",
    "escalations": "task_id",
    "changes": "change_id",
    "contributions": "fragment_id",
}


def read(plant, actor, maker=None):
    key = keys.create_key(maker or plant.operator, uri=actor.uri).key
    return Client(headers={"Authorization": f"Bearer {key}"}).get("/v1/me/inbox").json()


def waiting(plant, actor):
    found = read(plant, actor)
    return {kind: [one[name] for one in found[kind]] for kind, name in IDS.items() if found[kind]}


def test_each_person_is_shown_what_waits_for_them_and_nothing_of_anyone_elses(plant):
    both = plant.add("human:both", "worker", "reviewer", "relay")
    served, new, own = plant.in_use(), plant.capture(), plant.capture(worker=both.uri)
    whisper, task = plant.observe().whisper_id, plant.ask(risk_class="high").escalation_task_id
    terms.save_terms(plant.process, terms=[{"term": "high_load", "aliases": ["idle"]}])
    change = {"changes": ["CHG-00001"]}
    assert waiting(plant, plant.worker) == {"whispers": [whisper], "contributions": [new, served]}
    assert waiting(plant, plant.quality) == {"reviews": [new, own], **change}
    assert waiting(plant, both) == {"reviews": [new], "contributions": [own], **change}
    assert waiting(plant, plant.lead) == {"escalations": [task]}
    for actor in (plant.colleague, plant.agent, plant.relay, plant.admin, plant.auditor):
        assert waiting(plant, actor) == {}

    plant.vote(plant.quality, new)
    assert [one["your_approval"] for one in read(plant, plant.quality)["reviews"]] == [True, False]


def test_it_spans_workspaces_and_says_what_it_cut(plant, monkeypatch):
    monkeypatch.setattr(inbox, "MOST", 1)
    plant.observe(), plant.observe(), Plant("wsp_other").observe()
    found = read(plant, plant.worker)
    assert [one["workspace"]["id"] for one in found["whispers"]] == ["wsp_other", "wsp_test"]
    assert found["truncated"] == ["whispers"]
