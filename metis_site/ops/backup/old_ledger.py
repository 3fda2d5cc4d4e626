"""Reading the entries that a restored chain lacks, from the ledger of the site that was lost."""

import codecs
import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

from django.db import models

from audit.chain import checkpoints, ledger
from audit.chain.digests import Digestible
from audit.chain.models import Chain, Entry, link_hash
from audit.refusals import Conflict

Row = TypeVar("Row", bound=Digestible)


@dataclass(frozen=True)
class LostEntry:
    """One entry that was written after the backup."""

    seq: int
    at: str
    action: str
    sender: str
    facts: dict[str, Any]

    @classmethod
    def of(cls, line: bytes) -> "LostEntry":
        entry = json.loads(line)
        params = entry["envelope"]["params"]
        action = params.get("kind", entry["envelope"]["method"])
        at = params.get("ts", entry["arrived"])
        return cls(entry["seq"], at, action, params.get("from", ""), params.get("input", {}))

    @property
    def subject(self) -> str:
        return str(self.facts.get("subject", ""))

    def digests(self, model: type[models.Model]) -> dict[str, tuple[int, str]]:
        """The version and digest of each row of a model that it changed, by primary key."""
        changes, label = self.facts.get("changes", ()), model._meta.label_lower
        return {row: (version, digest) for of, row, version, digest in changes if of == label}

    def rows(self, model: type[Row]) -> models.QuerySet[Row]:
        """The rows that it changed, and that the backup holds."""
        return model._base_manager.filter(pk__in=list(self.digests(model))).order_by("pk")

    def changed_rows(self, model: type[Row]) -> Iterator[Row]:
        """The rows that it left other than the backup has them."""
        digests = self.digests(model)
        for row in self.rows(model):
            version, digest = digests[str(row.pk)]
            if version not in row.recorded_fields or digest != row.digest(version):
                yield row


@dataclass
class Gap:
    """What one workspace's old ledger holds beyond the restored chain."""

    file: Path | None = None  # a copy of those lines
    count: int = 0
    head: str = ""
    until: str | None = None  # the time of the last entry that is known
    doubts: list[str] = field(default_factory=list)  # why there may have been more entries

    def entries(self) -> Iterator[LostEntry]:
        if self.file:
            with self.file.open("rb") as lines:
                yield from map(LostEntry.of, lines)


def read(old: Path, chain: Chain, copy: Path) -> Gap:
    """Refuses a ledger that does not continue the chain. `copy` is where its new lines go."""
    if not old.is_file():
        return Gap(doubts=[f"There is no old ledger at {old}."])
    with old.open("rb") as file:
        lines = _whole_lines(file)
        if (shared := _skip_what_is_shared(lines, old, chain)) < chain.length:
            return Gap(doubts=[f"{old} ends before the backup does, after {shared:,} entries."])
        marks = _checkpoints_beyond(old, chain)
        copy.parent.mkdir(mode=0o700, exist_ok=True)
        with copy.open("xb") as kept:
            gap, heads = _follow(lines, old, chain, kept, {mark.length for mark in marks})
    if gap.count:
        gap.file = copy
    else:
        copy.unlink()
    reached = [mark for mark in marks if mark.length in heads]
    for fault in checkpoints.faults(reached, chain.pk, heads, trusted=None):
        raise Conflict(f"{old} disagrees with the checkpoints beside it. {fault}")
    if len(reached) < len(marks):
        gap.doubts.append(
            f"{old} has been cut short: a checkpoint saw {marks[-1].length:,} entries."
        )
    return gap


def _whole_lines(file: BinaryIO) -> Iterator[bytes]:
    """Each as Metis wrote it, though a copy may have gained blank lines or other line ends."""
    for line in file:
        if not (text := line.removeprefix(codecs.BOM_UTF8).strip()):
            continue
        if not line.endswith(b"\n"):
            try:
                json.loads(text)
            except ValueError:
                return  # a crash left half a line, which was never an entry of the ledger
        yield text + b"\n"


def _skip_what_is_shared(lines: Iterator[bytes], old: Path, chain: Chain) -> int:
    """Each entry holds the hash of all before it, so the last shared line vouches for the rest."""
    shared, last = 0, b""
    for line in islice(lines, chain.length):
        shared, last = shared + 1, line
    ours = Entry.objects.filter(workspace=chain.pk, seq=shared - 1).first()
    if shared and (ours is None or ledger.line_for(ours) != last):
        raise Conflict(
            f"{old} does not continue this backup: its line {shared:,} is not the backup's entry. "
            "It is damaged, or is from another site or from before an earlier restore."
        )
    return shared


def _follow(
    lines: Iterator[bytes], old: Path, chain: Chain, kept: BinaryIO, marked: set[int]
) -> tuple[Gap, dict[int, str]]:
    gap, heads = Gap(head=chain.head), {}
    for seq, line in enumerate(lines, chain.length):
        try:
            front, _, text = line.decode().partition('","envelope":')
            lost = LostEntry.of(line)
            follows = lost.seq == seq and front.endswith(f'"prev_hash":"{gap.head}')
        except (ValueError, LookupError, TypeError, AttributeError):
            follows = False
        if not follows:
            raise Conflict(
                f"{old} is damaged: line {seq + 1:,} does not follow from the one before. Mend it "
                "from another copy, or give a copy that ends before both lines."
            )
        gap.count, gap.head, gap.until = gap.count + 1, link_hash(text[:-2], gap.head), lost.at
        if seq + 1 in marked:
            heads[seq + 1] = gap.head
        kept.write(line)
    return gap, heads


def _checkpoints_beyond(old: Path, chain: Chain) -> list[checkpoints.Checkpoint]:
    path = old.parent / "checkpoints" / old.name
    if not path.is_file():
        return []
    with path.open("rb") as file:
        signed = checkpoints.parse(b"".join(_whole_lines(file)).decode(errors="replace"), str(path))
    return [mark for mark in signed if mark.length > chain.length]
