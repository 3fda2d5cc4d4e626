"""Earlier releases kept the words of a removed fact or case in the history table."""

from typing import Any

from django.db import migrations


def forget(apps: Any, schema_editor: Any) -> None:
    alias = schema_editor.connection.alias
    stored = apps.get_model("fragments", "MemoryItem").objects.using(alias).values("pk")
    history = apps.get_model("fragments", "HistoricalMemoryItem").objects.using(alias)
    removed = history.exclude(store="procedural").exclude(id__in=stored)

    # A legal hold on a workspace keeps them until it is released.
    holds = apps.get_model("review", "LegalHold").objects.using(alias)
    postponed = apps.get_model("review", "PostponedErasure")
    for hold in holds.filter(fragment=None, released_at=None):
        held = set(removed.filter(workspace_id=hold.workspace_id).values_list("id", flat=True))
        postponed.objects.using(alias).bulk_create(
            postponed(hold=hold, model="fragments.memoryitem", row=pk, fields=[]) for pk in held
        )
        removed = removed.exclude(workspace_id=hold.workspace_id)
    removed.delete()


class Migration(migrations.Migration):
    dependencies = [
        ("fragments", "0015_fresh_search_index"),
        ("review", "0006_postponed_erasures_and_notes_to_objectors"),
    ]

    operations = [migrations.RunPython(forget, migrations.RunPython.noop, elidable=True)]
