"""Keeps the ids that were given out after a backup from being given out again.

Agents, mail and people still hold them: an agent that waits on a lost ESC-00012 must not be
handed the decision on a new one. It also means that no lost entry can name a row made since.
"""

from collections import defaultdict
from collections.abc import Iterable

from django.apps import apps
from django.db import connection, models

from audit import events
from audit.chain.governed import Numbered
from audit.chain.models import Change
from audit.chain.recording import recording
from audit.people.actors import Actor
from metis_site.ops.backup.old_ledger import LostEntry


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
        if lost.action == events.RECORD_NUMBERS_SKIPPED.name:  # by an earlier restore
            last = {label: max(n, lost.facts["last"].get(label, 0)) for label, n in last.items()}
        for label, row, *_ in lost.facts.get("changes", ()):
            if label in last and (label, row) not in known:
                known.add((label, row))
                last[label] += 1
    with recording(actor) as record:
        numbers = {label: number for label, number in last.items() if number}
        record.event(events.RECORD_NUMBERS_SKIPPED, Numbered.SKIPPED, last=numbers)
