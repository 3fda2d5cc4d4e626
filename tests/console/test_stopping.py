"""Stops and risk floors in the console: nothing is stopped, floored or lost by a slip."""

import pytest
from django.urls import reverse

from audit.doors.pages import page_url
from audit.people import members
from fragments import assets
from fragments.models import Asset
from metis_site.ops.sweep import sweep_once
from retrieval import floors, stops
from retrieval.models import Escalation, Stop

PLACE, ADD_FLOOR = reverse("admin:retrieval_stop_add"), reverse("admin:retrieval_riskfloor_add")
KILN = {"equipment_id": "K-1", "risk_class": "high"}


def test_an_asset_and_a_decided_escalation_each_offer_a_stop_on_their_machine(plant, as_):
    assets.save_assets(plant.quality, assets=[{"equipment_id": "K-1"}])
    plant.decide(plant.ask(KILN), action="proceed")
    link = f"{PLACE}?workspace=wsp_test&amp;equipment_id=K-1"
    for row in (Asset.objects.get(), Escalation.objects.get()):
        assert link in as_(plant.quality).get(page_url(row)).text
        assert link not in as_(plant.auditor).get(page_url(row)).text
    assert 'value="K-1"' in as_(plant.lead).get(link.replace("&amp;", "&")).text


@pytest.mark.parametrize(
    ("typed", "scope"),
    [
        ({"context-field": "line", "context-value": "2"}, {"line": "2"}),
        (
            {"equipment_id": "K-1", "context-field": "trigger_context", "context-value": "smoke"},
            {"equipment_id": "K-1", "trigger_context": "smoke"},
        ),
        ({"equipment_id": "K-1", "context-field": "line", "context-value": ""}, None),
        ({"equipment_id": " "}, None),
    ],
)
def test_the_form_places_just_what_was_typed(plant, as_, typed, scope):
    page = as_(plant.lead).post(PLACE, {"workspace": "wsp_test", "reason": "Hot.", **typed})
    assert [one.scope for one in stops.list_stops(plant.lead)] == [scope] * bool(scope)
    assert scope or ("Nothing was saved" in page.text and "Hot." in page.text)


def test_a_stop_on_an_unknown_machine_never_looks_as_if_it_held(plant, as_):
    assets.save_assets(plant.quality, assets=[{"equipment_id": "K-1", "description": "Big kiln"}])
    lead, typed = as_(plant.lead), {"workspace": "wsp_test", "reason": "Hot."}
    placed = lead.post(PLACE, typed | {"equipment_id": "big kiln"}, follow=True)
    for page in (placed, lead.get(page_url(Stop.objects.get()))):
        assert "may not hold" in page.text
        assert "Did you mean K-1?" in page.text
        assert "The work is stopped" not in page.text
    placed = lead.post(PLACE, typed | {"equipment_id": "K-1"}, follow=True)
    assert "The work is stopped" in placed.text
    assert "may not hold" not in placed.text


def test_the_second_of_two_leads_still_stops_the_work(plant, as_):
    plant.decide(plant.ask(KILN), action="proceed")
    typed = {"through": 1, "action": "stop", "rationale": "It is glowing."}
    late = as_(plant.add("human:deputy", "escalation"))
    page = late.post(page_url(Escalation.objects.get()), typed, follow=True)
    assert "The work is stopped" in page.text
    assert plant.ask(KILN).verdict == "stop"


@pytest.mark.parametrize("loss", ["role", "membership", "session"])
def test_a_lead_who_can_no_longer_stop_the_work_is_told_so(plant, as_, loss):
    plant.ask(KILN)
    browser = as_(plant.lead)
    if loss == "role":
        members.set_member(plant.admin, uri=plant.lead.uri, roles=["capture"])
    elif loss == "membership":
        members.remove_member(plant.admin, uri=plant.lead.uri)
    else:
        browser.logout()
    typed = {"through": 1, "action": "stop", "rationale": "It is glowing."}
    assert (
        "Nothing was saved"
        in browser.post(page_url(Escalation.objects.get()), typed, follow=True).text
    )


@pytest.mark.parametrize(
    ("field", "value", "said", "can_confirm"),
    [
        ("equipment_id", "", "has a blank value", False),
        ("", "", "holds in the whole plant", True),
        (
            "equipment_id",
            "BOILER-9",
            "Neither the register nor the vocabulary has the machine",
            True,
        ),
    ],
)
def test_a_floor_that_may_be_a_slip_is_not_added_at_once(
    plant, as_, field, value, said, can_confirm
):
    typed = {"workspace": "wsp_test", "at_least": "high", "conditions-kind": "only"}
    typed |= {"conditions-field": field, "conditions-value": value}
    reviewer = as_(plant.quality)
    page = reviewer.post(ADD_FLOOR, typed)
    assert said in page.text
    assert floors.list_floors(plant.quality) == []
    reviewer.post(ADD_FLOOR, typed | {"previewed": page.context["form"]["previewed"].value() or ""})
    assert len(floors.list_floors(plant.quality)) == can_confirm


def test_reviewers_are_told_when_a_floors_removal_waits_for_them(plant, as_, mailoutbox):
    floors.remove_floor(plant.quality, floor_id=plant.floor({"line": "2"}))
    sweep_once()
    told = {one.to[0] for one in mailoutbox if "RF-00001" in one.subject}
    assert told == {"process@example.org", "safety@example.org"}
    for reviewer, waits in ((plant.process, True), (plant.quality, False)):
        assert ("RF-00001" in as_(reviewer).get(reverse("admin:index")).text) == waits
