"""Fills a workspace in batches, far faster than the verbs could, with a chain that verifies."""

import json
from collections import defaultdict
from contextlib import contextmanager
from itertools import islice

from chap_coordinator import IdFactory
from django.core.management.color import no_style
from django.db import connection, connections, transaction
from django.db.models import F, Max
from django.db.models.base import ModelState

from audit.chain import ledger
from audit.chain.digests import new_salt, timestamp
from audit.chain.governed import Governed, Numbered
from audit.chain.models import Change, Entry, SuspectRow, key_of, link_hash
from audit.chain.recording import METIS, hold_chain
from audit.chain.writer import search_columns
from fragments.conditions.matching import Conditions
from fragments.lookup import gate_index
from fragments.models import GateKey, Mention, Observation, Revision, StateCount
from review import events


class Batch:
    """Writes events as `Recording.event` does, and rows as given, without the Coordinator."""

    def __init__(self, chain):
        self.chain, self.rows, self._ids = chain, defaultdict(list), IdFactory()

    def add(self, row):
        self.put(type(row), **vars(row))

    def put(self, model, /, **columns):
        """For the many rows that are not worth an instance."""
        self.rows[model].append(columns)

    def event(self, action, sender, at, changed=(), **facts):
        """Returns its number."""
        chain, seq = self.chain, self.chain.length
        governed = (row for row in changed if isinstance(row, Governed))
        changes = [[*key_of(row), row.current_version(), row.digest()] for row in governed]
        params = {"workspace": chain.pk, "ts": timestamp(at), "from": sender, "assignee": sender}
        params |= {"kind": action.name, "input": facts | ({"changes": changes} if changes else {})}
        envelope = {"jsonrpc": "2.0", "id": self._ids.envelope_id(), "method": "task.create"}
        envelope["params"] = params
        text = json.dumps(envelope, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
        place = {"workspace_id": chain.pk, "seq": seq}
        self.put(Entry, **place, prev_hash=chain.head, text=text, at=at, **search_columns(envelope))
        for change in changes:
            recorded = dict(zip(("model", "row", "version", "digest"), change, strict=True))
            self.put(Change, **place, **recorded, out_of_band=False)
        chain.length, chain.head = seq + 1, link_hash(text, chain.head)
        return seq

    def save(self):
        database = connections["default"]
        with database.cursor() as cursor:
            for model, rows in self.rows.items():
                fields = model._meta.concrete_fields[0 if rows[0].get("id") else 1 :]
                columns = ", ".join(f'"{field.column}"' for field in fields)
                marks = ", ".join(["%s"] * len(fields))
                cursor.executemany(
                    f"INSERT INTO {model._meta.db_table} ({columns}) VALUES ({marks})",
                    list(zip(*(_stored(field, rows, database) for field in fields), strict=True)),
                )
            for statement in connection.ops.sequence_reset_sql(no_style(), self.rows):
                cursor.execute(statement)
            if connection.vendor == "postgresql":
                # Or it checks each new row's keys by a scan, planned when the table was tiny.
                cursor.execute("DISCARD PLANS")
        self.chain.save()


def _stored(field, rows, database):
    values = [row[field.attname] for row in rows]
    if field.get_internal_type() == "JSONField":
        return [field.get_db_prep_save(value, database) for value in values]
    if field.get_internal_type() == "DateTimeField":
        stored = {value: field.get_db_prep_save(value, database) for value in set(values)}
        return map(stored.get, values)
    return values


@contextmanager
def batch(workspace_id):
    with hold_chain(workspace_id, actor=None) as record:
        yield (filled := Batch(record.writer.chain))
        filled.save()
        SuspectRow.objects.all().delete()  # as a verb's event does for the rows that it records
        transaction.on_commit(lambda: ledger.catch_up(workspace_id))


def in_batches(items, size=2_000):
    items = iter(items)
    while some := list(islice(items, size)):
        yield some


def copy_fragment(original, all_conditions, also=(), vary=lambda row: None):
    """Copy a promoted fragment for each of these conditions, under an entry of its own.

    `also` has further rows to copy with it, and `vary` may change each copy before it is recorded.
    """
    rows = [original, *original.revisions.all(), original.consent, original.evidence]
    rows += [original.observation, *also]
    for some in in_batches(all_conditions):
        with batch(original.workspace_id) as filled:
            copier = _Copier(rows)
            for conditions in some:
                fragment, *_ = copies = copier.copies()
                for row in copies:
                    if isinstance(row, Revision):
                        row.conditions = conditions
                    elif isinstance(row, Observation):
                        row.id_digest = new_salt()
                    vary(row)
                    filled.add(row)
                read = Conditions.of(conditions)
                for mention in Mention.all_in(fragment, read):
                    filled.add(mention)
                for keys in GateKey.combinations(read.identity, most=gate_index.KEYS_A_FRAGMENT):
                    filled.add(
                        GateKey(workspace_id=original.workspace_id, fragment_id=fragment.pk, **keys)
                    )
                filled.event(
                    events.FRAGMENT_PROMOTED,
                    METIS,
                    original.promoted_at,
                    copies,
                    subject=fragment.ref,
                )
            counts = StateCount.objects.filter(workspace=original.workspace, state=original.state)
            counts.update(count=F("count") + len(some))


class _Copier:
    """Gives each copy the next id and number, and points the copies at one another."""

    def __init__(self, rows):
        self.rows, models = rows, {type(row) for row in rows}
        self.last = {
            (model, name): model.objects.aggregate(last=Max(name))["last"]
            for model in models
            for name in (["id", "number"] if issubclass(model, Numbered) else ["id"])
        }
        self.links = {m: [f for f in m._meta.fields if f.related_model in models] for m in models}

    def copies(self):
        ids = {(type(row), row.pk): self._next(type(row), "id") for row in self.rows}
        return [self._copy(row, ids) for row in self.rows]

    def _copy(self, row, ids):
        model = type(row)
        twin = model.__new__(model)
        vars(twin).update(vars(row), _state=ModelState())
        twin.pk, twin.salt = ids[model, row.pk], new_salt()
        if isinstance(row, Numbered):
            twin.number = self._next(model, "number")
        for field in self.links[model]:
            target = getattr(row, field.attname)
            vars(twin)[field.attname] = ids.get((field.related_model, target), target)
        return twin

    def _next(self, model, name):
        self.last[model, name] += 1
        return self.last[model, name]
