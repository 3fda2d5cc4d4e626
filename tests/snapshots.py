"""Putting rows back with plain SQL, which is far quicker than running the verbs again."""

from copy import deepcopy
from functools import cached_property
from itertools import chain

from django.apps import apps
from django.core.management.color import no_style
from django.db import connection, transaction

from audit.chain import triggers
from audit.chain.models import SuspectRow
from tests.plant import drop_triggers, sql

_FILLED_BY_MIGRATING = {"auth_permission", "django_content_type", "django_migrations"}


class Snapshot:
    """What `build` returns, and the rows that it writes to an empty database."""

    def __init__(self, build):
        self.rows = {}
        with transaction.atomic(), connection.cursor() as cursor:
            self.built = build()
            for table in _tables():
                cursor.execute(f'SELECT * FROM "{table}"')
                if rows := cursor.fetchall():
                    self.rows[table] = rows
            transaction.set_rollback(True)

    def restore(self):
        with transaction.atomic(), connection.cursor() as cursor:
            if connection.vendor == "postgresql":
                cursor.execute(self._script)
            else:
                for table, rows in self.rows.items():
                    cursor.executemany(_insert(table, rows), rows)
            SuspectRow.objects.all().delete()
        return deepcopy(self.built)

    @cached_property
    def _script(self):
        """PostgreSQL takes it all in one round trip. SQLite keeps its own sequences right."""
        inserts = [
            connection.ops.compose_sql(_insert(table, rows, len(rows)), [*chain(*rows)])
            for table, rows in self.rows.items()
        ]
        models = [model for model in apps.get_models() if model._meta.db_table in self.rows]
        return ";".join([*inserts, *connection.ops.sequence_reset_sql(no_style(), models)])


def _insert(table, rows, count=1):
    slots = f"({', '.join(['%s'] * len(rows[0]))})"
    return f'INSERT INTO "{table}" VALUES {", ".join([slots] * count)}'


def empty_the_database():
    """Unlike Django's flush, this gets past the chain's triggers and keeps the permissions' ids."""
    with transaction.atomic():
        drop_triggers()
        deletions = [f'DELETE FROM "{table}"' for table in _tables()]
        for statement in deletions if connection.vendor == "sqlite" else [";".join(deletions)]:
            sql(statement)
        SuspectRow.objects.all().delete()
    triggers.install()


def _tables():
    """FTS5's tables are left to the triggers that fill them."""
    names = set(connection.introspection.table_names()) - _FILLED_BY_MIGRATING
    return sorted(name for name in names if "_fts_" not in name)
