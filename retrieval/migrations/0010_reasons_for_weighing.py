"""A reviewer says why they dismiss a report of harm."""

from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("retrieval", "0009_guarded_calls"),
    ]

    operations = [
        migrations.AddField(
            model_name="outcomereport",
            name="reason",
            field=models.TextField(
                blank=True, default="", help_text="Why a reviewer weighed it so."
            ),
        ),
    ]
