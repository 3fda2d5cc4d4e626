"""A backup's folder: what it holds, and how it is known to be whole.

Release 0.1.0's shell steps made the same layout, without the manifest.
"""

import hashlib
import os
import shutil
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from pydantic import ValidationError

from audit.doors.verbs import Result
from audit.refusals import InvalidInput, NotFound

FORMAT = "metis-backup/1"
MANIFEST = "manifest.json"
UNFINISHED = "unfinished"  # is there from before the first file until after the last
DATABASE_FILES = {"sqlite": "metis.sqlite3", "postgresql": "metis.dump"}
LOST = "lost"  # the folder of the home in which a restore keeps the entries that it lost

# The rest of a home is rebuilt, or holds words that no erasure would reach, as `uploads` does.
# A checkpoint must be no newer than its ledger, and its key no older, so the order matters.
_KEPT = (
    "ledgers/checkpoints/*.jsonl",
    "ledgers/*.jsonl",
    "keys/*",
    "locale/**/*",
    f"{LOST}/*",
    "active_workspace",
    "mail-tested-*",
)


class Manifest(Result):
    format: str = FORMAT
    release: str
    made_at: datetime
    files: dict[str, str]  # the SHA-256 of each, by its path in the folder


def kept_files(home: Path) -> Iterator[Path]:
    """The files that a backup takes from a home, relative to it."""
    for pattern in _KEPT:
        found = sorted(home.glob(pattern))
        yield from (f.relative_to(home) for f in found if f.is_file() and f.suffix != ".lock")


def copy_kept(source: Path, target: Path) -> None:
    for name in kept_files(source):
        copy(source / name, target / name)


def copy(source: Path, target: Path) -> None:
    """The copy is private to this user, and is on the disk when this returns."""
    for parent in reversed(target.parents):
        if not parent.exists():
            parent.mkdir(mode=0o700)
    target.touch(mode=0o600)
    shutil.copyfile(source, target)
    sync(target)


def sync(path: Path) -> None:
    """For a folder, this makes its list of names durable. Windows needs no such step."""
    if path.is_dir() and os.name == "nt":
        return
    descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def sync_tree(top: Path) -> None:
    for folder, _, _ in os.walk(top):
        sync(Path(folder))


def checksums(folder: Path) -> dict[str, str]:
    databases = [Path(name) for name in DATABASE_FILES.values() if (folder / name).exists()]
    found = {}
    for name in [*kept_files(folder), *databases]:
        with (folder / name).open("rb") as file:
            found[name.as_posix()] = hashlib.file_digest(file, "sha256").hexdigest()
    return found


def check(folder: Path, vendor: str) -> Path:
    """Refuses a folder that is not a whole backup for this kind of database. Returns its dump."""
    if not folder.is_dir():
        raise NotFound(f"There is no folder {folder}; name one that `metis backup` made.")
    if (folder / UNFINISHED).exists():
        raise InvalidInput(f"The backup in {folder} was never finished; use another.")
    if (folder / MANIFEST).exists():
        _check_against_manifest(folder)
    dump = folder / DATABASE_FILES[vendor]
    if not dump.is_file():
        raise InvalidInput(_why_no_dump(folder))
    if Path(f"{dump}-wal").exists():
        raise InvalidInput(
            f"{folder} is a site's home, whose database may be in use; name a backup's folder."
        )
    if not (folder / "keys" / "checkpoint_key").is_file():
        raise InvalidInput(f"The backup in {folder} lacks keys/checkpoint_key; use another.")
    return dump


def _check_against_manifest(folder: Path) -> None:
    try:
        manifest = Manifest.model_validate_json((folder / MANIFEST).read_bytes())
    except ValidationError:
        manifest = None
    if manifest is None or manifest.format != FORMAT:
        raise InvalidInput(
            f"{folder / MANIFEST} is damaged, or is not from a release that this one knows."
        )
    found = checksums(folder)
    for name in sorted(found.keys() | manifest.files.keys()):
        if found.get(name) != manifest.files.get(name):
            fault = "has changed" if name in manifest.files else "has been added"
            raise InvalidInput(
                f"The backup in {folder} is damaged: {name} "
                f"{fault if name in found else 'is missing'}. Use another."
            )


def _why_no_dump(folder: Path) -> str:
    if (folder / DATABASE_FILES["sqlite"]).is_file():
        return f"The backup in {folder} is of SQLite; restore it there, and then run `metis move`."
    if (folder / DATABASE_FILES["postgresql"]).is_file():
        return f"The backup in {folder} is of PostgreSQL; set DATABASE_URL to an empty database."
    return f"{folder} holds no database; name a folder that `metis backup` made."
