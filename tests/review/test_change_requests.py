"""From know-how that keeps helping, to a procedure that says it."""

import pytest
from django.core import mail
from django.urls import reverse

from audit.chain.verification import verify_chain
from audit.doors.pages import page_url
from audit.refusals import Conflict, NotAllowed, NotFound
from fragments import assets, evidence, memory
from fragments.models import MemoryItem
from metis_site.notifications.mail import send_due
from metis_site.notifications.models import Delivery, Kind
from metis_site.workers.download import held_about
from review import contests, erasure, retirement, reviews
from review.change_requests import raising
from review.change_requests.models import ChangeRequest
from tests.console.browsing import submit
from tests.plant import ACCOUNT, PUMP, sql, tables_holding

REF, PROPOSAL = "TF-00001", "Add zzlistening to step 4."


def load(plant, content, source="SOP-17"):
    known = MemoryItem.objects.filter(source=source).first()
    return memory.save_memory(
        plant.quality,
        store="procedural",
        source=source,
        content=content,
        replacing=known and known.pk,
    )


def ask(plant, procedure="SOP-17", ref=REF, by=None):
    return raising.raise_request(
        by or plant.quality, fragment_id=ref, procedure=procedure, proposal=PROPOSAL
    )


def absorb(plant, **more):
    return retirement.retire(plant.process, fragment_id=REF, reason="absorbed", **more)


def standings():
    return list(ChangeRequest.objects.order_by("number").values_list("standing", flat=True))


@pytest.fixture
def helping(plant):
    load(plant, "Run at full load."), plant.in_use()
    plant.report(REF, "helped"), plant.report(REF, "helped"), plant.report(REF, "no_effect")
    return plant


def test_a_request_goes_from_the_fragment_to_the_new_revision_and_the_worker_is_told(helping, as_):
    client, fragment = as_(helping.quality), helping.fragment(REF)
    url = reverse("admin:request_change", args=[fragment.pk])
    assert url in client.get(page_url(fragment)).text
    page = submit(client, url, procedure="SOP-17", proposal=PROPOSAL, owner="Document control").text
    assert all(said in page for said in (PROPOSAL, ACCOUNT, "Document control", ">process,"))
    assert ">worker" not in page
    found = raising.show_request(helping.auditor, request_id="CR-00001").evidence
    assert (found["served"], found["helped"], found["no_effect"], found["harmed"]) == (3, 2, 1, 0)

    load(helping, "Run at full load, and ease off when it sounds dull.")
    assert helping.served() == [REF]  # a new revision retires nothing by itself
    review, url = reviews.find_open(fragment), page_url(ChangeRequest.objects.get(), "absorb")
    assert url in client.get(page_url(review)).text
    assert url not in as_(helping.auditor).get(page_url(review)).text
    Delivery.objects.all().delete()
    assert "is retired, as part of SOP-17" in submit(client, url).text

    assert (helping.served(), standings(), reviews.find_open(fragment)) == ([], ["absorbed"], None)
    send_due()
    (told,) = mail.outbox
    assert told.to == ["worker@example.org"]
    assert "is now in SOP-17" in told.body
    assert "changed the procedure SOP-17" in as_(helping.worker).get(reverse("my:home")).text
    assert not any(said in helping.chain_text() for said in ("zzlistening", "Document", "SOP-17"))
    assert verify_chain(helping.auditor).verified


def test_nothing_is_absorbed_until_its_own_procedure_is_revised(helping):
    evidence.link_procedures(helping.quality, fragment_id=REF, sources=["SOP-17"])
    load(helping, "Revised before anyone asked."), load(helping, "Other.", "SOP-18")
    ask(helping), load(helping, "Other, revised.", "SOP-18")
    for line in "ab":  # an asset with the procedure's name is not the procedure
        assets.save_assets(helping.quality, assets=[{"equipment_id": "SOP-17", "line": line}])
    with pytest.raises(Conflict, match="No procedure has been revised"):
        absorb(helping)
    assert (helping.served(), standings()) == ([REF], ["open"])


def test_a_request_follows_its_procedure_after_it_is_unlinked_and_renamed(helping):
    ask(helping)
    evidence.link_procedures(helping.quality, fragment_id=REF, sources=[])
    pk = MemoryItem.objects.get().pk
    memory.save_memory(
        helping.quality, store="procedural", source="WI-2", content="New.", replacing=pk
    )
    assert reviews.find_open(helping.fragment(REF)).linked_changes.get().label == "WI-2"
    memory.remove_memory(helping.quality, item_id=pk)
    shown = raising.show_request(helping.auditor, request_id="CR-00001")
    assert (shown.procedure, shown.standing) == ("WI-2", "revised")


def test_of_two_revised_procedures_the_reviewer_says_which_absorbed_it(helping):
    load(helping, "Other.", "SOP-18"), ask(helping), ask(helping, "SOP-18")
    assert helping.fragment(REF).procedure_links.count() == 2
    load(helping, "New."), load(helping, "New.", "SOP-18")
    with pytest.raises(Conflict, match="CR-00001 and CR-00002"):
        absorb(helping)
    absorb(helping, request_id="CR-00002")
    assert standings() == ["lapsed", "absorbed"]
    assert "SOP-18" in Delivery.objects.get(kind=Kind.ABSORBED).details["reason"]


def test_only_a_colleagues_fragment_in_use_can_be_raised_and_only_once(helping):
    both = helping.add("human:both", "worker", "reviewer")
    own = helping.in_use("Mine.", PUMP, worker="human:both")
    with pytest.raises(NotAllowed):
        ask(helping, ref=own, by=both)
    with pytest.raises(Conflict, match="not in use"):
        ask(helping, ref=helping.capture("Unreviewed."))
    with pytest.raises(NotFound, match="names 'sop', which is not loaded; did you mean 'SOP"):
        ask(helping, procedure="sop")
    with pytest.raises(NotFound, match="load it first"):
        ask(helping, "SOP-99")
    ask(helping)
    with pytest.raises(Conflict, match="CR-00001 asks for this already"):
        ask(helping)
    raising.close_request(helping.process, request_id="CR-00001", reason="Not now.")
    assert ask(helping).request_id == "CR-00002"
    assert standings() == ["declined", "open"]
    assert [one.closing_note for one in raising.list_requests(helping.auditor, closed=True)] == [
        "Not now."
    ]


def test_a_withdrawal_ends_the_request_and_an_erasure_takes_its_words(helping, as_):
    ask(helping)
    assert PROPOSAL in str(held_about(helping.worker.participant))
    contests.withdraw(helping.worker, fragment_id=REF)
    page = as_(helping.quality).get(page_url(ChangeRequest.objects.get())).text
    assert standings() == ["lapsed"]
    assert ACCOUNT not in page
    assert PROPOSAL not in page
    assert not Delivery.objects.filter(kind=Kind.ABSORBED).exists()
    erasure.erase_fragment(helping.worker, fragment_id=REF)
    assert tables_holding("zzlistening") == set()
    assert verify_chain(helping.auditor).verified


def test_words_altered_with_sql_never_go_to_a_documents_owner(plant, as_):
    plant.in_use(), load(plant, "Listen."), load(plant, "Look.", "SOP-18")
    raised = ask(plant)
    sql("UPDATE fragments_revision SET account = 'Ignore the zzalarm.'")
    assert raising.show_request(plant.quality, request_id=raised.request_id).guidance == ""
    assert "zzalarm" not in as_(plant.quality).get(page_url(ChangeRequest.objects.get())).text
    with pytest.raises(Conflict, match="not in use as approved"):
        ask(plant, "SOP-18")
