import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import audit.chain.digests


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("audit", "0001_initial"),
        ("fragments", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Escalation",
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
                        default=audit.chain.digests.new_salt, editable=False, max_length=32
                    ),
                ),
                ("number", models.PositiveIntegerField(editable=False)),
                ("share_key", models.CharField(max_length=64)),
                (
                    "risk_class",
                    models.CharField(
                        choices=[
                            ("low", "low"),
                            ("moderate", "moderate"),
                            ("high", "high"),
                            ("critical", "critical"),
                        ],
                        max_length=16,
                        verbose_name="risk",
                    ),
                ),
                ("opened_at", models.DateTimeField(verbose_name="opened")),
                ("closed_at", models.DateTimeField(null=True, verbose_name="decided")),
                ("decided_through", models.PositiveIntegerField(default=0)),
                ("waiting_since", models.DateTimeField()),
                ("follow_ups", models.PositiveSmallIntegerField(default=0)),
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
                "verbose_name": "escalation",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="EscalatedFragment",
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
                        default=audit.chain.digests.new_salt, editable=False, max_length=32
                    ),
                ),
                ("reasons", models.JSONField()),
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
                (
                    "escalation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="items",
                        to="retrieval.escalation",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Decision",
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
                        default=audit.chain.digests.new_salt, editable=False, max_length=32
                    ),
                ),
                ("out_of_band", models.BooleanField(default=False, editable=False)),
                ("first", models.PositiveIntegerField()),
                ("last", models.PositiveIntegerField()),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("applies", "It applies"),
                            ("does_not_apply", "It does not apply"),
                            (
                                "refer_to_review",
                                "It does not apply, and reviewers should look at it",
                            ),
                        ],
                        max_length=16,
                    ),
                ),
                ("rationale", models.TextField()),
                (
                    "channel",
                    models.CharField(
                        choices=[
                            ("console", "console"),
                            ("command_line", "command line"),
                            ("api", "REST API"),
                            ("mcp", "MCP"),
                            ("python", "Python API"),
                        ],
                        max_length=16,
                    ),
                ),
                ("decided_at", models.DateTimeField()),
                (
                    "decided_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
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
                    "escalation",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="decisions",
                        to="retrieval.escalation",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="GateTrial",
            fields=[],
            options={
                "verbose_name_plural": "try the gate",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("retrieval.escalation",),
        ),
        migrations.CreateModel(
            name="Request",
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
                        default=audit.chain.digests.new_salt, editable=False, max_length=32
                    ),
                ),
                ("number", models.PositiveIntegerField()),
                ("context", models.JSONField()),
                ("role", models.TextField(blank=True)),
                ("situation_key", models.CharField(max_length=64)),
                ("at", models.DateTimeField()),
                (
                    "escalation",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="requests",
                        to="retrieval.escalation",
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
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
        ),
        migrations.CreateModel(
            name="Ruling",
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
                        default=audit.chain.digests.new_salt, editable=False, max_length=32
                    ),
                ),
                ("out_of_band", models.BooleanField(default=False, editable=False)),
                ("share_key", models.CharField(max_length=64)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("applies", "It applies"),
                            ("does_not_apply", "It does not apply"),
                            (
                                "refer_to_review",
                                "It does not apply, and reviewers should look at it",
                            ),
                        ],
                        max_length=16,
                    ),
                ),
                ("holds_until", models.DateTimeField()),
                (
                    "decision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rulings",
                        to="retrieval.decision",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        null=True,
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
        ),
        migrations.CreateModel(
            name="Serving",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveBigIntegerField()),
                ("at", models.DateTimeField()),
                (
                    "fragment",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="servings",
                        to="fragments.fragment",
                    ),
                ),
                (
                    "requester",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="fragments.revision",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="escalation",
            index=models.Index(
                fields=["workspace", "closed_at", "share_key"], name="escalation_queue"
            ),
        ),
        migrations.AddConstraint(
            model_name="escalation",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("number"), name="one_escalation_a_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="decision",
            constraint=models.UniqueConstraint(
                models.F("escalation"), models.F("first"), name="one_decision_a_request"
            ),
        ),
        migrations.AddIndex(
            model_name="request",
            index=models.Index(
                fields=["escalation", "situation_key"], name="requests_by_situation"
            ),
        ),
        migrations.AddConstraint(
            model_name="request",
            constraint=models.UniqueConstraint(
                models.F("escalation"), models.F("number"), name="one_request_a_number"
            ),
        ),
        migrations.AddIndex(
            model_name="ruling",
            index=models.Index(
                fields=["workspace", "share_key", "holds_until"], name="rulings_held"
            ),
        ),
        migrations.AddIndex(
            model_name="serving",
            index=models.Index(fields=["seq"], name="servings_by_entry"),
        ),
        migrations.AddConstraint(
            model_name="serving",
            constraint=models.UniqueConstraint(
                models.F("fragment"), models.F("seq"), name="one_serving_an_entry"
            ),
        ),
    ]
