"""Django's `migrate`, which here gives an empty database its final tables in one step.

Replaying every migration takes several times as long, and longer with each release.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from django.core.management.commands import migrate
from django.db import connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.operations import SeparateDatabaseAndState
from django.db.migrations.operations.base import Operation
from django.db.migrations.operations.fields import FieldOperation
from django.db.migrations.operations.models import IndexOperation, ModelOperation

from metis_site import APPS

_NARROWING_OPTIONS = ("app_label", "fake", "plan", "check_unapplied", "prune", "run_syncdb")
_SHOWN_BY_THE_MODELS = (ModelOperation, FieldOperation, IndexOperation)


class Command(migrate.Command):
    def handle(self, *args: Any, **options: Any) -> None:
        connection = connections[options["database"]]
        if any(map(options.get, _NARROWING_OPTIONS)) or connection.introspection.table_names():
            super().handle(*args, **options)
            return
        # SQLite cannot switch its checks off inside a transaction.
        with connection.constraint_checks_disabled(), transaction.atomic(connection.alias):
            _create_tables(MigrationExecutor(connection))
            super().handle(*args, **options | {"verbosity": 0})  # for permissions and triggers
        if options["verbosity"]:
            self.stdout.write("Created the tables of a new database.")


def _create_tables(executor: MigrationExecutor) -> None:
    """The tables are those that the migrations describe, whatever the models now say."""
    state = executor.loader.project_state()
    with executor.connection.schema_editor() as editor:
        for model in state.apps.get_models():
            if model._meta.can_migrate(executor.connection):
                editor.create_model(model)
    with executor.connection.schema_editor() as editor:
        for migration, _ in executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if migration.app_label in APPS:  # the libraries' own code only converts old rows
                for operation in _written_by_hand(migration.operations):
                    operation.database_forwards(migration.app_label, editor, state, state)
            executor.record_migration(migration)


def _written_by_hand(operations: Iterable[Operation]) -> Iterator[Operation]:
    """SQL and Python, such as the search index's. What only converts old rows is elidable."""
    for operation in operations:
        if isinstance(operation, SeparateDatabaseAndState):
            yield from _written_by_hand(operation.database_operations)
        elif not (isinstance(operation, _SHOWN_BY_THE_MODELS) or operation.elidable):
            yield operation
