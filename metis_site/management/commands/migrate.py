"""Django's `migrate`, which here gives an empty database its tables in one step.

Replaying every migration takes several times as long, and longer with each release. Python and SQL
need the tables that they were written for, so Django still applies a migration that has either, and
those that depend on it. An operation marked `elidable` only converts old rows, and is skipped.
"""

from typing import Any

from django.core.management.commands import migrate
from django.db import connections, transaction
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.operations.base import Operation
from django.db.migrations.operations.fields import FieldOperation
from django.db.migrations.operations.models import IndexOperation, ModelOperation
from django.db.migrations.state import ProjectState

from metis_site import APPS

_NARROWING_OPTIONS = ("app_label", "fake", "plan", "check_unapplied", "prune", "run_syncdb")
_SHOWN_BY_THE_MODELS = (ModelOperation, FieldOperation, IndexOperation)
# These are known to work on the tables of any later migration, so they hold none back.
_RUN_ON_LATER_TABLES = {("fragments", "0009_full_text_search")}


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        connection = connections[options["database"]]
        if any(map(options.get, _NARROWING_OPTIONS)) or connection.introspection.table_names():
            super().handle(*args, **options)
            return
        executor, quietly = MigrationExecutor(connection), options | {"verbosity": 0}
        at_once, held_back = _divide(executor)
        # SQLite cannot switch its checks off inside a transaction.
        with connection.constraint_checks_disabled(), transaction.atomic(connection.alias):
            _create_tables(executor, at_once)
            if not held_back:
                super().handle(*args, **quietly)  # for permissions and triggers
        if held_back:  # each of these decides on its own transaction
            super().handle(*args, **quietly)
        if options["verbosity"]:
            self.stdout.write("Created the tables of a new database.")


def _divide(executor: MigrationExecutor) -> tuple[list[Migration], set[tuple[str, str]]]:
    """The migrations that one step can stand in for, in order, and the keys of the others."""
    graph, at_once, held_back = executor.loader.graph, [], set()
    for migration, _ in executor.migration_plan(graph.leaf_nodes()):
        key = migration.app_label, migration.name
        needs_its_own_tables = _written_by_hand(migration) and key not in _RUN_ON_LATER_TABLES
        if needs_its_own_tables or any(one.key in held_back for one in graph.node_map[key].parents):
            held_back.add(key)
        else:
            at_once.append(migration)
    return at_once, held_back


def _create_tables(executor: MigrationExecutor, migrations: list[Migration]) -> None:
    """The tables are those that the migrations describe, whatever the models now say."""
    state = ProjectState(real_apps=executor.loader.unmigrated_apps)
    for migration in migrations:
        migration.mutate_state(state, preserve=False)
    with executor.connection.schema_editor() as editor:
        for model in state.apps.get_models():
            if model._meta.can_migrate(executor.connection):
                editor.create_model(model)
    with executor.connection.schema_editor() as editor:
        for migration in migrations:
            for operation in _written_by_hand(migration):
                operation.database_forwards(migration.app_label, editor, state, state)
            executor.record_migration(migration)


def _written_by_hand(migration: Migration) -> list[Operation]:
    if migration.app_label not in APPS:  # the libraries' own code only converts old rows
        return []
    return [
        operation
        for operation in migration.operations
        if not (isinstance(operation, _SHOWN_BY_THE_MODELS) or operation.elidable)
    ]
