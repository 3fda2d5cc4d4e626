from pathlib import Path

import pytest
from django.db import connection

from audit.chain.verification import verify_chain
from audit.models import Pseudonym
from audit.refusals import NotAllowed
from fragments import evidence
from fragments.lifecycle import access
from metis_site.models import Delivery
from retrieval import deciding
from review import erasure, holds, reviews
from tests.console.browsing import submit
from tests.plant import PUMP, tables_holding

HURT = "zzinjury"


def quoted_everywhere(plant):
    """A fragment whose words have been copied into every place that takes text."""
    where = {**PUMP, "exclusion_conditions": [{"site": HURT}]}
    extras = dict.fromkeys(("title", "work_as_imagined", "observation_id"), HURT)
    asked = plant.observe(f"My {HURT} taught me.", where, **extras)
    ref = plant.answer(asked, free_text=HURT, attribution="named").fragment_id
    cases = {"supporting_cases": [HURT], "counterexamples": [HURT], "linked_outcome": HURT}
    evidence.record_evidence(plant.quality, fragment_id=ref, strength="weak", **cases)
    plant.promote(
        ref, use_constraints=[HURT], dimension_assessments={"risk": HURT}, change_control=HURT
    )
    assert plant.served(site="a") == [ref]
    plant.report(ref, "helped", note=HURT, site="a")
    task = plant.ask(site="a", risk_class="high").escalation_task_id
    deciding.decide(plant.lead, task_id=task, outcome="refer_to_review", rationale=HURT)
    plant.contest(plant.colleague, ref, proposed_correction=HURT)
    plant.vote(plant.quality, ref, account=f"Reworded {HURT}.")
    holders = {
        "evidence",
        "revision",
        "whisper",
        "decision",
        "contest",
        "review",
        "vote",
        "outcomereport",
    }
    assert {table.partition("_")[2] for table in tables_holding(HURT)} >= holders
    return ref


@pytest.mark.parametrize("by", ["worker", "admin"])
@pytest.mark.both_databases
def test_after_erasure_no_table_or_file_has_the_words_and_the_chain_verifies(
    committing_plant, home, as_, by
):
    plant = committing_plant
    ref = quoted_everywhere(plant)
    salt = plant.fragment(ref).current.salt
    assert erasure.erase_fragment(getattr(plant, by), fragment_id=ref).erased

    assert tables_holding(HURT) == tables_holding(salt) == set()
    files = [file for file in home.rglob("*") if file.is_file()]
    if connection.vendor == "sqlite":
        database = Path(connection.settings_dict["NAME"])
        files += database.parent.glob(f"{database.name}*")
    assert [file for file in files if HURT.encode() in file.read_bytes()] == []
    assert (plant.served(site="a"), reviews.list_reviews(plant.quality)) == ([], [])
    assert (len(plant.entries("fragment.erased")), verify_chain(plant.auditor).errors) == (1, [])
    page = f"/admin/fragments/fragment/{plant.fragment(ref).pk}/dossier/"
    assert "have been erased" in as_(plant.auditor).get(page).text


def test_nobody_else_erases(plant):
    ref = plant.in_use()
    for actor in (plant.colleague, plant.quality, plant.auditor, plant.local):
        with pytest.raises(NotAllowed):
            erasure.erase_fragment(actor, fragment_id=ref)
        with pytest.raises(NotAllowed):
            erasure.erase_person(actor, uri="human:worker")


@pytest.mark.both_databases
def test_a_worker_downloads_all_then_erases_all_and_every_link_goes(plant, as_):
    ref, theirs = quoted_everywhere(plant), plant.in_use("A colleague's.", worker="human:colleague")
    plant.contest(plant.worker, theirs, proposed_correction=f"Objection {HURT}.")
    plant.observe(f"Unanswered {HURT}.")
    client, me = as_(plant.worker), plant.worker.participant
    held = client.get("/my/download/").text
    assert all(words in held for words in (f"My {HURT}", f"Objection {HURT}", f"Unanswered {HURT}"))
    assert "A colleague's." not in held

    submit(client, "/my/erase/", go="")
    assert tables_holding(HURT) == set()
    assert plant.fragment(ref).consent.credit == "Anonymous"
    links = (
        Pseudonym.objects.filter(participant=me),
        access.contributed_by(me),
        Delivery.objects.filter(recipient=me),
    )
    assert not any(links)
    assert (plant.served(), verify_chain(plant.auditor).errors) == ([theirs], [])


@pytest.mark.parametrize("whole_workspace", [True, False])
def test_a_legal_hold_postpones_erasure_and_never_withdrawal(plant, as_, whole_workspace):
    ref, other = plant.in_use(f"My {HURT}."), plant.in_use("My zzother.")
    client = as_(plant.admin)
    submit(
        client,
        "/admin/review/legalhold/add/",
        reason="Claim 7.",
        fragment_id="" if whole_workspace else ref,
    )
    page = submit(client, "/admin/review/erasurerequest/add/", uri="human:worker", asked="on")
    assert "postpones its erasure" in as_(plant.worker).get("/my/").text
    assert ("postpones erasure" in page.text, plant.served()) == (True, [])
    assert (bool(tables_holding(HURT)), bool(tables_holding("zzother"))) == (True, whole_workspace)
    holds.release_hold(plant.admin, hold_id=holds.list_holds(plant.auditor)[0].hold_id)
    assert tables_holding(HURT) == tables_holding("zzother") == set()
    assert plant.fragment(other).consent.worker is None


def test_a_rationale_copied_to_another_fragments_review_goes_too_and_none_comes_back(plant):
    ref, _other = plant.in_use(f"My {HURT}."), plant.in_use("Another.")
    tasks = [plant.ask(risk_class=risk).escalation_task_id for risk in ("high", "critical")]
    deciding.decide(plant.lead, task_id=tasks[0], outcome="refer_to_review", rationale=HURT)
    erasure.erase_fragment(plant.worker, fragment_id=ref)
    plant.contest(plant.colleague, ref, proposed_correction=HURT)
    assert tables_holding(HURT) == set()
    deciding.decide(plant.lead, task_id=tasks[1], outcome="does_not_apply", rationale=HURT)
    erasure.erase_fragment(plant.worker, fragment_id=ref)
    assert (tables_holding(HURT), verify_chain(plant.auditor).errors) == (set(), [])


def test_a_hold_keeps_only_what_it_covers_and_its_release_spares_what_came_later(plant):
    held, theirs = plant.in_use("My zzheld."), plant.in_use("Theirs.", worker="human:colleague")
    plant.contest(plant.worker, theirs, proposed_correction=HURT), plant.observe(HURT)
    hold = holds.place_hold(plant.admin, reason="Claim 7.", fragment_id=held)
    assert not erasure.erase_person(plant.worker, uri="human:worker").erased
    assert (tables_holding(HURT), bool(tables_holding("zzheld"))) == (set(), True)
    later = plant.in_use("Shared afterwards.")
    holds.release_hold(plant.admin, hold_id=hold.hold_id)
    assert (tables_holding("zzheld"), sorted(plant.served())) == (set(), [theirs, later])
    assert plant.fragment(later).consent.worker == plant.worker.participant
    assert verify_chain(plant.auditor).errors == []


def test_erasing_a_person_does_not_tie_what_they_declined_to_them(plant):
    plant.capture(), plant.answer(plant.observe(), "dismiss", "declined")
    before = len(plant.entries())
    erasure.erase_person(plant.worker, uri="human:worker")
    changed = {tuple(c[:2]) for e in plant.entries()[before:] for c in e.facts.get("changes", ())}
    declining = plant.entries("observation.submitted")[1:] + plant.entries("whisper.answered")
    assert changed.isdisjoint(tuple(c[:2]) for e in declining for c in e.facts["changes"])
