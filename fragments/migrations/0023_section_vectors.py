import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("fragments", "0022_work_type"),
    ]

    operations = [
        migrations.CreateModel(
            name="SectionVector",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("store", models.CharField(max_length=16)),
                ("model", models.CharField(max_length=16)),
                ("vector", models.BinaryField()),
                (
                    "section",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="fragments.indexedsection",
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
                "indexes": [
                    models.Index(fields=["workspace", "store", "model", "id"], name="vectors_added")
                ],
                "constraints": [
                    models.UniqueConstraint(fields=("section", "model"), name="one_vector_a_model")
                ],
            },
        ),
    ]
