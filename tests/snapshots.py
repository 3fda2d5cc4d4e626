"""Putting rows back with plain SQL, which is far quicker than running the verbs again."""

from copy import deepcopy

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
            for table, rows in self.rows.items():
                slots = ", ".join(["%s"] * len(rows[0]))
                cursor.executemany(f'INSERT INTO "{table}" VALUES ({slots})', rows)
            SuspectRow.objects.all().delete()
            models = [model for model in apps.get_models() if model._meta.db_table in self.rows]
            for statement in connection.ops.sequence_reset_sql(no_style(), models):
                cursor.execute(statement)
        return deepcopy(self.built)


def empty_the_database():
    """Unlike Django's flush, this gets past the chain's triggers and keeps the permissions' ids."""
    with transaction.atomic():
        drop_triggers()
        for table in _tables():
            sql(f'DELETE FROM "{table}"')
        SuspectRow.objects.all().delete()
    triggers.install()


def _tables():
    """FTS5's tables are left to the triggers that fill them."""
    names = set(connection.introspection.table_names()) - _FILLED_BY_MIGRATING
    return sorted(name for name in names if "_fts_" not in name)
