"""The receipts that say which guidance a guard's client has been shown."""

import hashlib
import os
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from metis_site import STARTED_AT

REMEMBERED = 1_000


class Receipts:
    """Keeps them by situation, for as long as the guard runs.

    Some clients, such as LangChain's, start a new guard for every call, and would be shown the
    guidance for ever. So until a client lists the tools, which those never do, a receipt is also
    left in a file for the next guard that the same process starts.
    """

    def __init__(self) -> None:
        self.hands_over = False
        self._kept: dict[str, str] = {}

    def find(self, situation: str) -> str | None:
        if self.hands_over and situation not in self._kept:
            with suppress(OSError):
                file = _file_for(situation)
                # A call that was sent before the guidance came back cannot have heeded it.
                if file.stat().st_mtime < STARTED_AT:
                    return file.read_text("ascii", "replace")
        return self._kept.get(situation)

    def keep(self, situation: str, receipt: str) -> None:
        remember(self._kept, situation, receipt)
        self.end_handover(situation)
        if self.hands_over:
            with suppress(OSError), _file_for(situation).open("x", encoding="ascii") as file:
                file.write(receipt)

    def end_handover(self, situation: str) -> None:
        """Once the call has run, the client's next call may be from another conversation."""
        if self.hands_over:
            with suppress(OSError):
                _file_for(situation).unlink()


def _file_for(situation: str) -> Path:
    digest = hashlib.sha256(f"{os.getppid()} {situation}".encode()).hexdigest()
    return Path(tempfile.gettempdir(), f"metis-guard-{digest}")


def remember(kept: dict[str, Any], key: str, value: Any) -> None:
    kept[key] = value
    if len(kept) > REMEMBERED:
        del kept[next(iter(kept))]
