from datetime import timedelta

import pytest
from django.utils import timezone

from audit.chain import attesting, checkpoints, ledger, verification
from fragments import library
from retrieval.overview import describe_workspace
from tests.plant import PUMP, Plant, drop_triggers, sql


@pytest.fixture
def signed(committing_plant, monkeypatch):
    """The last checkpoint of a chain that counts as long, and has grown since."""
    monkeypatch.setattr(verification, "FULL_WALK_LIMIT", 10)
    attesting.make_checkpoint(committing_plant.auditor)
    committing_plant.in_use()
    checkpoint = attesting.make_checkpoint(committing_plant.auditor)
    for _ in range(3):
        committing_plant.ask()
    return checkpoint


def health(plant):
    chain = describe_workspace(plant.agent).evidence_chain
    return chain.verified, chain.checked_from


def test_a_short_chain_is_walked_whole_whatever_was_signed(committing_plant):
    attesting.make_checkpoint(committing_plant.auditor)
    assert health(committing_plant) == (True, 0)


def test_a_long_chain_is_walked_from_its_last_checkpoint_and_says_so(committing_plant, signed):
    assert health(committing_plant) == (True, signed.length)
    latest = attesting.make_checkpoint(committing_plant.auditor)
    assert health(committing_plant) == (True, latest.length)
    checkpoints.path_for("wsp_test").unlink()
    assert health(committing_plant) == (True, 0)


@pytest.mark.parametrize("after", [0, 1, 2])
@pytest.mark.both_databases
def test_a_change_since_the_checkpoint_shows_in_either_copy(committing_plant, signed, after):
    file = ledger.path_for("wsp_test")
    lines = file.read_bytes().splitlines(keepends=True)
    changed = lines.copy()
    changed[signed.length + after] = lines[signed.length + after].replace(b"line", b"LINE")
    file.write_bytes(b"".join(changed))
    assert not health(committing_plant)[0]
    drop_triggers()
    sql(
        "UPDATE audit_entry SET text = replace(text, 'line', 'LINE') WHERE seq = %s",
        signed.length + after,
    )
    assert not health(committing_plant)[0]


@pytest.mark.both_databases
def test_a_forged_checkpoint_or_a_chain_cut_back_past_it_does_not_verify(committing_plant, signed):
    path, entries = checkpoints.path_for("wsp_test"), committing_plant.entries()
    forged = signed.model_copy(update={"length": len(entries), "head": entries[-1].hash})
    path.write_text(forged.line())
    assert not health(committing_plant)[0]
    path.write_text(signed.line())
    drop_triggers()
    last, file = entries[signed.length - 3], ledger.path_for("wsp_test")
    sql("DELETE FROM audit_entry WHERE seq > %s", last.seq)
    sql("UPDATE audit_chain SET length = %s, head = %s", last.seq + 1, last.hash)
    file.write_text(committing_plant.chain_text())
    assert not health(committing_plant)[0]


def test_the_count_of_memory_in_use_is_what_a_listing_holds(plant, later):
    Plant("wsp_other").in_use()
    tomorrow = str((timezone.now() + timedelta(days=1)).date())
    refs = [plant.in_use(context={**PUMP, "line": f"{n}"}) for n in range(3)]
    plant.in_use(context={**PUMP, "valid_until": tomorrow})
    waiting = plant.capture()
    steps = [
        (lambda: None, 4),
        (lambda: later(days=3), 3),
        (plant.fragment(refs[0]).save, 2),
        (plant.fragment(refs[0]).current.save, 2),
        (plant.fragment(refs[1]).current.save, 1),
        (plant.fragment(waiting).save, 1),
    ]
    for step, left in steps:
        step()
        assert describe_workspace(plant.agent).agent_visible_memory == left
        assert len(library.list_tacit_memory(plant.agent)) == left
