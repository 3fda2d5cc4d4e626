from typing import Any

import django.utils.timezone
from django.db import migrations, models


def start_at_the_newest_entry(apps: Any, schema_editor: Any) -> None:
    database = schema_editor.connection.alias
    entries = apps.get_model("audit", "Entry").objects.using(database).order_by("-seq")
    for chain in apps.get_model("audit", "Chain").objects.using(database):
        if newest := entries.filter(workspace=chain.pk).first():
            chain.time = newest.at
            chain.save()


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0002_near_miss_and_signing_policy"),
    ]

    operations = [
        migrations.AddField(
            model_name="chain",
            name="clock_read",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="The server's clock then."
            ),
        ),
        migrations.AddField(
            model_name="chain",
            name="leapt_to",
            field=models.DateTimeField(help_text="Set when a sweep notices a leap.", null=True),
        ),
        migrations.AddField(
            model_name="chain",
            name="steady_until",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="The time before any leap."
            ),
        ),
        migrations.AddField(
            model_name="chain",
            name="time",
            field=models.DateTimeField(
                default=django.utils.timezone.now, help_text="Of the newest entry or sweep."
            ),
        ),
        migrations.RunPython(start_at_the_newest_entry, migrations.RunPython.noop, elidable=True),
    ]
