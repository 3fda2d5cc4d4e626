"""The editor's suggestions, notes and buttons, as a browser without scripts meets them."""

import re
from html import unescape

import pytest
from django.core.management import call_command

from audit.doors.pages import page_url
from audit.people import workspaces
from audit.refusals import InvalidInput
from fragments import assets, evidence, memory, terms
from review.models import Vote
from tests.console.browsing import FormValues, opened, submit
from tests.console.test_reviewing import SIGNED, review_url
from tests.metis_site.api.test_api import HERE, api, post
from tests.plant import Plant


@pytest.fixture
def named(plant):
    load = {"field": "operating_mode", "term": "high_load", "aliases": ["flat out"]}
    terms.save_terms(plant.quality, terms=[load])
    machines = [{"equipment_id": name, "area": "Hall 1, east"} for name in ("XP-101", "P-101")]
    assets.save_assets(plant.quality, assets=machines)
    memory.save_memory(
        plant.quality, store="procedural", source="SOP-17", content="Prime it first."
    )
    return plant


def suggested(client, **query):
    found = client.get("/admin/fragments/suggestions/", query).json()["found"]
    return [one["value"] for one in found]


def notes(page, name):
    found = re.findall(rf'id="{name}-note-(\d+)"[^>]*>([^<]+)', page.text)
    return {int(place): unescape(text).strip() for place, text in found}


def press(client, url, page, label):
    value = re.search(rf'name="redraw" value="([^"]*)"[^>]*>{label}', page.text)[1]
    return submit(client, url, FormValues(page.text).values, redraw=unescape(value))


@pytest.mark.both_databases
def test_values_are_suggested_from_the_register_and_the_vocabulary(named, as_):
    client = as_(named.quality)
    assert suggested(client, field="equipment_id", q="p10") == ["P-101", "XP-101"]
    assert suggested(client, field="operating_mode", q="Flat") == ["high_load"]
    assert suggested(client, field="area", q="east") == ['"Hall 1, east"']
    assert suggested(client, field="equipment_id", q="%") == []
    assert suggested(client, kind="procedure", q="prime") == ["SOP-17"]


def test_suggestions_show_nothing_that_the_person_may_not_read(named, as_):
    named.in_use()
    observer = as_(named.add("human:observer", "capture"))
    assert suggested(observer, field="equipment_id", q="xp") == ["XP-101"]
    assert suggested(observer, kind="fragment") == suggested(observer, kind="procedure") == []
    outsider = as_(Plant("wsp_other").add("human:outsider", "reviewer"))
    for kind in ("value", "fragment", "procedure"):
        assert suggested(outsider, kind=kind, field="equipment_id", workspace="wsp_test") == []


def test_an_unknown_value_is_warned_of_and_the_near_one_can_be_chosen(named, as_):
    context = {"equipment_id": "P101", "operating_mode": "flat-out", "area": "hall 1, east"}
    client, url = as_(named.quality), review_url(named, named.capture(context=context))
    page = client.get(url)
    (warning,) = notes(page, "conditions").values()
    assert "Neither the register nor the vocabulary has “P101”" in warning
    page = press(client, url, page, "Use P-101")
    assert "P-101" in FormValues(page.text).values["conditions-value"]
    assert (notes(page, "conditions"), "was not cast" in page.text) == ({}, False)


def test_each_error_is_at_its_row_and_nothing_typed_is_lost(plant, as_):
    client, url = as_(plant.quality), review_url(plant, plant.capture())
    rows = {
        "conditions-kind": ["only", "only", "never", "only"],
        "conditions-field": ["risk_class", "risk_class", "reading", "line"],
        "conditions-reading": ["", "", "heat", ""],
        "conditions-test": ["", "", "min", ""],
        "conditions-value": ["low", "severe", "hot", "1, 2"],
    }
    page = submit(client, url, opened(client, url) | rows, verdict="on_terms", **SIGNED)
    said = notes(page, "conditions")
    assert list(said) == [1, 2, 3]
    assert ("severe" in said[1], "heat" in said[2], "one row for each" in said[3]) == (True,) * 3
    kept = FormValues(page.text).values
    assert {name: kept[name][:4] for name in rows} == rows
    page = submit(
        client, url, verdict="on_terms", use_constraints__text=["A", "", "b" * 2001], **SIGNED
    )
    assert list(notes(page, "use_constraints")) == [2]
    assert not Vote.objects.exists()
    assert "Held" in submit(client, url, kept, verdict="held").text  # which hides the rows


def test_removing_a_row_casts_no_vote_and_never_merges_two_exclusions(plant, as_):
    exclusions = [{"site": "a"}, {"area": "b", "role": "c"}]
    ref = plant.capture(context={"line": "1", "exclusion_conditions": exclusions})
    client, url = as_(plant.quality), review_url(plant, ref)
    page = submit(client, url, verdict="on_terms", redraw="conditions:remove:2", **SIGNED)
    assert not Vote.objects.exists()
    submit(client, url, FormValues(page.text).values, **SIGNED)
    proposed = plant.fragment(ref).reviews.get().proposal.conditions
    assert proposed["exclusion_conditions"] == [{"site": "a"}, {"role": "c"}]


def test_a_predecessor_and_a_procedure_are_chosen_by_their_words(named, as_):
    old, ref = named.in_use("Sieve damp filler.", {"line": "7"}), named.capture()
    client, url = as_(named.quality), review_url(named, ref)
    page = submit(client, url, verdict="on_terms", supersedes="damp sieve", **SIGNED)
    page = press(client, url, page, f"{old}: Sieve damp filler")
    submit(client, url, FormValues(page.text).values, **SIGNED)
    assert named.fragment(ref).reviews.get().proposal.supersedes.ref == old

    url = page_url(named.fragment(ref), "evidence")
    page = press(client, url, submit(client, url, sources="prime"), "SOP-17")
    submit(client, url, FormValues(page.text).values)
    assert evidence.sources_of(named.fragment(ref)) == ["SOP-17"]


def test_evidence_and_links_are_recorded_over_rest_and_the_command_line(named):
    workspaces.make_active(named.workspace)
    ref, client = named.capture(), api(named, named.quality)
    post(client, f"/fragments/{ref}/evidence", {"counterexamples": ["One"], "linked_outcome": "A"})
    changes = ["--strength", "strong", "--recurrence", "3", "--unset", "linked_outcome"]
    call_command("fragment", "evidence", ref, "--as", "human:process", *changes)
    call_command("fragment", "link", ref, "--as", "human:process", "--procedure", "SOP-17")
    shown = client.get(f"{HERE}/fragments/{ref}").json()
    assert list(shown["evidence"].values())[:5] == ["strong", 3, [], ["One"], ""]
    assert shown["procedures"] == ["SOP-17"]
    cleared = client.put(f"{HERE}/fragments/{ref}/procedures", {"sources": []}, "application/json")
    assert cleared.json() == {"fragment_id": ref, "sources": []}
    with pytest.raises(InvalidInput, match="Nothing would change"):
        evidence.update_evidence(named.quality, fragment_id=ref)
