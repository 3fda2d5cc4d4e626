"""Saved scenarios, and which of them a change would break."""

import random
import re
from html import unescape
from urllib.parse import urlsplit

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection, transaction
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from audit.chain.verification import verify_chain
from audit.doors.pages import page_url
from audit.people import policy
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound
from fragments import assets, terms
from fragments.models import Asset, WaitingChange
from retrieval import floors
from retrieval.admin.trial import trial_query
from retrieval.models import Escalation, RiskFloor
from retrieval.scenarios import previews, running, saving
from retrieval.scenarios.models import Scenario
from retrieval.scenarios.rehearsal import CandidateIndex, Rules
from review import briefing, erasure, reviews
from tests.console.browsing import FormValues, opened, submit
from tests.plant import AT_THE_PUMP, PUMP, Plant, sql, tables_holding

AT_P1 = {"equipment_id": "P-1", "operating_mode": "high_load", "risk_class": "low"}


def save(plant, name="Pump", context=AT_THE_PUMP, served=("TF-00001",), **more):
    return saving.save_scenario(plant.quality, name=name, context=context, served=served, **more)


def differing(plant):
    record = running.run_scenarios(plant.auditor)
    return {one.name: one.differences for one in record.scenarios if not one.passed}


def names(preview):
    return [one.scenario.name for one in preview.broken]


def link(response, words):
    return unescape(re.search(f'href="([^"]+)">{words}', response.text)[1])


def with_scenarios():
    """One fragment, and scenarios that hold."""
    plant = Plant()
    plant.in_use()
    assets.save_assets(
        plant.quality, assets=[{"equipment_id": "P-1", "equipment_family": "centrifugal_pump"}]
    )
    save(plant, escalates=False)
    save(plant, "By its tag", AT_P1)
    save(plant, "Idle", {**AT_THE_PUMP, "operating_mode": "idle"}, [], escalates=True)
    save(plant, "Mixer", {"equipment_family": "mixer", "risk_class": "low"}, [], escalates=False)
    assert differing(plant) == {}
    return plant


@pytest.fixture(scope="module")
def built(snapshot):
    return snapshot(with_scenarios)


@pytest.fixture
def kept(db, built):
    return built.restore()


def test_saving_again_changes_nothing_and_a_replacement_gets_a_new_id(kept):
    length = len(kept.entries())
    assert save(kept, served=["tf-1"], escalates=False).scenario_id == "SC-00001"
    with pytest.raises(Conflict, match="taken by SC-00001"):
        save(kept, served=[])
    with pytest.raises(InvalidInput, match="TF-00009, but there is no such fragment"):
        save(kept, "Other", served=["TF-9"])
    assert len(kept.entries()) == length
    assert save(kept, served=[], replace=True).scenario_id == "SC-00005"
    assert differing(kept) == {"Pump": ["TF-00001 is served, but is not expected."]}
    saving.remove_scenario(kept.process, scenario_id="SC-00005")
    with pytest.raises(NotFound):
        saving.remove_scenario(kept.process, scenario_id="SC-00005")
    assert [one.name for one in saving.list_scenarios(kept.lead)] == ["By its tag", "Idle", "Mixer"]
    assert "By its tag" not in kept.chain_text()
    assert verify_chain(kept.auditor).verified


def test_nothing_is_saved_past_the_limit(kept, monkeypatch):
    monkeypatch.setattr(saving, "MOST_SAVED", 5)
    monkeypatch.setattr(saving, "_UNDER_ONE_LOCK", 1)
    two = [{"name": name, "context": AT_THE_PUMP, "served": []} for name in "ab"]
    with pytest.raises(Conflict, match="At most 5"):
        saving.save_scenarios(kept.quality, scenarios=two)
    assert Scenario.objects.count() == 4


def test_a_run_counts_the_rulings_in_force_and_names_them(kept):
    kept.decide(kept.ask(operating_mode="idle"), "does_not_apply")
    (idle,) = [one for one in running.run_scenarios(kept.lead).scenarios if not one.passed]
    assert idle.differences == ["It is expected to escalate, but does not."]
    assert len(idle.rulings) == 1


def test_a_quality_lead_runs_only_the_saved_scenarios(kept):
    own = [{"name": "Mine", "context": AT_THE_PUMP, "served": ["TF-00001"]}]
    assert running.run_scenarios(kept.auditor, scenarios=own).passed == 1
    with pytest.raises(NotAllowed):
        running.run_scenarios(kept.lead, scenarios=own)


def test_a_run_says_when_the_rules_changed_under_it(kept, monkeypatch):
    run = running.run
    for act, is_told in ((kept.ask, False), (lambda: kept.floor({"site": "north"}), True)):
        monkeypatch.setattr(running, "run", lambda *given, act=act: (act(), run(*given))[1])
        assert running.run_scenarios(kept.lead).changed_meanwhile is is_told


def test_a_scenario_that_was_altered_outside_metis_fails_until_it_is_saved_anew(kept):
    sql("UPDATE retrieval_scenario SET escalates = NULL WHERE number = 1")
    assert "changed outside Metis" in differing(kept)["Pump"][0]
    save(kept)
    assert differing(kept) == {}


@pytest.mark.both_databases
def test_erasing_a_fragment_erases_the_names_of_its_scenarios(kept):
    save(kept, "zzquoted"), save(kept, "zzquoted, unlike tf-00001", served=[])
    erasure.erase_fragment(kept.worker, fragment_id="TF-00001")
    assert tables_holding("zzquoted") == set()
    assert Scenario.objects.filter(name="Mixer").exists()


@pytest.mark.slow
def test_a_rehearsal_agrees_with_the_gate_and_a_preview_with_the_change_itself(plant):
    draw = random.Random(20)
    values = {
        "equipment_id": ["P-1", "P1", "P-2", "old pump", "M-1"],
        "equipment_family": ["pump", "screw_pump", "mixer"],
        "line": ["a", "b"],
        "operating_mode": ["high_load", "full load", "idle"],
        "trigger_context": ["leak", "noise"],
        "role": ["operator", "fitter"],
    }

    def some(chance):
        return {name: draw.choice(each) for name, each in values.items() if draw.random() < chance}

    policy.set_policy(plant.admin, whisper_budget=100, near_miss_ignores=["trigger_context"])
    terms.save_terms(plant.quality, terms=[{"term": "screw_pump", "parents": ["pump"]}])
    register = [{"equipment_id": "P-1", "equipment_family": "screw_pump", "line": "a"}]
    assets.save_assets(plant.quality, assets=register)
    raised = plant.floor({"trigger_context": "leak", "line": "a"})
    plant.floor({"equipment_family": "mixer"}, "moderate")
    for conditions in (
        {"equipment_family": "pump", "operating_mode": "high_load"},
        {"equipment_id": ["P-1", "P-2"], "trigger_context": "noise"},
        {"line": "a", "exclusion_conditions": [{"equipment_family": "mixer"}]},
        {"role": "operator"},
        {"equipment_family": "mixer", "risk_class": "moderate"},
    ):
        plant.in_use(str(conditions), conditions)
    exact = plant.capture("Exact.", {"equipment_family": "pump", "line": "b"})
    plant.promote(exact, "promoted_to_controlled")
    asked = [
        Scenario(
            name=str(n),
            context=some(0.5) | {"risk_class": draw.choice(["low"] * 4 + ["moderate", "high"])},
            role=draw.choice(["", "", "fitter"]),
        )
        for n in range(60)
    ]
    rules, holding = Rules.in_force(plant.workspace.pk), []
    completed = rules.complete(asked)
    shelf = CandidateIndex.read(plant.workspace.pk, completed)
    for one, situation in zip(asked, completed, strict=True):
        rehearsed = rules.answer(situation, one.role, shelf)
        if rehearsed.refusal:
            with pytest.raises(InvalidInput):
                running.answer_now(plant.workspace.pk, one.context, one.role)
            continue
        assert rehearsed == running.answer_now(plant.workspace.pk, one.context, one.role)
        expected = {"served": rehearsed.served, "escalates": rehearsed.escalates}
        holding.append(
            {"name": one.name, "context": one.context, "role": one.role or None, **expected}
        )
    saving.save_scenarios(plant.quality, scenarios=holding)

    here = plant.workspace.pk
    aliases = [
        terms.TermInput(term="high_load", aliases=["full load"]),
        terms.TermInput(term="P-1", aliases=["old pump"]),
    ]
    moved = [assets.AssetInput(equipment_id=name, line="b") for name in ("P-1", "P-2")]
    successor = plant.capture("New.", {"equipment_family": "mixer"})
    plant.vote(plant.quality, successor, supersedes="TF-00003")
    review = reviews.find_open(plant.fragment(successor))
    changes = [
        (previews.of_loading(here, aliases), lambda by: terms.save_terms(by, terms=aliases)),
        (previews.of_loading(here, moved), lambda by: assets.save_assets(by, assets=moved)),
        (
            previews.of_adding_floor(here, {"line": "b"}, "high"),
            lambda _: plant.floor({"line": "b"}),
        ),
        (
            previews.of_removing_floor(here, raised),
            lambda by: floors.remove_floor(by, floor_id=raised),
        ),
        (
            previews.of_review(review)[0],
            lambda by: by is plant.safety and plant.vote(by, successor),
        ),
    ]
    for preview, make in changes:
        with transaction.atomic():
            make(plant.process), make(plant.safety)
            assert names(preview) == list(differing(plant)) != []
            transaction.set_rollback(True)


def test_a_scenario_that_differs_already_is_not_blamed_on_a_change(kept):
    save(kept, "Wrong", {"equipment_family": "kiln", "risk_class": "low"})
    assert names(previews.of_adding_floor(kept.workspace.pk, {"site": "x"}, "high")) == []
    assert list(differing(kept)) == ["Wrong"]


def test_the_review_page_and_the_briefing_say_what_it_would_break(kept, as_):
    reviews.open_review(kept.safety, fragment_id="TF-00001", reason="Wider?")
    kept.vote(kept.quality, "TF-00001", conditions={"equipment_family": "centrifugal_pump"})
    client, url = as_(kept.process), page_url(reviews.find_open(kept.fragment("TF-00001")))
    approving, holding = client.get(url).text.split("Taking it out of use would break 3")
    assert "SC-00003: Idle" in approving
    assert "SC-00001" not in approving
    assert "SC-00001: Pump" in holding
    notes = briefing.show_review(kept.auditor, fragment_id="TF-00001").notes
    assert any("Approving it breaks the scenario SC-00003: Idle." in note for note in notes)

    def queries():
        with CaptureQueriesContext(connection) as made:
            client.get(url)
        return len(made)

    few = queries()
    for number in range(5):
        save(kept, str(number), {**AT_THE_PUMP, "equipment_id": f"P-{number}"})
    assert queries() == few


def test_previews_of_terms_and_assets_say_what_they_would_break(kept, as_):
    client, asset = as_(kept.quality), Asset.objects.get()
    moved = submit(client, page_url(asset), equipment_family="blower")
    for shown in (moved, client.get(page_url(asset, "remove"))):
        assert "would break 1 scenario" in shown.text
        assert "SC-00002: By its tag" in shown.text
    harmless = submit(client, reverse("admin:fragments_term_add"), term="kiln")
    assert "would break none" in harmless.text
    file = SimpleUploadedFile("assets.csv", b"equipment_id,equipment_family\nP-1,blower\n")
    uploaded = submit(client, reverse("admin:upload"), kind="assets", file=file)
    assert "SC-00002: By its tag" in uploaded.text
    terms.save_terms(kept.process, terms=[{"term": "high_load", "aliases": ["idle"]}])
    assert "SC-00003: Idle" in client.get(page_url(WaitingChange.objects.get())).text


def test_a_floor_that_breaks_a_scenario_is_shown_before_it_is_added(kept, as_):
    client, url = as_(kept.quality), reverse("admin:retrieval_riskfloor_add")
    rows = {
        "conditions__kind": "only",
        "conditions__field": "equipment_family",
        "conditions__value": "mixer",
    }
    shown = submit(client, url, **rows)
    assert "SC-00004: Mixer" in shown.text
    assert not RiskFloor.objects.exists()
    assert "RF-00001 is in force" in submit(client, url, FormValues(shown.text).values).text
    save(kept, "Raised", {"equipment_family": "mixer", "risk_class": "low"}, [], escalates=True)
    assert "SC-00005: Raised" in client.get(page_url(RiskFloor.objects.get())).text
    assert "SC-00005" in floors.remove_floor(kept.process, floor_id="rf-1").breaks[0]
    assert len(floors.add_floor(kept.process, conditions=PUMP, at_least="high").breaks) == 2


def test_a_reviewer_saves_a_scenario_from_try_the_gate(plant, as_):
    plant.in_use()
    client = as_(plant.quality)
    situation = {**AT_THE_PUMP, "environmental_conditions": {"temperature": "80 C"}}
    url = f"{reverse('admin:try_gate')}?{trial_query(plant.workspace, situation)}&role=Fitter"
    assert "Save as a scenario" not in as_(plant.auditor).get(url).text
    form_url = link(client.get(url), "Save as a scenario")
    assert "not a fragment" in submit(client, form_url, name="Hot", served="pump").text
    page = submit(client, form_url, name="Hot")
    assert "Holds" in page.text
    (saved,) = saving.list_scenarios(plant.quality)
    assert (saved.context, saved.role) == (situation, "fitter")
    assert (saved.served, saved.escalates) == (["TF-00001"], False)
    submit(client, link(page, "Change what it expects"), served="")
    record = client.get(reverse("admin:validation_record")).text
    assert "TF-00001 is served, but is not expected." in record
    assert plant.entries()[-1].hash in record
    bad = client.get(form_url.replace("risk_class=low", "risk_class=wild"))
    assert urlsplit(bad.url).path == reverse("admin:try_gate")


def test_a_scenario_from_an_escalation_keeps_the_risk_that_the_agent_gave(plant, as_):
    plant.in_use(), plant.floor(PUMP), plant.ask()
    client = as_(plant.quality)
    url = link(client.get(page_url(Escalation.objects.get())), "Save as a scenario")
    submit(client, url, name="The floor holds")
    (saved,) = saving.list_scenarios(plant.quality)
    assert (saved.context, saved.served, saved.escalates) == (AT_THE_PUMP, [], True)
    plant.decide("ESC-00001", "does_not_apply")
    assert opened(client, url)["escalates"] == [""]  # a ruling lapses, so it is not checked
