import re
from typing import Any

from django.db import migrations

NEEDLESS_SEPARATOR = re.compile(r"(?<!\d)[_./]|[_./](?!\d)")


def fill(apps: Any, schema_editor: Any) -> None:
    """No earlier digest covers the stem, so the chain still vouches for these rows."""
    for name in ("Asset", "HistoricalAsset"):
        rows = apps.get_model("fragments", name)._base_manager.using(schema_editor.connection.alias)
        found = list(rows.only("key"))
        for row in found:
            row.stem = NEEDLESS_SEPARATOR.sub("", row.key)
        rows.bulk_update(found, ["stem"], batch_size=200)


class Migration(migrations.Migration):
    dependencies = [("fragments", "0006_asset_stems_and_change_keys")]

    operations = [migrations.RunPython(fill, migrations.RunPython.noop, elidable=True)]
