import functools
import secrets

import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("audit", "0013_sharing"),
        ("fragments", "0023_section_vectors"),
        ("review", "0007_overlapping_ranges"),
    ]

    operations = [
        migrations.AlterField(
            model_name="review",
            name="cause",
            field=models.CharField(
                choices=[
                    ("confirmed", "Confirmed by the worker"),
                    ("contest", "Contested"),
                    ("renewal", "Due for renewal"),
                    ("reviewer", "Opened by a reviewer"),
                    ("referral", "Referred from an escalation"),
                    ("proposed", "Proposed by an agent"),
                    ("outcome", "Reported to harm, or not to help"),
                    ("change", "A procedure or asset changed"),
                    ("unsound", "Its conditions need mending"),
                    ("shared", "Shared by another workspace"),
                    ("elsewhere", "Something changed in a workspace that shares it"),
                ],
                max_length=16,
                verbose_name="cause",
            ),
        ),
        migrations.CreateModel(
            name="Share",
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
                ("language", models.CharField(blank=True, default="", max_length=16)),
                ("wording_digest", models.CharField(blank=True, default="", max_length=64)),
                (
                    "standing",
                    models.CharField(
                        choices=[
                            ("offered", "Waiting for the contributor"),
                            ("agreed", "Agreed by the contributor"),
                            ("declined", "Declined by the contributor"),
                            ("lapsed", "Lapsed, as the fragment changed or came into doubt"),
                            ("withdrawn", "Taken back by the contributor"),
                            ("ended", "Ended by a reviewer"),
                            ("recalled", "Recalled for a safety concern"),
                        ],
                        default="offered",
                        max_length=16,
                        verbose_name="standing",
                    ),
                ),
                ("offered_at", models.DateTimeField(verbose_name="offered")),
                ("agreed_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "fragment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="shares",
                        to="fragments.fragment",
                    ),
                ),
                (
                    "recipient",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="audit.workspace",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="fragments.revision",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="audit.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "share",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Copy",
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
                (
                    "fragment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, to="fragments.fragment"
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="audit.workspace",
                    ),
                ),
                (
                    "share",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, to="review.share"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="ShareNews",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("arrive", "Arrive"),
                            ("withdraw", "Withdraw"),
                            ("retire", "Retire"),
                            ("recall", "Recall"),
                            ("erase", "Erase"),
                            ("review", "Review"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "reason",
                    models.TextField(
                        blank=True, help_text="Metis's own sentence, for the reviewers."
                    ),
                ),
                (
                    "share",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="review.share",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="audit.workspace",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="share",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("number"), name="one_share_a_number"
            ),
        ),
    ]
