"""Earlier releases kept the words of a removed fact or case in the history table."""

from typing import Any

from django.db import migrations


def forget(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    stored = apps.get_model("fragments", "MemoryItem").objects.using(alias).values("pk")
    history = apps.get_model("fragments", "HistoricalMemoryItem").objects.using(alias)
    history.exclude(store="procedural").exclude(id__in=stored).delete()


class Migration(migrations.Migration):
    dependencies = [("fragments", "0015_fresh_search_index")]

    operations = [migrations.RunPython(forget, migrations.RunPython.noop, elidable=True)]
