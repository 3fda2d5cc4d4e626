"""Restoring a backup into an empty site. The database appears whole, at the last step, or never."""

import json
import shutil
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from functools import partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from django.apps import apps
from django.conf import settings
from django.contrib.sessions.models import Session
from django.core.management import call_command
from django.db import connection, models
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from audit.chain import checkpoints, ledger
from audit.chain.governed import Numbered
from audit.chain.models import Chain, Change
from audit.chain.recording import recording
from audit.db.locks import Held, locked
from audit.doors.verbs import Result
from audit.events import RECORD_NUMBERS_SKIPPED
from audit.people.actors import Actor
from audit.people.roles import Channel
from audit.refusals import Conflict, InvalidInput, NotFound
from metis_site import events
from metis_site.config.home import restore_mark_in
from metis_site.ops.backup import folder, old_ledger, replay
from metis_site.ops.backup.making import database, faults_in_the_record
from metis_site.ops.backup.old_ledger import Gap, LostEntry
from retrieval.closures.closing import close_gate
from retrieval.closures.models import Closure
from review.sharing import news

_MADE_BY_THE_SETTINGS = Path("keys", "secret_key")
_UNKNOWN_PERIOD = (
    "Nothing is known of what happened after {since:%Y-%m-%d %H:%M %Z}, because the old ledger is "
    "missing or cut short. Stops placed since then are lost, and guidance that was withdrawn, "
    "retired or erased is back. Find them in the mail that leads and reviewers got, and redo them."
)

ChainEnds = dict[str, tuple[int, str]]  # the length and the head, by workspace


class Choices(NamedTuple):
    old_home: Path | None = None
    without_ledger: bool = False  # go on where an old ledger is missing or cut short
    despite_faults: bool = False  # go on although the backup's record does not verify
    is_a_trial: bool = False


class RestoredWorkspace(Result):
    workspace: str
    entries: int
    lost_entries: int
    known_until: str | None
    findings: list[replay.Finding]
    losses: list[str]  # what bears on answers, and could not be replayed
    closure_id: str | None  # any loss closes the gate


class Restored(Result):
    dry_run: bool
    workspaces: list[RestoredWorkspace]
    warnings: list[str]
    report: str | None = None  # the file that keeps all this


def restore(backup: Path, choices: Choices) -> Restored:
    home: Path = settings.METIS_HOME
    if not (choices.old_home or choices.without_ledger):
        raise InvalidInput(
            "A restore brings back what was withdrawn, erased or revoked since the backup. Name "
            "the lost site's home with --old-home, so that its ledgers are applied again, or say "
            "--without-ledger."
        )
    try:
        dumped = folder.check(backup, connection.vendor)
        ledgers = _ledgers_in(choices.old_home, backup) if choices.old_home else None
        with _staged_in(home, choices.is_a_trial) as stage:
            folder.copy_kept(backup, stage)
            ends: ChainEnds = {}
            migrate = partial(_migrate, ends)
            with database().loaded(dumped, stage, migrate, is_a_trial=choices.is_a_trial):
                restored = _bring_up_to_date(ledgers, ends, choices)
                # These would start threads that send mail. The first sweep sends it.
                connection.run_on_commit.clear()
                if not choices.is_a_trial:
                    _publish(stage, home, restored)
    except OSError as error:
        raise Conflict(f"Nothing was restored: {error}.") from None
    return restored


def _ledgers_in(old_home: Path, backup: Path) -> Path:
    if not old_home.is_dir():
        raise NotFound(f"There is no folder {old_home}; name the lost site's home, or its ledgers.")
    if old_home.resolve().is_relative_to(backup.resolve()):
        raise InvalidInput(f"{old_home} is the backup itself, which cannot say what came after it.")
    return old_home / "ledgers" if (old_home / "ledgers").is_dir() else old_home


@contextmanager
def _staged_in(home: Path, is_a_trial: bool) -> Iterator[Path]:
    """Gives a folder that stands in for the home meanwhile, so that no real ledger is written."""
    stage, mark = home / "restoring", restore_mark_in(home)
    try:
        with locked(home / "restore.lock", patience=0):
            database().require_empty(is_a_trial=is_a_trial)
            if not is_a_trial:
                _take_back(home)
                _require_no_files(home)
                mark.write_text("[]")
            shutil.rmtree(stage, ignore_errors=True)
            stage.mkdir(mode=0o700)
            settings.METIS_HOME = stage
            try:
                yield stage
            except Exception:
                if not is_a_trial and not json.loads(mark.read_text()):
                    mark.unlink()  # nothing has reached the home
                raise
            finally:
                settings.METIS_HOME = home
                shutil.rmtree(stage)
            if not is_a_trial:
                mark.unlink()
                folder.sync(home)
    except Held:
        raise Conflict("Another restore is running in this home; wait for it to end.") from None


def _take_back(home: Path) -> None:
    """Removes the files that a restore had put in place when it was killed."""
    if (mark := restore_mark_in(home)).exists():
        for name in json.loads(mark.read_text() or "[]"):
            (home / name).unlink(missing_ok=True)


def _require_no_files(home: Path) -> None:
    for name in folder.kept_files(home):
        if name != _MADE_BY_THE_SETTINGS:
            raise Conflict(
                f"METIS_HOME holds {name} already. Stop every Metis process, rename {home}, and "
                "give its new name as --old-home."
            )


def _migrate(ends: ChainEnds) -> None:
    """Notes first where each chain ends, since a migration may append entries."""
    loader = MigrationLoader(connection)
    applied = set(loader.applied_migrations or ())
    if ("audit", "0001_initial") not in applied:
        raise InvalidInput("The backup's database is not one of Metis's.")
    for app, name in sorted(applied - set(loader.disk_migrations or ())):
        if app in loader.migrated_apps:
            raise InvalidInput(
                f"The backup is from a later release, which has the migration {app}.{name}; "
                "upgrade Metis first."
            )
    ends |= {pk: (n, head) for pk, n, head in Chain.objects.values_list("pk", "length", "head")}
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


def _bring_up_to_date(ledgers: Path | None, ends: ChainEnds, choices: Choices) -> Restored:
    chains = list(Chain.objects.select_related("workspace").order_by("pk"))
    for one in chains:  # an old ledger continues the chain as the backup had it
        one.length, one.head = ends[one.pk]
    warnings = _check_the_record(choices)
    gaps = {one.pk: _gap(ledgers, one, choices) for one in chains}
    warnings += [doubt for gap in gaps.values() for doubt in gap.doubts]
    if ledgers:
        warnings += _beyond_the_chains(ledgers, set(gaps))
    Session.objects.all().delete()  # or those who have signed out since would be signed in
    skip_primary_keys(chain.from_iterable(gap.entries() for gap in gaps.values()))
    workspaces = [catch_up(one, gaps[one.pk]) for one in chains]
    for one in chains:  # only now, since a recipient's own legal holds had to be replayed first
        news.deliver(one.workspace)
        ledger.is_in_sync(one.pk)
    return Restored(dry_run=choices.is_a_trial, workspaces=workspaces, warnings=warnings)


def _check_the_record(choices: Choices) -> list[str]:
    faults = list(faults_in_the_record())
    if faults and not choices.despite_faults:
        raise Conflict(
            f"The backup's record does not verify, so nothing was restored. {faults[0]} Use "
            "another backup, or say --despite-faults."
        )
    return faults


def _gap(ledgers: Path | None, restored: Chain, choices: Choices) -> Gap:
    if ledgers is None:
        return Gap(doubts=[f"{restored.pk} was restored with no old ledger."])
    name = f"{restored.pk}.{timezone.now():%Y%m%dT%H%M%S%fZ}.jsonl"
    copy = Path(settings.METIS_HOME, folder.LOST, name)
    gap = old_ledger.read(ledgers / f"{restored.pk}.jsonl", restored, copy)
    if gap.doubts and not choices.without_ledger:
        raise Conflict(
            f"{gap.doubts[0]} What {restored.pk} has withdrawn, erased or revoked since may come "
            "back; add --without-ledger to accept that, and restore with its gate closed."
        )
    return gap


def _beyond_the_chains(ledgers: Path, restored: set[str]) -> Iterator[str]:
    """What else the old home shows to have happened since the backup."""
    for name in sorted({file.stem for file in ledgers.glob("*.jsonl")} - restored):
        yield f"The workspace {name} is not in the backup. Only its ledger is left, in {ledgers}."
    keys = Path(settings.METIS_HOME, "keys")
    retired = [
        f for f in ledgers.parent.glob("keys/checkpoint*.pub") if not (keys / f.name).exists()
    ]
    if retired:
        checkpoints.retire_key()
        yield "The checkpoint key was replaced after the backup, so it has been replaced again."


def catch_up(restored: Chain, gap: Gap) -> RestoredWorkspace:
    """Says on the chain what it lost, replays what that took away, and closes on the rest."""
    known_until = datetime.fromisoformat(gap.until) if gap.until else restored.time
    operator = Actor.operator(restored.workspace, Channel.COMMAND_LINE)
    with recording(operator) as record:
        record.event(
            events.RECORD_RESTORED,
            backup_entries=restored.length,
            lost_entries=gap.count,
            lost_head=gap.head or None,
            ledger_is_whole=not gap.doubts,
        )
    if gap.count:
        skip_numbers(operator, gap.entries())
    findings, losses = replay.run(operator, gap.entries())
    if gap.doubts:
        losses.insert(0, _UNKNOWN_PERIOD.format(since=timezone.localtime(known_until)))
    closure = None
    if losses:
        with recording(operator) as record:
            closure = close_gate(record, Closure.Cause.RESTORE, losses)
    return RestoredWorkspace(
        workspace=restored.pk,
        entries=restored.length,
        lost_entries=gap.count,
        known_until=gap.until,
        findings=findings,
        losses=losses,
        closure_id=closure.ref if closure else None,
    )


def _publish(stage: Path, home: Path, restored: Restored) -> None:
    """The mark lists the files first, so that the next restore knows them for its own."""
    report = Path(folder.LOST, f"restore.{timezone.now():%Y%m%dT%H%M%S%fZ}.json")
    restored.report = str(home / report)
    (stage / folder.LOST).mkdir(mode=0o700, exist_ok=True)
    (stage / report).write_text(restored.model_dump_json(indent=2))
    _require_no_files(home)
    names = list(folder.kept_files(stage))
    restore_mark_in(home).write_text(json.dumps([name.as_posix() for name in names]))
    folder.sync(restore_mark_in(home))
    for name in names:
        folder.copy(stage / name, home / name)
    for parent in {(home / name).parent for name in names} | {home}:
        folder.sync(parent)


# Keeps the ids that were given out after a backup from being given out again.
#
# Agents, mail and people still hold them: an agent that waits on a lost ESC-00012 must not be
# handed the decision on a new one. It also means that no lost entry can name a row made since.


def skip_primary_keys(entries: Iterable[LostEntry]) -> None:
    """Workspaces share tables, so do this for all of them before any row is made."""
    highest: dict[str, int] = defaultdict(int)
    for lost in entries:
        for label, row, *_ in lost.facts.get("changes", ()):
            if row.isascii() and row.isdigit():
                highest[label] = max(highest[label], int(row))
    with connection.cursor() as cursor:
        for meta in (model._meta for model in apps.get_models()):
            if meta.label_lower not in highest or not isinstance(meta.pk, models.AutoField):
                continue
            table, last = meta.db_table, highest[meta.label_lower]
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s RETURNING seq", [table])
                last = max([last, *(seq for (seq,) in cursor.fetchall())])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last])
            else:
                cursor.execute(
                    "SELECT setval(s, greatest(%s, nextval(s) - 1)) "
                    "FROM pg_get_serial_sequence(%s, %s) AS s",
                    [last, table, meta.pk.column],
                )


def skip_numbers(actor: Actor, entries: Iterable[LostEntry]) -> None:
    """A workspace numbers its rows one by one, so each row that is new took the next number."""
    workspace_id = actor.workspace.pk
    kinds = [m for m in apps.get_models() if issubclass(m, Numbered) and not m._meta.proxy]
    last = {kind._meta.label_lower: kind.last_number(workspace_id) for kind in kinds}
    recorded = Change.objects.filter(workspace=workspace_id, model__in=list(last))
    known = set(recorded.values_list("model", "row").iterator())
    for lost in entries:
        if lost.action == RECORD_NUMBERS_SKIPPED.name:  # by an earlier restore
            last = {label: max(n, lost.facts["last"].get(label, 0)) for label, n in last.items()}
        for label, row, *_ in lost.facts.get("changes", ()):
            if label in last and (label, row) not in known:
                known.add((label, row))
                last[label] += 1
    with recording(actor) as record:
        numbers = {label: number for label, number in last.items() if number}
        record.event(RECORD_NUMBERS_SKIPPED, Numbered.SKIPPED, last=numbers)
