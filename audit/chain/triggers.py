"""Has the database itself refuse to change or delete what is on a chain.

They are put back after every migration: SQLite drops a table's triggers when Django alters it.
"""

from typing import Any

from django.db import connections

TABLES = ("audit_entry", "audit_change")
_REFUSAL = "The chain is append-only"


def install(using: str = "default", **_: Any) -> None:
    connection = connections[using]
    with connection.cursor() as cursor:
        tables = set(TABLES).intersection(connection.introspection.table_names(cursor))
        if connection.vendor == "sqlite":
            for table, change in ((t, c) for t in tables for c in ("update", "delete")):
                cursor.execute(
                    f"CREATE TRIGGER IF NOT EXISTS {table}_no_{change} BEFORE {change} ON {table} "
                    f"BEGIN SELECT RAISE(ABORT, '{_REFUSAL}'); END"
                )
            return
        cursor.execute(
            "CREATE OR REPLACE FUNCTION metis_refuse() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE integrity_constraint_violation USING MESSAGE = '{_REFUSAL}'; END $$"
        )
        for table in tables:
            cursor.execute(
                f"CREATE OR REPLACE TRIGGER {table}_append_only "
                f"BEFORE UPDATE OR DELETE OR TRUNCATE ON {table} EXECUTE FUNCTION metis_refuse()"
            )
