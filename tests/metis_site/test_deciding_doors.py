"""The commands and console pages for decisions, rulings and risk floors."""

import json

from django.urls import reverse

from audit.doors.pages import page_url
from audit.people.policy import set_policy
from fragments import assets
from retrieval.models import Escalation, RiskFloor, Ruling
from tests.console.browsing import submit
from tests.plant import AT_THE_PUMP, PASSWORD

IDLE = {**AT_THE_PUMP, "operating_mode": "idle"}
KILN = {"equipment_id": "K-1", "risk_class": "high"}
DECIDE = ("escalation", "decide", "ESC-00001", "--rationale", "I looked.", "--as")


def test_one_leads_look_does_not_widen_anothers_decision(metis, plant):
    ref, _ = plant.in_use(), plant.add("human:deputy", "escalation")
    for lot, looker in enumerate([["--as", "human:lead"], [], ["--as", "human:deputy"], []]):
        plant.ask(IDLE, material_lot=lot)
        said = metis("escalation", "show", "ESC-00001", *looker)
    assert "--through 4" in said
    metis(*DECIDE, "human:lead", "--outcome", "applies")
    assert Escalation.objects.get().decided_through == 1
    plant.add("human:third", "escalation")  # who looked without saying who they were
    metis(*DECIDE, "human:third", "--outcome", "applies")
    assert [plant.served(IDLE, material_lot=lot) for lot in range(4)] == [[ref], [ref], [], []]


def test_work_is_stopped_and_the_stop_is_lifted_from_the_command_line(metis, plant, tmp_path):
    (context := tmp_path / "context.json").write_text(json.dumps(KILN))
    metis("retrieve", "--context", context, "--intent", "Open the hatch.")
    assert "Open the hatch." in metis("escalation", "show", "ESC-00001")
    metis(*DECIDE, "human:lead", "--action", "stop")
    assert "where equipment is K-1" in metis("ruling", "list")
    assert plant.ask(KILN, risk_class="low").required_human_actions
    metis("stop", "lift", "STOP-00001", "--reason", "It has cooled.", "--as", "human:lead")
    assert plant.ask(KILN, risk_class="low").required_human_actions == []
    metis("escalation", "erase-intents", "ESC-00001")
    assert "hatch" not in metis("escalation", "show", "ESC-00001")


def test_a_stop_is_placed_listed_and_lifted_from_the_command_line(metis, plant, tmp_path):
    (scope := tmp_path / "scope.json").write_text('{"line": "2"}')
    place = ("stop", "place", "--reason", "It is cracked.", "--as", "human:quality")
    assert "until a quality lead lifts it" in metis(*place, "--equipment", "K-1")
    assert metis(*place, "--context", scope, "--hours", "2", "--json")["stop_id"] == "STOP-00002"
    assert "--equipment --context is required" in metis(*place, refused=True)
    lift = ("stop", "lift", "STOP-00001", "--reason", "Mended.", "--as")
    assert "needs the escalation role" in metis(*lift, "human:quality", refused=True)
    metis(*lift, "human:lead")
    assert [one["scope"] for one in metis("stop", "list", "--json")] == [{"line": "2"}]


def test_a_floor_is_added_and_removed_from_the_command_line(metis, plant, tmp_path):
    (conditions := tmp_path / "floor.json").write_text('{"equipment_id": "K-1"}')
    add = ("risk-floor", "add", "--conditions", conditions, "--at-least", "critical")
    metis(*add, "--as", "human:quality")
    assert plant.ask(KILN).risk_class_used == "critical"
    assert "1 more approval" in metis("risk-floor", "remove", "RF-00001", "--as", "human:quality")
    assert "human:quality" in metis("risk-floor", "list")
    metis("risk-floor", "remove", "RF-00001", "--as", "human:safety")
    assert metis("risk-floor", "list", "--json") == []


def test_a_floor_is_added_in_the_console_and_its_removal_is_signed(plant, as_):
    assets.save_assets(plant.quality, assets=[{"equipment_id": "K-1"}])
    client = as_(plant.quality)
    row = {"conditions__field": "equipment_id", "conditions__value": "K-1"}
    submit(client, reverse("admin:retrieval_riskfloor_add"), **row)
    floor = RiskFloor.objects.get()
    assert (floor.conditions, floor.at_least) == ({"equipment_id": "K-1"}, "high")
    assert "is needed to sign" in submit(client, page_url(floor)).text
    assert "1 more approval" in submit(client, page_url(floor), password=PASSWORD).text
    assert "2 more approvals" in submit(as_(plant.safety), page_url(floor), keep="").text


def test_under_signed_decisions_the_console_asks_a_password_for_all_but_a_stop(plant, as_):
    set_policy(plant.admin, signed_decisions_only=True)
    plant.ask(KILN)
    client, escalation = as_(plant.lead), Escalation.objects.get()
    url = page_url(escalation)
    assert "is needed to sign" in submit(client, url, action="proceed", rationale="Go.").text
    assert "is decided" in submit(client, url, action="stop", rationale="Let it cool.").text
    assert "Work that is stopped" in client.get(reverse("admin:index")).text
    end = page_url(escalation, "end")
    assert "is needed to sign" in submit(client, end, reason="Cool.").text
    assert "has ended" in submit(client, end, reason="Cool.", password=PASSWORD).text
    assert plant.ask(KILN, risk_class="low").verdict == "go"


def test_none_of_these_is_refused_beside_a_fragment_marked_as_applying(plant, as_):
    ref = plant.in_use()
    plant.ask(IDLE)
    url = page_url(Escalation.objects.get())
    page = submit(as_(plant.lead), url, none_apply="on", rationale="No.", **{ref: "applies"})
    assert "chose none of these" in page.text
    assert not Ruling.objects.exists()
