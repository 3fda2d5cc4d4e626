"""Whatever replaces a Controlled instruction needs a change-control reference."""

import pytest

from audit.refusals import InvalidInput

CONTROLLED = "promoted_to_controlled"


@pytest.mark.parametrize("is_held", [False, True])
def test_an_advisory_successor_of_a_controlled_fragment_needs_a_reference(plant, is_held):
    old, new = plant.in_use(outcome=CONTROLLED), plant.capture("Stop the pump instead.")
    if is_held:
        plant.vote(plant.safety, old, "held")
    with pytest.raises(InvalidInput, match=f"change_control is missing; {old}"):
        plant.vote(plant.quality, new, supersedes=old)
    plant.promote(new, supersedes=old, change_control="CC-2")
    assert plant.served() == [new]


def test_the_reference_is_needed_if_the_predecessor_became_controlled_meanwhile(plant):
    old, new = plant.in_use(), plant.capture("Stop the pump instead.")
    plant.vote(plant.quality, new, supersedes=old)
    plant.promote(old, CONTROLLED)
    with pytest.raises(InvalidInput, match="change_control is missing"):
        plant.vote(plant.process, new)


def test_making_a_controlled_fragment_advisory_needs_a_reference(plant):
    ref = plant.in_use(outcome=CONTROLLED)
    with pytest.raises(InvalidInput, match="change_control is missing"):
        plant.vote(plant.quality, ref)
    plant.promote(ref, change_control="CC-2")
    assert plant.fragment(ref).state == "advisory"
