import pytest
from django.apps import apps
from guardian.shortcuts import assign_perm

from audit.chain.governed import Governed
from audit.chain.writer import ChainError
from audit.models import Change, Policy, RoleGrant
from audit.refusals import Conflict, NotAllowed
from fragments import evidence, memory
from fragments.models import Fragment, MemoryItem
from review.models import Vote

OURS = [
    model
    for model in apps.get_models()
    if model._meta.app_label in ("audit", "fragments", "review", "retrieval", "metis_site")
    and not model.__name__.startswith("Historical")
    and not model._meta.proxy
]
GOVERNED = [model for model in OURS if issubclass(model, Governed)]
NOT_GOVERNED = {
    "Chain": "the chain itself",
    "Entry": "the chain itself",
    "ChapObject": "the Coordinator's state",
    "Change": "an index of the chain",
    "SuspectRow": "what the chain does not account for",
    "Serving": "an index of the chain",
    "FreeText": "its digest is in the entry that it belongs to",
    "Tally": "totals of the chain",
    "Gap": "totals of the chain",
    "DayCount": "totals of the chain",
    "Pseudonym": "recording its erasure would tie a person's pseudonyms together",
    "SharedDraft": "recording it would tie a fragment to an interview",
    "Addressee": "recording it would show how many were asked a question; it holds no words",
    "GateKey": "derived from fragments",
    "Mention": "derived from fragments",
    "StateCount": "derived from fragments",
    "KeyUse": "a timestamp that grants nothing",
    "Delivery": "an outbox derived from the chain",
    "WebhookState": "how an endpoint has been answering",
    "VocabularyEdition": "derived from terms",
    "CaseReceipt": "digests that tell a repeated record from a new one",
    "IndexedSection": "derived from procedures, facts and cases",
    "SectionVector": "derived from procedures, facts and cases",
    "ConsentWording": "its key is the digest of its text, which each consent has on the chain",
    "AssetWord": "derived from assets",
    "ConditionValue": "derived from fragments",
    "NamesEdition": "derived from assets and fragments",
    "UnrecognisedValue": "totals of the chain",
    "UnrecognisedCursor": "totals of the chain",
    "PostponedErasure": "what is left to do when a recorded hold ends",
    "ErasureUnderWay": "how far a recorded request has got",
    "ReferralsDue": "what is left to do after a recorded change",
    "ShareNews": "what is left to do after a change that another chain recorded",
    "SoundnessCheck": "derived from revisions",
    "DraftFailure": "how a model has been answering",
    "ColumnMapping": "only fills in a form, which a person then sees",
    "Badge": "personal data that says when a worker was at a tablet",
    "GuessCount": "counts that last minutes",
    "Subscription": "personal data that belongs to no one workspace",
    "EnrolmentCode": "belongs to no one workspace; making and using one are on each chain",
    "Participant": "belongs to no one workspace",
}


def test_every_model_is_governed_or_has_a_reason_not_to_be():
    assert {model.__name__ for model in OURS if model not in GOVERNED} == set(NOT_GOVERNED)


@pytest.mark.parametrize("model", GOVERNED)
def test_every_column_of_a_governed_model_is_in_its_digest(model):
    from fragments.conditions.fields import IDENTITY

    recorded = set(model.recorded_fields[model.current_version()].split())
    derived = {"id", "salt", "permission", *IDENTITY}
    assert {field.name for field in model._meta.fields} - derived <= recorded


@pytest.mark.both_databases
def test_the_chain_has_the_current_digest_of_every_governed_row(plant):
    memory.save_memory(plant.quality, store="procedural", source="SOP-1", content="Wait.")
    ref = plant.in_use()
    evidence.link_procedures(plant.quality, fragment_id=ref, sources=["SOP-1"])
    plant.ask(risk_class="high")
    plant.contest(plant.colleague, ref)
    plant.vote(plant.quality, ref, account="Ease off sooner.")
    plant.answer(plant.waiting()[0], "dismiss")

    said = {}
    for entry in plant.entries():
        said |= {(model, row): digest for model, row, _, digest in entry.facts.get("changes", [])}
    rows = [row for model in GOVERNED for row in model.objects.all()]
    assert said == {(row._meta.label_lower, str(row.pk)): row.digest() for row in rows}
    assert len(rows) > 40


def test_a_bare_save_and_delete_are_recorded_as_out_of_band(plant):
    item = MemoryItem.objects.create(workspace=plant.workspace, store="semantic", source="s")
    item.delete()
    saved, deleted = plant.entries("record.out_of_band")
    assert saved.sender == "service:out-of-band"
    assert saved.facts["changes"][0][3] != deleted.facts["changes"][0][3] == ""


@pytest.mark.both_databases
def test_history_rows_point_at_the_entry_that_recorded_them(plant):
    fragment = plant.fragment(plant.in_use())
    assert fragment.history.latest().chain_seq == plant.entries("fragment.promoted")[0].seq
    assert Change.objects.filter(model="fragments.fragment", row=fragment.pk).count() == 2


@pytest.mark.both_databases
def test_bulk_writes_are_refused(plant):
    fragment = plant.fragment(plant.capture())
    for write in (
        lambda: Fragment.objects.update(state="advisory"),
        lambda: fragment.revisions.update(account="x"),
        lambda: RoleGrant.objects.bulk_create([]),
        lambda: Policy.objects.bulk_update([], ["quorum"]),
    ):
        with pytest.raises(ChainError, match="skip the chain"):
            write()


def test_promoting_in_a_shell_grants_nothing(plant):
    model = plant.fragment(plant.in_use())
    fragment = plant.fragment(plant.capture("Never reviewed."))
    for name in ("state", "promoted_at", "review_due_at", "usable_until"):
        setattr(fragment, name, getattr(model, name))
    fragment.save()
    assert plant.served() == [model.ref]


@pytest.mark.parametrize("part", ["revision", "consent"])
def test_a_part_of_a_fragment_edited_in_a_shell_stops_it_being_served(plant, part):
    ref = plant.in_use()
    getattr(plant.fragment(ref), part).save(update_fields=["workspace"])
    assert plant.reasons() == {ref: "integrity_check_failed"}
    with pytest.raises(Conflict, match="outside Metis"):
        plant.vote(plant.quality, ref, title="Laundered")


def test_a_role_granted_in_a_shell_grants_nothing_until_an_admin_gives_it(plant):
    ref = plant.capture()
    assign_perm("reviewer", plant.colleague.participant, plant.workspace)
    with pytest.raises(NotAllowed):
        plant.vote(plant.colleague, ref)
    assert plant.vote(plant.add("human:colleague", "reviewer"), ref).approvals == 1


def test_a_vote_edited_in_a_shell_is_not_counted(plant):
    ref = plant.capture()
    plant.vote(plant.quality, ref)
    Vote.objects.get().save()
    assert not plant.vote(plant.process, ref).decided
    assert plant.vote(plant.quality, ref).decided


@pytest.mark.parametrize("amendment", [{}, {"title": "Laundered"}])
def test_a_proposal_edited_in_a_shell_cannot_be_approved(plant, amendment):
    ref = plant.capture()
    plant.vote(plant.quality, ref)
    proposal = plant.fragment(ref).reviews.get().proposal
    proposal.account = "Never agreed."
    proposal.save()
    with pytest.raises(Conflict, match="outside Metis"):
        plant.vote(plant.process, ref, **amendment)
    plant.vote(plant.process, ref, "held")
    plant.promote(ref)
    assert plant.ask().guidance[0].guidance != "Never agreed."
