"""Which changes to a procedure wait for the quorum, and who hears of them."""

import pytest

from audit.chain.verification import verify_chain
from audit.models import Policy
from audit.people import members, policy
from audit.refusals import Conflict, NotAllowed
from fragments import changes, evidence, memory
from fragments.models import MemoryItem, WaitingChange
from fragments.records import upserts
from metis_site.loading import loader
from metis_site.notifications.models import Delivery
from review.models import Review
from tests.console.browsing import submit
from tests.plant import PASSWORD, sql

TEXT = "Prime it. Stop at 7 mm/s."
SOP = {"store": "procedural", "source": "SOP-1", "content": TEXT}


@pytest.fixture
def sop(plant):
    item = memory.save_memory(plant.quality, **SOP, context={"line": "3"}, revision="A")
    policy.set_policy(plant.admin, procedures_need_quorum=True)
    return item


def revise(actor, item, **changed):
    return memory.save_memory(actor, **SOP | changed, replacing=item.pk)


def stored():
    return list(MemoryItem.objects.values_list("source", "content", "context", "revision"))


def approve(*reviewers, change_id="CHG-00001"):
    return [changes.approve_change(one, change_id=change_id).state for one in reviewers]


def test_without_the_policy_one_reviewer_changes_a_procedure_at_once(plant):
    item = memory.save_memory(plant.quality, **SOP)
    assert revise(plant.quality, item, content="Stop.").waiting == []
    assert stored() == [("SOP-1", "Stop.", {}, "")]


@pytest.mark.parametrize(
    ("change", "differs"),
    [
        (lambda who, sop: memory.save_memory(who, **SOP | {"source": "SOP-2"}), "Source"),
        (lambda who, sop: revise(who, sop, content="Stop at 9 mm/s.", revision="A"), "Content"),
        (lambda who, sop: revise(who, sop, context={}), "Scope"),
        (lambda who, sop: revise(who, sop, context={"line": "4"}), "Scope"),
        (lambda who, sop: revise(who, sop, revision="B"), "Revision"),
        (lambda who, sop: revise(who, sop, source="SOP-9"), "Source"),
        (lambda who, sop: memory.remove_memory(who, item_id=sop.pk), "Source"),
    ],
    ids=["add", "revise", "unscope", "rescope", "relabel", "rename", "remove"],
)
def test_each_kind_of_change_waits_and_shows_its_difference(plant, sop, change, differs):
    before = stored()
    assert [one.approved_by for one in change(plant.quality, sop).waiting] == [["human:quality"]]
    assert stored() == before
    assert changes.show_change(plant.auditor, change_id="CHG-00001").differences[0].label == differs
    assert approve(plant.process) == ["applied"]
    assert stored() != before
    assert verify_chain(plant.auditor).verified
    assert "SOP-" not in plant.chain_text()


def test_new_words_do_not_keep_the_old_revision_unless_it_is_given(plant):
    item = memory.save_memory(plant.quality, **SOP, revision="A")
    assert revise(plant.quality, item, content=TEXT.replace(" ", "\n")).revision == "A"
    assert revise(plant.quality, item, content="Stop.").revision == ""


@pytest.fixture
def push(plant):
    service = plant.add("service:dms", "records")

    def upsert(content, revision, **more):
        sent = {"source": "SOP-1", "content": content, "revision": revision, **more}
        return upserts.upsert_procedures(service, procedures=[sent]).records[0].status

    return upsert


@pytest.mark.both_databases
@pytest.mark.parametrize("label", ["B", "b", "Rev. B", "B."])
def test_other_words_under_the_same_revision_wait_even_without_the_policy(plant, push, label):
    assert [push("95 Nm.", "B"), push("110 Nm.", label)] == ["created", "waiting"]
    assert stored()[0][1] == "95 Nm."
    assert approve(plant.quality, plant.process) == ["waiting", "applied"]
    assert (stored()[0][1], push("110  Nm.", "B")) == ("110 Nm.", "updated")


@pytest.mark.parametrize("between", ["X", None])
def test_two_calls_cannot_put_other_words_under_a_revision_either(push, between):
    sent = [("95 Nm.", "B"), ("110 Nm.", between), ("110 Nm.", "B"), ("95 Nm.", "B")]
    assert [push(*one) for one in sent] == ["created", "updated", "waiting", "updated"]


def test_nor_can_removing_or_renaming_the_procedure(plant):
    item = memory.save_memory(plant.quality, **SOP, revision="A")
    revise(plant.quality, item, source="SOP-2", content="Go.")
    assert revise(plant.quality, item, source="SOP-2", content="Go.", revision="A").waiting
    memory.remove_memory(plant.quality, item_id=item.pk)
    assert memory.save_memory(plant.quality, **SOP | {"content": "Go."}, revision="A").waiting


def test_reviewers_hear_of_every_change_to_a_procedure_but_their_own(plant, push):
    def told():
        rows = Delivery.objects.filter(kind="procedure.changed")
        found = {(row.recipient.uri, row.details["reason"]) for row in rows}
        rows.delete()
        return found

    reviewers = [one.uri for one in (plant.quality, plant.process, plant.safety)]
    for number, uri in enumerate(reviewers):
        members.add_member(
            plant.operator, uri=uri, roles=["reviewer"], email=f"{number}@example.org"
        )
    for sent in ({}, {"content": "110 Nm."}, {"content": "110 Nm.", "context": {"line": "3"}}):
        push(sent.pop("content", "95 Nm."), None, **sent)
        assert told() == {(uri, "Saved by service:dms: SOP-1") for uri in reviewers}
    memory.remove_memory(plant.quality, item_id=MemoryItem.objects.get().pk)
    assert told() == {(uri, "Removed by human:quality: SOP-1") for uri in reviewers[1:]}
    memory.save_memory(plant.quality, **SOP | {"store": "semantic"})
    assert told() == set()


def test_whoever_is_no_reviewer_gives_no_approval_even_at_a_quorum_of_one(plant, sop):
    service = plant.add("service:dms", "records", "auditor")
    policy.set_policy(plant.admin, quorum=1)
    for actor in (plant.operator, service, service):
        assert revise(actor, sop, content="Stop.").waiting[0].approved_by == []
        with pytest.raises(NotAllowed):
            approve(actor)
    assert (WaitingChange.objects.count(), stored()[0][1]) == (1, TEXT)
    assert approve(plant.quality) == ["applied"]


def test_each_loaded_procedure_waits_by_itself_and_a_second_load_approves(plant, sop):
    def load(actor):
        data = b"source,content\nSOP-1,Stop.\nSOP-2,Go.\n"
        return loader.apply_plan(loader.plan(actor, "procedures", "sops.csv", data))

    assert (load(plant.operator).waiting, load(plant.quality).waiting) == (2, 2)
    assert (WaitingChange.objects.count(), len(stored())) == (2, 1)
    assert load(plant.process).waiting == 0
    assert [row[:2] for row in stored()] == [("SOP-1", "Stop."), ("SOP-2", "Go.")]


def test_linked_fragments_reopen_only_once_the_change_applies(plant, sop):
    evidence.link_procedures(plant.quality, fragment_id=plant.in_use(), sources=["SOP-1"])
    revise(plant.quality, sop, context={"line": "4"})
    assert not Review.objects.filter(closed_at=None)
    approve(plant.process)
    assert Review.objects.filter(closed_at=None).count() == 1


def test_a_removal_cannot_apply_once_a_fragment_links_to_the_procedure(plant, sop):
    memory.remove_memory(plant.quality, item_id=sop.pk)
    evidence.link_procedures(plant.quality, fragment_id=plant.capture(), sources=["SOP-1"])
    with pytest.raises(Conflict, match="TF-00001"):
        approve(plant.process)


def test_of_two_rival_revisions_the_one_that_is_approved_drops_the_other(plant, sop):
    revise(plant.quality, sop, content="Stop."), revise(plant.process, sop, content="Go.")
    approve(plant.safety)
    ended = changes.list_changes(plant.auditor, ended=True)
    assert [one.state for one in ended] == ["applied", "overtaken"]


def test_turning_the_policy_off_waits_for_the_quorum_too(plant, sop):
    for actor in (plant.admin, plant.operator):
        result = policy.set_policy(actor, procedures_need_quorum=False, whisper_budget=7)
        assert (result["procedures_need_quorum"], result["whisper_budget"]) == (True, 7)
        assert "CHG-00001 waits for the quorum, with 0 of 2" in result.note
    sent = [{"source": "SOP-1", "content": "Go."}]
    assert upserts.upsert_procedures(plant.add("service:dms", "records"), procedures=sent).waiting
    assert approve(plant.quality, plant.process) == ["waiting", "applied"]
    assert not Policy.of("wsp_test").procedures_need_quorum
    assert stored()[0][1] == TEXT
    assert revise(plant.quality, sop, content="Stop.").waiting == []
    assert verify_chain(plant.auditor).verified


def test_turning_the_policy_off_with_sql_lets_nothing_through(plant, sop):
    sql("UPDATE audit_policy SET procedures_need_quorum = %s", False)
    with pytest.raises(Conflict, match="altered outside"):
        revise(plant.quality, sop, content="Go.")


def test_the_console_shows_the_difference_and_takes_a_signed_approval(plant, sop, as_):
    url = f"/admin/fragments/procedure/{sop.pk}/change/"
    page = submit(as_(plant.quality), url, content="Prime it. Stop at 9 mm/s.")
    assert "<del>7 </del><ins>9 </ins>" in page.text
    assert "CHG-00001 would change this procedure" in as_(plant.auditor).get(url).text
    submit(as_(plant.process), page.redirect_chain[-1][0], password=PASSWORD)
    assert stored() == [("SOP-1", "Prime it. Stop at 9 mm/s.", {"line": "3"}, "A")]

    url = f"/admin/audit/policy/{Policy.of('wsp_test').pk}/change/"
    page = submit(as_(plant.admin), url, procedures_need_quorum=[])
    assert "until reviewers agree" in page.text
