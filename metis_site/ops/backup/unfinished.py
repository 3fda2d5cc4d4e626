"""The mark that a restore leaves in a home until it has ended. It imports nothing of Django's."""

from pathlib import Path

SENTENCE = "A restore is running in this home, or was stopped; run `metis restore` to its end."


def mark_in(home: Path) -> Path:
    return home / "restore-unfinished"
