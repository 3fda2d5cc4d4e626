from audit.chain import attesting, checkpoints
from audit.chain.verification import verify_chain


def test_half_a_line_left_by_a_crash_does_not_spoil_the_next_checkpoint(committing_plant):
    plant = committing_plant
    first = attesting.make_checkpoint(plant.auditor)
    with checkpoints.path_for("wsp_test").open("a") as file:
        file.write(first.line()[:40])
    plant.ask()
    second = attesting.make_checkpoint(plant.auditor)
    assert (checkpoints.kept("wsp_test"), verify_chain(plant.auditor).errors) == (
        [first, second],
        [],
    )
