"""Puts each database's full-text index on the table of sections, and indexes the stored items."""

from itertools import islice
from typing import Any

from django.db import migrations

from fragments.migrations._sections_0_2 import rows_for

SECTIONS = "fragments_indexedsection"
STORES = ("procedural", "semantic", "episodic")

# FTS5 keeps no copy of the text, so a deletion has to hand it the words again.
_ADD = "INSERT INTO {fts} (rowid, heading, body) SELECT new.id, new.heading, new.body WHERE new.store = '{store}';"
_REMOVE = "INSERT INTO {fts} ({fts}, rowid, heading, body) SELECT 'delete', old.id, old.heading, old.body WHERE old.store = '{store}';"
ON_SQLITE = [
    "CREATE VIRTUAL TABLE {fts} USING fts5(heading, body, content='', tokenize='porter unicode61')",
    "CREATE TRIGGER {fts}_insert AFTER INSERT ON {sections} BEGIN " + _ADD + " END",
    "CREATE TRIGGER {fts}_delete AFTER DELETE ON {sections} BEGIN " + _REMOVE + " END",
    "CREATE TRIGGER {fts}_update AFTER UPDATE ON {sections} BEGIN " + _REMOVE + _ADD + " END",
]
ON_POSTGRESQL = [
    f"ALTER TABLE {SECTIONS} ADD COLUMN vector tsvector",
    # Ranking reads the vector once for each word, so it stays in the row, uncompressed.
    f"ALTER TABLE {SECTIONS} SET (toast_tuple_target = 8160), ALTER COLUMN vector SET STORAGE MAIN",
    "CREATE FUNCTION metis_index_section() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN "
    "new.vector := setweight(to_tsvector('english', new.heading), 'A') || to_tsvector('english', new.body); "
    "RETURN new; END $$",
    f"CREATE TRIGGER {SECTIONS}_vector BEFORE INSERT OR UPDATE ON {SECTIONS} "
    "FOR EACH ROW EXECUTE FUNCTION metis_index_section()",
    f"ALTER TABLE {SECTIONS} ENABLE ALWAYS TRIGGER {SECTIONS}_vector",  # on a replica too
    # Every search reads the whole list of pending entries, so it is kept short.
    f"CREATE INDEX sections_by_word ON {SECTIONS} USING gin (vector) WITH (gin_pending_list_limit = 256)",
    f"CREATE INDEX sections_sampled ON {SECTIONS} (workspace_id, store, (id % 97))",
]
UNDO_ON_SQLITE = [
    *(f"DROP TRIGGER {{fts}}_{change}" for change in ("insert", "delete", "update")),
    "DROP TABLE {fts}",
]
UNDO_ON_POSTGRESQL = [
    "DROP FUNCTION metis_index_section CASCADE",
    "DROP INDEX sections_sampled",
    f"ALTER TABLE {SECTIONS} DROP COLUMN vector",
]


def _run(editor: Any, on_sqlite: list[str], statements: list[str]) -> None:
    if editor.connection.vendor == "sqlite":
        statements = [
            one.format(fts=f"fragments_fts_{store}", store=store, sections=SECTIONS)
            for store in STORES
            for one in on_sqlite
        ]
    for statement in statements:
        editor.execute(statement, params=None)


def index_the_stores(apps: Any, editor: Any) -> None:
    _run(editor, ON_SQLITE, ON_POSTGRESQL)
    section, alias = apps.get_model("fragments", "IndexedSection"), editor.connection.alias
    items = apps.get_model("fragments", "MemoryItem").objects.using(alias).order_by("pk")
    rows = (section(**row) for item in items.iterator(200) for row in rows_for(item))
    while batch := list(islice(rows, 1_000)):
        section.objects.using(alias).bulk_create(batch)


def drop_the_index(apps: Any, editor: Any) -> None:
    _run(editor, UNDO_ON_SQLITE, UNDO_ON_POSTGRESQL)
    apps.get_model("fragments", "IndexedSection").objects.using(editor.connection.alias).delete()


class Migration(migrations.Migration):
    dependencies = [("fragments", "0008_indexed_sections")]

    operations = [migrations.RunPython(index_the_stores, drop_the_index)]
