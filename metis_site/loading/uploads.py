"""Holds an uploaded file between its preview and its loading, and no longer."""

import secrets
import time
from pathlib import Path

from django.conf import settings

from audit.refusals import Conflict

KEPT_SECONDS = 3_600


def keep(data: bytes) -> str:
    token = secrets.token_hex(16)
    (_folder() / token).write_bytes(data)
    return token


def take(token: str) -> bytes:
    """It may hold words that no worker has agreed to, so it goes as soon as it is used."""
    try:
        data = (_folder() / token).read_bytes()
        (_folder() / token).unlink()
    except FileNotFoundError:
        raise Conflict("That preview has been used or has lapsed; choose the file again.") from None
    return data


def forget_old() -> None:
    for file in _folder().iterdir():
        if file.stat().st_mtime < time.time() - KEPT_SECONDS:
            file.unlink(missing_ok=True)


def _folder() -> Path:
    folder = Path(settings.METIS_HOME) / "uploads"
    folder.mkdir(exist_ok=True)
    return folder
