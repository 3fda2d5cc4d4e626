"""Builds SQLite's full-text index afresh, and has it count the deletions that await a purge.

Release 0.2.0 merged the index at every sweep, which in time broke it on SQLite before 3.41.
"""

from typing import Any

from django.db import migrations

STORES = ("procedural", "semantic", "episodic")

_COUNT = (
    "ON fragments_indexedsection BEGIN INSERT INTO fragments_deletions VALUES (old.store, 1, 0) "
    "ON CONFLICT (store) DO UPDATE SET deleted = deleted + 1; END"
)
ONCE = [
    "CREATE TABLE fragments_deletions (store TEXT PRIMARY KEY, deleted INTEGER, purged INTEGER)",
    f"CREATE TRIGGER fragments_deletions_delete AFTER DELETE {_COUNT}",
    f"CREATE TRIGGER fragments_deletions_update AFTER UPDATE {_COUNT}",
]
FOR_EACH_STORE = [
    # A broken index cannot even be opened or dropped, until its structure record is an empty one.
    "REPLACE INTO {fts}_data VALUES (10, zeroblob(7))",
    "INSERT INTO {fts} ({fts}) VALUES ('delete-all')",
    # With a higher number, a merge in steps can stall behind a few new segments, and seem done.
    "INSERT INTO {fts} ({fts}, rank) VALUES ('usermerge', 2)",
    "INSERT INTO {fts} (rowid, heading, body) SELECT id, heading, body "
    "FROM fragments_indexedsection NOT INDEXED WHERE store = '{store}' ORDER BY id",
]
UNDO = [
    "DROP TRIGGER fragments_deletions_delete",
    "DROP TRIGGER fragments_deletions_update",
    "DROP TABLE fragments_deletions",
]


def _run(editor: Any, statements: list[str]) -> None:
    if editor.connection.vendor == "sqlite":
        for statement in statements:
            editor.execute(statement, params=None)


def rebuild(apps: Any, editor: Any) -> None:
    _run(editor, ONCE)
    for store in STORES:
        fts = f"fragments_fts_{store}"
        _run(editor, [one.format(fts=fts, store=store) for one in FOR_EACH_STORE])


def stop_counting(apps: Any, editor: Any) -> None:
    _run(editor, UNDO)


class Migration(migrations.Migration):
    dependencies = [("fragments", "0014_consent_wording")]

    operations = [migrations.RunPython(rebuild, stop_counting)]
