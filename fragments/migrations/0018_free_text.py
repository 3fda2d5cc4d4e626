import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0012_near_miss_policy"),
        ("fragments", "0017_closed_drafts"),
    ]

    operations = [
        migrations.CreateModel(
            name="FreeText",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "seq",
                    models.PositiveBigIntegerField(help_text="Of the entry that has its digest."),
                ),
                ("salt", models.CharField(max_length=32)),
                (
                    "text",
                    models.TextField(
                        help_text="JSON, with its characters as they are, to be searched."
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="audit.workspace",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        models.F("workspace"), models.F("seq"), name="one_free_text_an_entry"
                    )
                ],
            },
        ),
    ]
