"""Indexes the assets and the fragments in use that a site already has."""

from itertools import islice
from typing import Any

from django.db import migrations

from fragments.migrations._names_0_2 import asset_keys, values_in

IN_ONE_INSERT = 5_000


def index(apps: Any, schema_editor: Any) -> None:
    def rows(name: str) -> Any:
        return apps.get_model(name)._base_manager.using(schema_editor.connection.alias)

    words, values = rows("fragments.AssetWord"), rows("fragments.ConditionValue")
    assets = rows("fragments.Asset").values_list("pk", "workspace", "equipment_id", "description")
    in_use = rows("fragments.Fragment").filter(state__in=["advisory", "controlled"], erased_at=None)
    new_words = (words.model(asset_id=pk, key=k) for pk, *of in assets for k in asset_keys(*of))
    new_values = (
        values.model(
            fragment_id=pk, workspace_id=workspace, field=field, value=value, is_range=is_range
        )
        for pk, workspace, conditions in in_use.values_list(
            "pk", "workspace", "revision__conditions"
        ).iterator()
        for field, value, is_range in set(values_in(conditions))
    )
    for table, new in ((words, new_words), (values, new_values)):
        table.all().delete()
        while some := list(islice(new, IN_ONE_INSERT)):
            table.bulk_create(some)
    for workspace in rows("audit.Workspace").values_list("pk", flat=True):
        rows("fragments.NamesEdition").get_or_create(workspace_id=workspace)


class Migration(migrations.Migration):
    dependencies = [("fragments", "0010_names_and_model_failures")]

    operations = [migrations.RunPython(index, migrations.RunPython.noop, elidable=True)]
