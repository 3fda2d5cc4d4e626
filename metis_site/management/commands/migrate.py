"""Django's `migrate`, which here gives an empty database its tables in one step.

Replaying every migration takes several times as long, and longer with each release. A migration's
own Python and SQL run on the final tables, unless they are `elidable`. If they fail there, as when
they read a column that has since gone, Django applies that migration and its dependants as usual.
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


class _NeedsEarlierTables(Exception):
    def __init__(self, migration: Migration) -> None:
        self.key = migration.app_label, migration.name


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        connection = connections[options["database"]]
        if any(map(options.get, _NARROWING_OPTIONS)) or connection.introspection.table_names():
            super().handle(*args, **options)
            return
        held_back: set[tuple[str, str]] = set()
        while True:
            executor = MigrationExecutor(connection)
            try:
                # SQLite cannot switch its checks off inside a transaction.
                with connection.constraint_checks_disabled(), transaction.atomic(connection.alias):
                    _create_tables(executor, held_back)
                    if not held_back:  # this then only adds the permissions and triggers
                        super().handle(*args, **options | {"verbosity": 0})
                break
            except _NeedsEarlierTables as failed:
                held_back.update(executor.loader.graph.backwards_plan(failed.key))
        if held_back:  # each of these decides on its own transaction
            super().handle(*args, **options)
        if options["verbosity"]:
            self.stdout.write("Created the tables of a new database.")


def _create_tables(executor: MigrationExecutor, held_back: set[tuple[str, str]]) -> None:
    """The tables are those that the migrations describe, whatever the models now say."""
    plan = executor.migration_plan(executor.loader.graph.leaf_nodes())
    migrations = [one for one, _ in plan if (one.app_label, one.name) not in held_back]
    state = ProjectState(real_apps=executor.loader.unmigrated_apps)
    for migration in migrations:
        migration.mutate_state(state, preserve=False)
    with executor.connection.schema_editor() as editor:
        for model in state.apps.get_models():
            if model._meta.can_migrate(executor.connection):
                editor.create_model(model)
    for migration in migrations:
        try:
            for operation in _written_by_hand(migration):
                with executor.connection.schema_editor() as editor:
                    operation.database_forwards(migration.app_label, editor, state, state)
        except Exception as error:  # a real fault is raised again when Django applies it
            raise _NeedsEarlierTables(migration) from error
        # The stubs give this method the wrong parameters.
        executor.record_migration(migration)  # type: ignore[call-arg, arg-type]


def _written_by_hand(migration: Migration) -> list[Operation]:
    if migration.app_label not in APPS:  # the libraries' own code only converts old rows
        return []
    return [
        operation
        for operation in migration.operations
        if not (isinstance(operation, _SHOWN_BY_THE_MODELS) or operation.elidable)
    ]
