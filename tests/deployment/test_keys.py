"""Rotating the keys that the operations page lists."""

from django.core.management import call_command

from audit.chain import attesting
from audit.chain.verification import verify_chain


def test_checkpoints_verify_across_rotations(plant):
    signers = set()
    for _ in range(3):
        plant.ask()
        signers.add(attesting.make_checkpoint(plant.auditor).public_key)
        call_command("audit", "rotate-key")
    assert len(signers) == 3
    assert verify_chain(plant.auditor).verified


def test_a_session_lasts_as_long_as_the_old_secret_key_is_kept(plant, as_, settings):
    kept, dropped = as_(plant.worker), as_(plant.colleague)
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "a new key", [settings.SECRET_KEY]
    assert kept.get("/my/").status_code == 200
    settings.SECRET_KEY_FALLBACKS = []
    assert dropped.get("/my/").status_code == 302
    assert verify_chain(plant.auditor).verified
