"""Overlapping ranges are now unsound, so the sweep reads every revision's conditions again."""

from typing import Any

from django.db import migrations


def forget_checks(apps: Any, schema_editor: Any) -> None:
    checks = apps.get_model("review", "SoundnessCheck")
    checks.objects.using(schema_editor.connection.alias).all().delete()


class Migration(migrations.Migration):
    dependencies = [("review", "0006_postponed_erasures_and_notes_to_objectors")]

    operations = [migrations.RunPython(forget_checks, migrations.RunPython.noop, elidable=True)]
