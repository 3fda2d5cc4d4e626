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
            name="ErasureRequest",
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
                ("done", models.BooleanField(default=False, verbose_name="done")),
                (
                    "fragment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="fragments.fragment",
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="audit.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "erasure",
            },
        ),
        migrations.CreateModel(
            name="Review",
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
                ("number", models.PositiveIntegerField(editable=False)),
                (
                    "cause",
                    models.CharField(
                        choices=[
                            ("confirmed", "Confirmed by the worker"),
                            ("contest", "Contested"),
                            ("renewal", "Due for renewal"),
                            ("reviewer", "Opened by a reviewer"),
                            ("referral", "Referred from an escalation"),
                        ],
                        max_length=16,
                        verbose_name="cause",
                    ),
                ),
                ("reason", models.TextField(blank=True)),
                ("opened_at", models.DateTimeField(verbose_name="opened")),
                ("version", models.PositiveIntegerField(default=1)),
                ("task_id", models.CharField(blank=True, max_length=32)),
                ("quorum", models.PositiveSmallIntegerField(default=0)),
                ("quorum_met", models.BooleanField(default=False)),
                ("closed_at", models.DateTimeField(null=True, verbose_name="closed")),
                (
                    "outcome",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("promoted_to_advisory", "Approved as Advisory guidance"),
                            ("promoted_to_controlled", "Approved as Controlled instruction"),
                            ("held", "Held"),
                            ("rejected", "Rejected"),
                            ("re_elicit", "Sent back to the worker"),
                        ],
                        max_length=32,
                        verbose_name="outcome",
                    ),
                ),
                (
                    "fragment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reviews",
                        to="fragments.fragment",
                    ),
                ),
                (
                    "proposal",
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
            options={
                "verbose_name": "review",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Contest",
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
                (
                    "action",
                    models.CharField(
                        choices=[
                            ("challenge", "Challenge"),
                            ("correct", "Correction"),
                            ("supersede", "Request to supersede"),
                            ("request_re_elicitation", "Request to ask the worker again"),
                            ("withdraw", "Withdrawal"),
                        ],
                        max_length=32,
                        verbose_name="kind",
                    ),
                ),
                ("rationale", models.TextField(blank=True)),
                ("proposed_correction", models.TextField(blank=True)),
                ("raised_at", models.DateTimeField(verbose_name="raised")),
                (
                    "fragment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="contests",
                        to="fragments.fragment",
                    ),
                ),
                (
                    "pseudonym",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="audit.pseudonym",
                    ),
                ),
                (
                    "relayed_by",
                    models.ForeignKey(
                        null=True,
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
                    "review",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="contests",
                        to="review.review",
                    ),
                ),
            ],
            options={
                "verbose_name": "contest",
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Vote",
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
                ("signed_name", models.CharField(max_length=320)),
                (
                    "outcome",
                    models.CharField(
                        choices=[
                            ("promoted_to_advisory", "Approved as Advisory guidance"),
                            ("promoted_to_controlled", "Approved as Controlled instruction"),
                            ("held", "Held"),
                            ("rejected", "Rejected"),
                            ("re_elicit", "Sent back to the worker"),
                        ],
                        max_length=32,
                    ),
                ),
                ("summary", models.TextField()),
                ("assessments", models.JSONField(default=dict)),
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
                ("signed", models.BooleanField(default=False)),
                ("cast_at", models.DateTimeField()),
                ("voided_at", models.DateTimeField(null=True)),
                (
                    "void_reason",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("amended", "the proposal was amended"),
                            ("contested", "a contest was raised"),
                            ("left", "the reviewer left the Mission Group"),
                            ("repeated", "the reviewer approved again"),
                            ("outdated", "the proposal's dates ran out"),
                            ("closed", "the review ended without a promotion"),
                            ("wording", "the worker did not agree to the new wording"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "review",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="votes",
                        to="review.review",
                    ),
                ),
                (
                    "reviewer",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="votes",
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
            name="LegalHold",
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
                ("reason", models.TextField(verbose_name="reason")),
                ("released_at", models.DateTimeField(null=True, verbose_name="released")),
                (
                    "fragment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="fragments.fragment",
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
                "verbose_name": "legal hold",
                "abstract": False,
                "constraints": [
                    models.UniqueConstraint(
                        models.F("workspace"), models.F("number"), name="one_legalhold_a_number"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="review",
            index=models.Index(fields=["workspace", "closed_at", "number"], name="review_queue"),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("number"), name="one_review_a_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="review",
            constraint=models.UniqueConstraint(
                models.F("fragment"),
                condition=models.Q(("closed_at", None)),
                name="one_open_review_a_fragment",
            ),
        ),
        migrations.AddConstraint(
            model_name="contest",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("number"), name="one_contest_a_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="vote",
            constraint=models.UniqueConstraint(
                models.F("review"),
                models.F("reviewer"),
                condition=models.Q(("out_of_band", False), ("voided_at", None)),
                name="one_vote_a_reviewer",
            ),
        ),
    ]
