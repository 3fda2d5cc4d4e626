"""Chain entries and legal holds as sentences."""

import re
from html import unescape

import pytest
from django.utils.html import strip_tags

from audit import events as audit_events
from audit.chain import descriptions, reading, sentences
from audit.chain.recording import recording
from audit.doors.pages import page_url
from audit.people import members
from review import erasure, events, holds, retirement
from review.models import LegalHold
from tests.plant import drop_triggers, sql

ENTRIES = "/admin/audit/entry/"


def text(page):
    return unescape(strip_tags(page.text))


def told(entry):
    return sentences.sentence(entry, sentences.Names([entry]))


def test_entries_say_who_did_what_and_link_to_it(plant, as_):
    members.add_member(
        plant.operator, uri="human:quality", roles=["reviewer"], display_name="Q. <Lead>"
    )
    ref = plant.in_use()
    plant.report(ref, "harmed")
    client = as_(plant.auditor)
    page = client.get(ENTRIES)
    for said in (
        f"Q. <Lead> approved {ref} as Advisory, in RV-00001.",
        f"{ref} came into use as advisory, approved by ",
        f"agent:line asked the gate about centrifugal pump. The verdict was go, with {ref}.",
        f"agent:line reported that {ref} did harm, in OUT-00001.",
        "The site's operator set the roles of lead to quality lead.",
    ):
        assert said in text(page)
    assert "<Lead>" not in page.text
    link = re.search(rf'href="([^"]+)">{ref}<', page.text)[1]
    assert client.get(link).url == page_url(plant.fragment(ref))
    assert [
        as_(plant.admin).get(link).status_code,
        client.get(link.replace("wsp_test", "wsp_x")).status_code,
    ] == [404, 404]
    entry = plant.entries("fragment.promoted")[0]
    plain, raw = text(client.get(page_url(entry))).split("The raw entry")
    assert [entry.facts["changes"][0][3] in part for part in (plain, raw)] == [False, True]


def test_no_sentence_names_a_worker_even_to_an_auditor(plant):
    ref = plant.answer(plant.observe(worker="human:zzwanda"), attribution="anonymous").fragment_id
    plant.answer(plant.observe(worker="human:lead"), attribution="anonymous")
    plant.contest(plant.colleague, plant.promote(ref))
    plant.contest(plant.local, ref, "withdraw", raised_by="human:zzwanda")
    first = plant.entries("member.roles_set")[-2].seq
    said = " ".join(told(entry) for entry in plant.entries()[first:])
    assert f"The contributor withdrew {ref}." in said
    assert re.findall(r"zzwanda|(?<!quality )\blead\b|colleague|pseudonym-", said) == []


def test_an_action_with_no_sentence_or_with_other_facts_still_reads(plant, monkeypatch):
    monkeypatch.setattr(descriptions, "ACTIONS", registered := dict(audit_events.ACTIONS))
    monkeypatch.setattr(audit_events, "ACTIONS", registered)
    kettle = audit_events.Action("kettle.boiled", "A kettle was boiled", official=True)
    with recording(plant.quality) as record:
        new = record.event(kettle, "KT-00001", served=3, roles="x", policy=7, to={"a": 1})
        changed = record.event(kettle, "TF-00001", sender="service:metis")
    changed.action = events.FRAGMENT_SUPERSEDED.name  # as if it had been written with no successor
    assert told(new) == "A kettle was boiled (KT-00001), by quality."
    assert told(changed) == "A fragment was superseded (TF-00001)."
    del registered[kettle.name]
    assert told(new).startswith("An entry of the kind “kettle.boiled” was written (KT-00001)")


def test_the_list_still_opens_when_an_entry_has_been_damaged(plant, as_):
    drop_triggers()
    sql("UPDATE audit_entry SET text = 'damaged' WHERE seq = 5")
    assert text(as_(plant.quality).get(ENTRIES)).count("This entry cannot be read") == 1


def test_every_sentence_is_for_an_action_that_exists():
    named = {key.partition(":")[0] for key in sentences.PHRASES}
    assert [name for name in named if descriptions.in_words(name) == name] == []


def test_a_legal_hold_says_who_placed_it_on_what_and_who_released_it(plant, as_):
    ref = plant.capture()
    holds.place_hold(plant.admin, reason="The claim.", fragment_id=ref)
    holds.place_hold(plant.operator, reason="The audit.")
    holds.release_hold(plant.operator, hold_id="HOLD-00001")
    listing = text(as_(plant.admin).get("/admin/review/legalhold/"))
    assert "placed the legal hold HOLD-00002 on the whole workspace." in listing
    page = as_(plant.auditor).get(page_url(LegalHold.objects.first()))
    assert f"admin placed the legal hold HOLD-00001 on {ref}." in text(page)
    assert "The site's operator released the legal hold HOLD-00001." in text(page)
    assert page_url(plant.entries("erasure.hold_released")[0]) in page.text


@pytest.mark.both_databases
def test_an_id_finds_every_entry_that_names_it(plant):
    def found(typed):
        return [one.action for one in reading.read_entries(plant.auditor, about=typed)]

    ref = plant.in_use()
    holds.place_hold(plant.admin, reason="The claim.", fragment_id=ref)
    erasure.erase_fragment(plant.worker, fragment_id=ref)
    with recording(plant.admin) as record:  # as earlier releases wrote it
        record.event(events.ERASURE_HOLD_RELEASED, hold="HOLD-00001")
    assert found(ref)[-1] == "erasure.hold_released"
    assert found("hold-1") == ["erasure.hold_placed", "erasure.hold_released"]
    assert found("RV-00001").count("review.voted") == 2
    assert found("TF-00002") == found("human:worker") == []


def test_entries_say_who_was_removed_and_what_was_decided(plant, as_):
    ref = plant.in_use()
    plant.decide(plant.ask(risk_class="high"), "applies")
    members.remove_member(plant.admin, uri="human:safety")
    said = text(as_(plant.auditor).get(ENTRIES))
    assert f"decided ESC-00001: {ref} applies." in said
    assert "removed safety from the workspace." in said
    assert "removed safety" not in text(as_(plant.quality).get(ENTRIES))


def test_a_fragments_page_and_dossier_say_why_it_ended_and_what_succeeded_it(plant, as_):
    old, rejected = plant.in_use(), plant.capture("Kick it.")
    new = plant.in_use("Listen first.", supersedes=old)
    plant.vote(plant.quality, rejected, "rejected")
    retirement.retire(plant.quality, fragment_id=new, reason="drift", note="A new impeller.")
    client = as_(plant.auditor)
    for ref, parts in {
        old: [f"was superseded by {new}", f"Succeeded by {new}: Listen first."],
        new: ["as the process has drifted from it", "A new impeller."],
        rejected: ["was rejected", "Seen."],
    }.items():
        for view in ("change", "dossier"):
            page = client.get(page_url(plant.fragment(ref), view)).text
            ending = strip_tags(re.search(r'id="ending".*?</div>', page, re.DOTALL)[0])
            assert all(part in ending for part in parts), ending
