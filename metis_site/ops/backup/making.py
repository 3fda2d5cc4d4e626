"""Making a backup, while the site runs."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from django.conf import settings
from django.db import connection
from django.utils import timezone

from audit.chain import checkpoints
from audit.chain.verification import verify_chain
from audit.db.upkeep import has_moved, is_behind
from audit.doors.verbs import Result
from audit.models import Workspace
from audit.people.actors import Actor
from audit.refusals import Conflict, InvalidInput, NotFound
from metis_site import release
from metis_site.ops.backup import folder, postgresql, sqlite


class BackedUp(Result):
    folder: str
    files: int
    bytes: int
    faults: list[str]  # of the site's record and database, which the backup holds as it found it


def database() -> ModuleType:
    return sqlite if connection.vendor == "sqlite" else postgresql


def back_up(target: Path) -> BackedUp:
    """Makes the whole backup, or leaves nothing. It never migrates the database."""
    if has_moved():
        raise Conflict("This site has moved to PostgreSQL; set DATABASE_URL.")
    if database().is_empty():
        raise NotFound("There is no site to back up here; check METIS_HOME and DATABASE_URL.")
    if target.resolve().is_relative_to(settings.METIS_HOME):
        raise InvalidInput(f"{target} is inside METIS_HOME, and would be lost with it.")
    try:
        is_new = _claim(target)
        try:
            faults = list(faults_in_the_record())  # first, since it completes the ledgers
            files = _fill(target, faults)
        except BaseException:
            _clear(target, is_new)
            raise
    except OSError as error:
        raise Conflict(f"No backup was made: {error}.") from None
    size = sum((target / name).stat().st_size for name in files)
    return BackedUp(folder=str(target), files=len(files), bytes=size, faults=faults)


def faults_in_the_record() -> Iterator[str]:
    if is_behind():
        yield "The record was not verified, since the tables await `metis migrate`."
        return
    for workspace in Workspace.objects.order_by("pk"):
        errors = verify_chain(Actor.operator(workspace)).errors
        yield from (f"{workspace.pk}: {error}" for error in errors)


def _claim(target: Path) -> bool:
    """Returns whether the folder had to be made."""
    is_new = not target.exists()
    target.mkdir(mode=0o700, parents=True, exist_ok=True)
    if any(found.name != "lost+found" for found in target.iterdir()):
        raise Conflict(f"{target} is not empty; name a new folder.")
    (target / folder.UNFINISHED).touch(exist_ok=False)
    folder.sync(target)
    return is_new


def _fill(target: Path, faults: list[str]) -> dict[str, str]:
    # The files go first: a ledger that is behind is completed, but one that is ahead is a fault.
    checkpoints.ensure_key()
    folder.copy_kept(settings.METIS_HOME, target)
    made_at, dumped = timezone.now(), target / folder.DATABASE_FILES[connection.vendor]
    dumped.touch(mode=0o600)
    database().dump(dumped)
    folder.sync(dumped)
    database().check(dumped)
    faults += database().faults(dumped)
    manifest = folder.Manifest(release=release(), made_at=made_at, files=folder.checksums(target))
    (target / folder.MANIFEST).write_text(manifest.model_dump_json(indent=2))
    folder.sync(target / folder.MANIFEST)
    folder.sync_tree(target)
    (target / folder.UNFINISHED).unlink()
    folder.sync(target)
    return manifest.files


def _clear(target: Path, is_new: bool) -> None:
    """The mark goes last, so that what a second failure leaves is still known to be partial."""
    for found in sorted(target.iterdir(), key=lambda path: path.name == folder.UNFINISHED):
        if found.is_file():
            found.unlink()
        elif found.name != "lost+found":
            shutil.rmtree(found)
    if is_new:
        target.rmdir()
