import functools
import secrets

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0012_near_miss_policy"),
        ("fragments", "0015_fresh_search_index"),
        ("retrieval", "0005_closures"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Stop",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "salt",
                    models.CharField(
                        default=functools.partial(secrets.token_hex, *(16,), **{}),
                        editable=False,
                        max_length=32,
                    ),
                ),
                ("out_of_band", models.BooleanField(default=False, editable=False)),
                ("number", models.PositiveIntegerField(editable=False)),
                ("scope", models.JSONField()),
                ("reach", models.JSONField()),
                ("reason", models.TextField(blank=True, verbose_name="reason")),
                ("placed_at", models.DateTimeField(verbose_name="placed")),
                ("ends_at", models.DateTimeField(null=True, verbose_name="ends")),
                ("lifted_at", models.DateTimeField(null=True)),
                ("lift_reason", models.TextField(blank=True, default="")),
                ("reminded_at", models.DateTimeField()),
                (
                    "told",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Nothing"), (1, "Ending"), (2, "Ended")], default=0
                    ),
                ),
            ],
            options={
                "verbose_name": "stop",
                "abstract": False,
            },
        ),
        migrations.AddIndex(
            model_name="ruling",
            index=models.Index(fields=["workspace", "holds_until"], name="rulings_by_end"),
        ),
        migrations.AddField(
            model_name="stop",
            name="escalation",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="stops",
                to="retrieval.escalation",
            ),
        ),
        migrations.AddField(
            model_name="stop",
            name="lifted_by",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="stop",
            name="placed_by",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="stop",
            name="workspace",
            field=models.ForeignKey(
                db_index=False, on_delete=django.db.models.deletion.PROTECT, to="audit.workspace"
            ),
        ),
        migrations.AddConstraint(
            model_name="stop",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("number"), name="one_stop_a_number"
            ),
        ),
    ]
