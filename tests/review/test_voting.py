from datetime import timedelta

import pytest
from django.utils import timezone

from audit.chain.recording import recording
from audit.people import members, policy
from audit.refusals import Conflict, InvalidInput, NotAllowed, StaleView
from fragments import events, evidence
from review import briefing, expiry, reviews
from tests.plant import PUMP

CONTROLLED = "promoted_to_controlled"


@pytest.fixture
def ref(plant):
    return plant.capture()


def test_two_reviewers_promote_and_chap_counts_them(plant, ref):
    assert not plant.vote(plant.quality, ref).decided
    assert plant.served() == []
    assert plant.vote(plant.process, ref).state == "advisory"
    assert plant.served() == [ref]
    assert plant.entries("review.request")[0].facts["rule"] == "quorum:2"
    first, second = (entry.facts for entry in plant.entries("decide.approve"))
    assert first["approved_artefact_digest"] == second["approved_artefact_digest"]


def test_one_reviewer_cannot_be_the_quorum(plant, ref):
    plant.vote(plant.quality, ref)
    with pytest.raises(Conflict, match="another reviewer"):
        plant.vote(plant.quality, ref)


def test_only_reviewers_vote_and_being_a_superuser_is_not_enough(plant, ref):
    plant.admin.participant.is_superuser = True
    plant.admin.participant.save()
    for actor in (
        plant.admin,
        plant.lead,
        plant.auditor,
        plant.local,
        plant.operator,
        plant.worker,
    ):
        with pytest.raises(NotAllowed):
            plant.vote(actor, ref)


@pytest.mark.parametrize("outcome", ["promoted_to_advisory", "held"])
def test_contributor_cannot_vote_on_own_fragment(plant, ref, outcome):
    with pytest.raises(NotAllowed, match="You contributed"):
        plant.vote(plant.add("human:worker", "reviewer"), ref, outcome)


def test_what_a_later_approval_leaves_out_stays_as_proposed(plant, ref):
    plant.promote(ref, CONTROLLED, use_constraints=["Ask first."], near_miss_escalates=False)
    (item,) = plant.ask().guidance
    assert (item.authority_layer, item.use_constraints) == ("controlled", ["Ask first."])
    assert plant.ask(operating_mode="idle").escalation_task_id is None


@pytest.mark.parametrize(
    "amendment",
    [
        {"use_constraints": ["Other."]},
        {"use_constraints": []},
        {"conditions": {"equipment_family": "centrifugal_pump"}},
        {"title": "Another title"},
        {"near_miss_escalates": False},
        {"outcome": CONTROLLED, "change_control": "CC-1"},
    ],
)
def test_amending_voids_the_earlier_approvals(plant, ref, amendment):
    plant.vote(plant.quality, ref, use_constraints=["Ask first."])
    second = plant.vote(plant.process, ref, **amendment)
    assert (second.decided, second.approvals) == (False, 1)
    assert "voids the earlier approvals" in second.note
    assert plant.vote(plant.quality, ref, amendment.get("outcome", "promoted_to_advisory")).decided


def test_restating_the_proposal_is_no_amendment(plant, ref):
    plant.vote(plant.quality, ref, use_constraints=["A.", "B."])
    assert plant.vote(plant.process, ref, use_constraints=["B.", "A."], conditions=PUMP).decided


def test_a_contest_between_the_approvals_voids_the_first(plant, ref):
    plant.vote(plant.quality, ref, use_constraints=["Ask first."])
    plant.contest(plant.worker, ref)
    second = plant.vote(plant.process, ref)
    assert (second.decided, plant.served()) == (False, [])
    assert "Contests in this review: 1" in second.note
    plant.vote(plant.quality, ref)
    assert plant.ask().guidance[0].use_constraints == ["Ask first."]


def test_a_vote_on_a_review_that_has_since_changed_is_refused(plant, ref):
    seen = reviews.list_reviews(plant.process)[0].version
    plant.vote(plant.quality, ref, title="Changed")
    with pytest.raises(StaleView):
        plant.vote(plant.process, ref, seen=seen)


def test_a_reviewer_who_leaves_takes_only_their_own_approval(plant, ref):
    policy.set_policy(plant.admin, quorum=3)
    fourth = plant.add("human:fourth", "reviewer")
    plant.vote(plant.quality, ref)
    plant.vote(plant.process, ref)
    members.remove_member(plant.admin, uri="human:process")
    assert reviews.list_reviews(plant.quality)[0].approved_by == ["human:quality"]
    assert not plant.vote(plant.safety, ref).decided
    assert plant.vote(fourth, ref).decided
    assert len(plant.entries("decide.approve")) == 4


@pytest.mark.parametrize("then", ["sweep", "return", "vote"])
def test_approvals_that_a_crash_left_after_a_removal_never_count(plant, ref, monkeypatch, then):
    plant.vote(plant.process, ref)
    with monkeypatch.context() as crash:
        crash.setattr(members.reviewer_left, "send", lambda *_, **__: None)
        members.remove_member(plant.admin, uri="human:process")
    if then == "sweep":
        expiry.catch_up(plant.workspace)
        assert reviews.list_reviews(plant.quality)[0].approved_by == []
    if then == "return":
        members.add_member(plant.admin, uri="human:process", roles=["reviewer"])
    assert not plant.vote(plant.quality, ref).decided
    assert len(plant.entries("review.approvals_voided")) == 1


def test_a_deactivated_reviewers_approval_does_not_count(plant, ref):
    plant.vote(plant.quality, ref)
    plant.quality.participant.is_active = False
    plant.quality.participant.save()
    assert not plant.vote(plant.process, ref).decided


def test_a_quorum_raised_during_a_review_applies_to_it(plant, ref):
    plant.vote(plant.quality, ref)
    policy.set_policy(plant.admin, quorum=3)
    assert not plant.vote(plant.process, ref).decided
    assert plant.vote(plant.safety, ref).decided


def test_a_lowered_quorum_promotes_nothing_until_a_reviewer_approves(plant, ref):
    plant.vote(plant.quality, ref)
    policy.set_policy(plant.admin, quorum=1)
    assert plant.served() == []
    assert plant.vote(plant.quality, ref).decided


def test_an_unreachable_quorum_is_said(plant, ref):
    for uri in ("human:process", "human:safety"):
        members.remove_member(plant.admin, uri=uri)
    assert "too few reviewers" in plant.vote(plant.quality, ref).note


def test_an_approval_just_after_the_quorum_starts_nothing(plant, ref):
    plant.promote(ref, use_constraints=["Ask first."])
    with pytest.raises(Conflict, match="in use on those terms"):
        plant.vote(plant.safety, ref)
    assert reviews.list_reviews(plant.quality) == []


@pytest.mark.parametrize("outcome", ["held", "rejected", "re_elicit"])
def test_one_reviewer_takes_a_fragment_out_of_use(plant, outcome):
    ref = plant.in_use()
    assert plant.vote(plant.safety, ref, outcome).decided
    result = plant.ask()
    assert (result.guidance, result.withheld, result.not_yet_authorised) == ([], [], 1)


def test_approvals_do_not_survive_a_hold(plant, ref):
    plant.vote(plant.quality, ref)
    plant.vote(plant.quality, ref, "held")
    assert not plant.vote(plant.process, ref).decided


def test_a_rejected_fragment_needs_its_review_reopened(plant, ref):
    plant.vote(plant.quality, ref, "rejected")
    with pytest.raises(Conflict, match="rejected"):
        plant.vote(plant.process, ref)
    reviews.open_review(plant.process, fragment_id=ref, reason="New evidence.")
    assert plant.served() == []
    plant.promote(ref)
    assert plant.served() == [ref]


@pytest.mark.parametrize(
    ("outcome", "terms", "said"),
    [
        (CONTROLLED, {}, "change_control is missing"),
        (CONTROLLED, {"change_control": " "}, "is blank"),
        (CONTROLLED, {"change_control": "C", "category": "K13"}, "never Controlled"),
        (CONTROLLED, {"change_control": "C", "category": "K16"}, "never Controlled"),
        (CONTROLLED, {"change_control": "C", "conditions": {"line": [1, 2]}}, "several values"),
        ("promoted_to_advisory", {"conditions": {"exclusion_conditions": [{"line": 1}]}}, "empty"),
        (
            "promoted_to_advisory",
            {"conditions": {"line": 1, "valid_until": "2020-01-01"}},
            "passed",
        ),
        ("promoted_to_advisory", {"review_date": "2999-01-01"}, "no later than"),
        ("promoted_to_advisory", {"title": "Ease off when the pump sounds dull"}, "repeats"),
        ("promoted_to_advisory", {"supersedes": "TF-00001"}, "itself"),
        ("held", {"use_constraints": ["Lost."]}, "would be lost"),
    ],
)
def test_a_proposal_that_could_not_be_promoted_is_refused(plant, ref, outcome, terms, said):
    with pytest.raises(InvalidInput, match=said):
        plant.vote(plant.quality, ref, outcome, **terms)


@pytest.mark.parametrize(
    ("outcome", "risk", "days"),
    [
        ("promoted_to_advisory", "low", 180),
        (CONTROLLED, "low", 365),
        ("promoted_to_advisory", "high", 90),
    ],
)
def test_the_review_date_follows_layer_and_risk(plant, outcome, risk, days):
    fragment = plant.fragment(plant.in_use(context={**PUMP, "risk_class": risk}, outcome=outcome))
    assert fragment.review_due_at - fragment.promoted_at == timedelta(days)


def test_reviewers_may_choose_an_earlier_review_date(plant):
    chosen = timezone.now().date() + timedelta(30)
    assert plant.fragment(plant.in_use(review_date=chosen)).review_due_at.date() == chosen


def test_renewal_makes_a_new_memory_with_fresh_confidence(plant, later):
    ref = plant.in_use()
    before = plant.ask().guidance[0]
    evidence.record_evidence(plant.quality, fragment_id=ref, strength="strong", recurrence=2)
    assert plant.ask().guidance[0].confidence == 0.25
    later(days=181)
    assert plant.reasons() == {ref: "expired_review_date"}
    plant.promote(ref)
    after = plant.ask().guidance[0]
    assert after.confidence == 0.69
    assert after.memory_id != before.memory_id


def test_the_revision_in_use_is_served_until_its_amendment_has_a_quorum(plant):
    ref = plant.in_use(use_constraints=["Old."])
    plant.vote(plant.quality, ref, use_constraints=["New."])
    assert plant.ask().guidance[0].use_constraints == ["Old."]


def test_a_successor_supersedes_at_the_moment_of_promotion(plant):
    old = plant.in_use()
    plant.contest(plant.colleague, old, "supersede")
    new = plant.capture("Ease off sooner.", supersedes=old)
    plant.vote(plant.quality, new)
    assert plant.served() == [old]
    plant.vote(plant.process, new)
    assert (plant.served(), plant.reasons()) == ([new], {old: "revoked_or_superseded"})
    assert reviews.list_reviews(plant.quality) == []


def test_an_endogenous_fragment_meets_a_higher_bar(plant, ref):
    with recording(plant.operator) as record:
        fragment = plant.fragment(ref)
        fragment.endogenous = True
        fragment.save()
        record.event(events.EVIDENCE_RECORDED)
    evidence.record_evidence(plant.quality, fragment_id=ref, strength="moderate", recurrence=2)
    with pytest.raises(Conflict, match="recurrence of 3"):
        plant.vote(plant.quality, ref)
    evidence.record_evidence(plant.quality, fragment_id=ref, strength="moderate", recurrence=3)
    plant.promote(ref)


def test_signed_votes_only_refuses_an_unsigned_approval_but_not_a_hold(plant, ref):
    policy.set_policy(plant.admin, signed_votes_only=True)
    with pytest.raises(NotAllowed, match="signed"):
        plant.vote(plant.quality, ref)
    assert plant.vote(plant.quality, ref, "held").decided


def test_a_later_reviewer_can_read_what_the_proposal_changes(plant):
    old = plant.in_use()
    ref = plant.capture(context={**PUMP, "exclusion_conditions": [{"product_family": "peanut"}]})
    plant.contest(plant.worker, ref)
    note = plant.vote(plant.quality, ref, conditions=PUMP, supersedes=old).note
    assert f"changes the conditions, {old} to superseded" in note
    shown = briefing.show_review(plant.process, fragment_id=ref)
    assert "peanut" in shown.changed_from["Conditions"]
    assert ("peanut" in shown.terms["Conditions"], shown.terms["Supersedes"]) == (False, old)
    assert shown.contests[0].rationale == "The impeller changed."


def test_reviewers_can_drop_a_predecessor_that_the_observer_named(plant):
    old = plant.in_use()
    new = plant.promote(plant.capture(supersedes=old), unset=["supersedes"])
    assert plant.served() == [old, new]
