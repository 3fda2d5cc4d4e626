"""Holds an uploaded file between its preview and its loading, and no longer."""

import secrets
import sys
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from django.conf import settings

from audit.refusals import Conflict

KEPT_SECONDS = 3_600
_GONE = "That preview has been used or has lapsed; choose the file again."


def keep(chunks: Iterable[bytes]) -> str:
    token = secrets.token_hex(16)
    with path(token).open("wb") as file:
        file.writelines(chunks)
    return token


def read(token: str) -> bytes:
    try:
        return path(token).read_bytes()
    except FileNotFoundError:
        raise Conflict(_GONE) from None


def claim(token: str) -> str:
    """Moves the file to a new token, so that of two clicks on "Load it" only one loads."""
    try:
        claimed = path(token).rename(path(secrets.token_hex(16)))
    except FileNotFoundError:
        raise Conflict(_GONE) from None
    forget(token)
    return claimed.name


def forget(token: str) -> None:
    """It may hold words that no worker has agreed to, so it goes as soon as it is used."""
    for file in path(token).parent.glob(f"{token}*"):
        _remove(file)


def forget_old() -> None:
    for file in path("any").parent.iterdir():
        with suppress(FileNotFoundError):
            if file.stat().st_mtime < time.time() - KEPT_SECONDS:
                _remove(file)


def _remove(file: Path) -> None:
    try:
        file.unlink(missing_ok=True)
    except PermissionError:
        if sys.platform != "win32":  # which keeps a file that is open; a later sweep removes it
            raise


def path(name: str) -> Path:
    folder = Path(settings.METIS_HOME) / "uploads"
    folder.mkdir(exist_ok=True)
    return folder / name
