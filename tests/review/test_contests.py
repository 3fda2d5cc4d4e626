import pytest

from audit.people import members
from audit.refusals import Conflict, NotAllowed, NotFound
from review import contests, retirement, reviews


@pytest.mark.parametrize("action", ["challenge", "correct", "supersede", "request_re_elicitation"])
def test_a_contested_fragment_stays_in_use_and_marked_until_decided(plant, action):
    ref = plant.in_use()
    first, second = (plant.contest(actor, ref, action) for actor in (plant.colleague, plant.safety))
    assert first.mission_group_task == second.mission_group_task is not None
    assert bool(first.re_elicitation_request) == (action == "request_re_elicitation")
    assert plant.ask().guidance[0].contested
    plant.promote(ref)
    assert not plant.ask().guidance[0].contested


def test_withdrawal_revokes_at_once_and_for_good(plant):
    ref = plant.in_use()
    plant.contest(plant.colleague, ref)
    assert plant.contest(plant.worker, ref, "withdraw").revocation
    assert (plant.served(), plant.reasons()) == ([], {ref: "consent_withdrawn"})
    assert reviews.list_reviews(plant.quality) == []
    with pytest.raises(Conflict):
        plant.vote(plant.quality, ref)
    with pytest.raises(Conflict):
        reviews.open_review(plant.quality, fragment_id=ref, reason="Too useful to lose.")


def test_only_the_contributor_withdraws_even_after_leaving(plant):
    ref = plant.in_use()
    for actor in (plant.colleague, plant.quality, plant.admin, plant.agent):
        with pytest.raises(NotAllowed):
            contests.withdraw(actor, fragment_id=ref)
    members.remove_member(plant.admin, uri="human:worker")
    contests.withdraw(plant.worker, fragment_id=ref)
    assert plant.served() == []


def test_only_a_relay_contests_for_someone_else(plant):
    ref = plant.in_use()
    for actor in (plant.agent, plant.colleague, plant.sensor):
        with pytest.raises(NotAllowed):
            plant.contest(actor, ref, raised_by="human:worker")
    assert plant.contest(plant.relay, ref, raised_by="human:worker").recorded


def test_a_worker_cannot_probe_a_colleagues_evidence(plant):
    with pytest.raises(NotFound):
        plant.contest(plant.colleague, plant.capture())


def test_a_retired_fragment_is_withheld_and_a_contest_of_it_is_only_kept(plant):
    ref = plant.in_use()
    with pytest.raises(NotAllowed):
        retirement.retire(plant.worker, fragment_id=ref, reason="drift")
    retirement.retire(plant.quality, fragment_id=ref, reason="safety_concern")
    assert plant.reasons() == {ref: "revoked_or_superseded"}
    kept = plant.contest(plant.colleague, ref)
    assert (kept.recorded, kept.mission_group_task) == (True, None)


def test_sending_a_contest_again_voids_no_approval_until_its_review_has_ended(plant):
    ref = plant.in_use()
    first = plant.contest(plant.colleague, ref)
    plant.vote(plant.quality, ref)
    length = len(plant.entries())
    assert (plant.contest(plant.colleague, ref), len(plant.entries())) == (first, length)
    plant.vote(plant.process, ref)
    assert not plant.ask().guidance[0].contested
    assert plant.contest(plant.colleague, ref) != first
    assert plant.ask().guidance[0].contested


def test_a_repeated_contest_still_needs_the_role_and_records_a_relay(plant):
    ref = plant.in_use()
    own = plant.contest(plant.colleague, ref)
    assert plant.contest(plant.relay, ref, raised_by="human:colleague") != own
    members.remove_member(plant.admin, uri="human:colleague")
    with pytest.raises(NotAllowed):
        plant.contest(plant.colleague, ref)
