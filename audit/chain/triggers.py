"""The database's own guards, which hold against SQL as well as against Metis.

It refuses to change or delete what is on a chain, and notes each write to a watched table as a
`SuspectRow`. The triggers are taken off for a migration and put back after it, since SQLite drops
a table's triggers when Django alters it.
"""

# ruff: noqa: S608 - only our own table and column names are put into the statements

from collections.abc import Iterator
from typing import Any

from django.db import connections, models

TABLES = ("audit_entry", "audit_change")
_REFUSAL = "The chain is append-only"
_SUSPECTS = "audit_suspectrow"
_VERSIONS = {"insert": ["new"], "update": ["old", "new"], "delete": ["old"]}

# By model label: its table, and the table of a token that must change with its rows, if any.
WATCHED: dict[str, tuple[str, str]] = {}


def watch(model: type[models.Model], *, edition: type[models.Model] | None = None) -> None:
    """`edition` has a `token` for each workspace, under which processes cache these rows."""
    token_table = edition._meta.db_table if edition else ""
    WATCHED[model._meta.label_lower] = model._meta.db_table, token_table


def install(using: str = "default", **_: Any) -> None:
    connection = connections[using]
    statements = _on_sqlite if connection.vendor == "sqlite" else _on_postgresql
    with connection.cursor() as cursor:
        tables = set(connection.introspection.table_names(cursor))
        watched = [
            (label, table, edition)
            for label, (table, edition) in WATCHED.items()
            if tables >= {_SUSPECTS, table}
        ]
        for statement in statements(tables.intersection(TABLES), watched):
            cursor.execute(statement)


def stop_watching(using: str, plan: list[Any], **_: Any) -> None:
    """Before a migration. On SQLite, a table that a trigger writes to could not be altered."""
    if not plan:
        return
    with connections[using].cursor() as cursor:
        for table, _edition in WATCHED.values():
            if connections[using].vendor == "sqlite":
                for change in _VERSIONS:
                    cursor.execute(f"DROP TRIGGER IF EXISTS {table}_watch_{change}")
            else:
                cursor.execute(f"DROP FUNCTION IF EXISTS {table}_watch CASCADE")


def _on_sqlite(append_only: set[str], watched: list[tuple[str, str, str]]) -> Iterator[str]:
    for table, change in ((t, c) for t in append_only for c in ("update", "delete")):
        yield (
            f"CREATE TRIGGER IF NOT EXISTS {table}_no_{change} BEFORE {change} ON {table} "
            f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
        )
    for label, table, edition in watched:
        for change, rows in _VERSIONS.items():
            body = "".join(
                _noting(label, row, edition, "lower(hex(randomblob(16)))") for row in rows
            )
            yield (
                f"CREATE TRIGGER IF NOT EXISTS {table}_watch_{change} AFTER {change} ON {table} "
                f"BEGIN {body} END"
            )


def _on_postgresql(append_only: set[str], watched: list[tuple[str, str, str]]) -> Iterator[str]:
    yield (
        "CREATE OR REPLACE FUNCTION metis_refuse() RETURNS trigger LANGUAGE plpgsql AS "
        f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_REFUSAL}'; END $$"
    )
    for table in append_only:
        yield (
            f"CREATE OR REPLACE TRIGGER {table}_append_only "
            f"BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} EXECUTE FUNCTION metis_refuse()"
        )
    for label, table, edition in watched:
        old, new, each = (
            _noting(label, row, edition, "gen_random_uuid()") for row in ("old", "new", "one")
        )
        yield (
            f"CREATE OR REPLACE FUNCTION {table}_watch() RETURNS trigger LANGUAGE plpgsql "
            "SET search_path FROM CURRENT AS $$ DECLARE one record; BEGIN "
            f"IF TG_OP IN ('UPDATE', 'DELETE') THEN {old} END IF; "
            f"IF TG_OP IN ('UPDATE', 'INSERT') THEN {new} END IF; "
            f"IF TG_OP = 'TRUNCATE' THEN FOR one IN TABLE {table} LOOP {each} END LOOP; END IF; "
            "RETURN NULL; END $$"
        )
        for name, when in (
            ("rows", f"AFTER INSERT OR UPDATE OR DELETE ON {table} FOR EACH ROW"),
            ("all", f"BEFORE TRUNCATE ON {table}"),
        ):
            yield f"CREATE OR REPLACE TRIGGER watch_{name} {when} EXECUTE FUNCTION {table}_watch()"
            # Even in a session that has switched triggers off, to get past the foreign keys.
            yield f"ALTER TABLE {table} ENABLE ALWAYS TRIGGER watch_{name}"


def _noting(label: str, row: str, edition: str, new_token: str) -> str:
    noted = (
        f'INSERT INTO {_SUSPECTS} (workspace, model, "row") '
        f"VALUES ({row}.workspace_id, '{label}', {row}.id); "
    )
    renewed = f"UPDATE {edition} SET token = {new_token} WHERE workspace_id = {row}.workspace_id; "
    return noted + renewed if edition else noted
