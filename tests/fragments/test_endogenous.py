import pytest

from audit.chain.verification import verify_chain
from audit.refusals import Conflict, NotAllowed
from fragments import endogenous, evidence, library
from review import erasure
from tests.plant import PUMP, tables_holding

REF = "TF-00001"


def propose(actor, proposal_id="P-1", account="The zzpressure sags first.", cases=("1", "2", "3")):
    return endogenous.propose_fragment(
        actor, proposal_id=proposal_id, account=account, context=PUMP, supporting_cases=list(cases)
    )


def test_it_starts_in_evidence_and_needs_recurrence_and_a_reviewers_judgement(plant, as_):
    result = propose(plant.agent, cases=["1", "2", "2"])
    assert (result.stored, "TF-" in result.note) == (True, False)
    assert (plant.served(), plant.ask().not_yet_authorised) == ([], 1)
    assert (
        library.show_fragment(plant.quality, fragment_id=REF).provenance.observed_by == "agent:line"
    )
    page = as_(plant.quality).get(
        f"/admin/review/review/{plant.fragment(REF).reviews.get().pk}/change/"
    )
    assert "in an agent's words" in page.text
    for strength, recurrence in (("moderate", 2), ("weak", 3)):
        evidence.record_evidence(
            plant.quality, fragment_id=REF, strength=strength, recurrence=recurrence
        )
        with pytest.raises(Conflict, match="recurrence of 3"):
            plant.vote(plant.quality, REF)
    evidence.record_evidence(plant.quality, fragment_id=REF, strength="moderate", recurrence=3)
    assert plant.served() != [plant.promote(REF, account="Reworded.")] == plant.served()


def test_each_agent_is_rationed_and_a_retry_spends_nothing(plant, later):
    assert [propose(plant.agent, f"P-{n}").stored for n in (0, 0, 1, 2, 3, 4, 5)] == [True] * 6 + [
        False
    ]
    assert propose(plant.local, "P-0", "Another agent's.").stored
    with pytest.raises(Conflict, match="has been used"):
        propose(plant.agent, "P-0", "Other words.")
    later(hours=24)
    assert (propose(plant.agent, "P-5").stored, plant.ask().not_yet_authorised) == (True, 7)


def test_a_person_cannot_get_round_consent_or_vote_on_their_own_this_way(plant):
    with pytest.raises(NotAllowed, match="consent"):
        propose(plant.add("human:quality", "agent"))


def test_an_admin_can_erase_one(plant):
    propose(plant.agent, cases=["zzpressure run"])
    assert erasure.erase_fragment(plant.admin, fragment_id=REF).erased
    assert (tables_holding("zzpressure"), plant.fragment(REF).state) == (set(), "retired")
    assert verify_chain(plant.auditor).errors == []
