import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fragments", "0015_fresh_search_index"),
        ("review", "0005_soundness_check"),
    ]

    operations = [
        migrations.AddField(
            model_name="vote",
            name="note_to_objectors",
            field=models.TextField(blank=True, default=""),
        ),
        migrations.CreateModel(
            name="PostponedErasure",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(max_length=100)),
                ("row", models.PositiveBigIntegerField()),
                ("fields", models.JSONField()),
                (
                    "hold",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="postponed",
                        to="review.legalhold",
                    ),
                ),
            ],
        ),
    ]
