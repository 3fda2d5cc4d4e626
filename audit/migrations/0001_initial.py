import django.core.validators
import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import audit.chain.digests
import audit.people.models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("auth", "0012_alter_user_first_name_max_length"),
    ]

    operations = [
        migrations.CreateModel(
            name="ApiKey",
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
                ("key_id", models.CharField(max_length=16, unique=True, verbose_name="id")),
                ("secret_hash", models.CharField(max_length=64)),
                ("label", models.CharField(blank=True, max_length=200, verbose_name="label")),
                (
                    "everywhere",
                    models.BooleanField(verbose_name="works in all the holder's workspaces"),
                ),
                ("created_at", models.DateTimeField(verbose_name="created")),
                ("expires_at", models.DateTimeField(null=True, verbose_name="expires")),
                ("revoked_at", models.DateTimeField(null=True, verbose_name="revoked")),
            ],
            options={
                "verbose_name": "API key",
            },
        ),
        migrations.CreateModel(
            name="Workspace",
            fields=[
                (
                    "salt",
                    models.CharField(
                        default=audit.chain.digests.new_salt, editable=False, max_length=32
                    ),
                ),
                ("id", models.CharField(max_length=128, primary_key=True, serialize=False)),
                ("name", models.CharField(max_length=200, verbose_name="name")),
            ],
            options={
                "verbose_name": "workspace",
                "ordering": ["name", "id"],
                "permissions": [
                    ("worker", "Holds the worker role"),
                    ("reviewer", "Holds the reviewer role"),
                    ("escalation", "Holds the escalation role"),
                    ("auditor", "Holds the auditor role"),
                    ("admin", "Holds the admin role"),
                    ("agent", "Holds the agent role"),
                    ("capture", "Holds the capture role"),
                    ("relay", "Holds the relay role"),
                ],
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Participant",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("password", models.CharField(max_length=128, verbose_name="password")),
                (
                    "last_login",
                    models.DateTimeField(blank=True, null=True, verbose_name="last login"),
                ),
                (
                    "is_superuser",
                    models.BooleanField(
                        default=False,
                        help_text="Designates that this user has all permissions without explicitly assigning them.",
                        verbose_name="superuser status",
                    ),
                ),
                ("uri", models.CharField(max_length=320, unique=True, verbose_name="sign-in name")),
                ("folded_uri", models.TextField(editable=False, unique=True)),
                ("display_name", models.CharField(blank=True, max_length=200, verbose_name="name")),
                ("email", models.EmailField(blank=True, max_length=254, verbose_name="email")),
                ("is_active", models.BooleanField(default=True)),
                (
                    "groups",
                    models.ManyToManyField(
                        blank=True,
                        help_text="The groups this user belongs to. A user will get all permissions granted to each of their groups.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.group",
                        verbose_name="groups",
                    ),
                ),
                (
                    "user_permissions",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Specific permissions for this user.",
                        related_name="user_set",
                        related_query_name="user",
                        to="auth.permission",
                        verbose_name="user permissions",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="KeyUse",
            fields=[
                (
                    "key",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        related_name="use",
                        serialize=False,
                        to="audit.apikey",
                    ),
                ),
                ("at", models.DateTimeField()),
            ],
        ),
        migrations.AddField(
            model_name="apikey",
            name="participant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                to=settings.AUTH_USER_MODEL,
                verbose_name="holder",
            ),
        ),
        migrations.CreateModel(
            name="Chain",
            fields=[
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="chain",
                        serialize=False,
                        to="audit.workspace",
                    ),
                ),
                ("length", models.PositiveBigIntegerField(default=0)),
                ("head", models.CharField(max_length=71)),
                (
                    "meta",
                    models.JSONField(
                        default=dict, help_text="The Coordinator's own workspace fields."
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="apikey",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.PROTECT,
                to="audit.workspace",
                verbose_name="workspace",
            ),
        ),
        migrations.CreateModel(
            name="HistoricalMembership",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("chain_seq", models.PositiveBigIntegerField(editable=False, null=True)),
                ("left_at", models.DateTimeField(blank=True, null=True)),
                ("reason", models.TextField(blank=True, verbose_name="reason for the last change")),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="audit.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical member",
                "verbose_name_plural": "historical members",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalPolicy",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("chain_seq", models.PositiveBigIntegerField(editable=False, null=True)),
                (
                    "quorum",
                    models.PositiveIntegerField(
                        default=2,
                        help_text="Approvals that a promotion needs.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="quorum",
                    ),
                ),
                (
                    "signed_votes_only",
                    models.BooleanField(
                        default=False,
                        help_text="Refuse approvals from the command line and the API, which ask no password.",
                        verbose_name="signed votes only",
                    ),
                ),
                (
                    "whisper_budget",
                    models.PositiveIntegerField(
                        default=5,
                        help_text="The most whispers that a worker gets in one window.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="whisper budget",
                    ),
                ),
                (
                    "whisper_window_hours",
                    models.PositiveIntegerField(
                        default=8,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(168),
                        ],
                        verbose_name="whisper window, in hours",
                    ),
                ),
                (
                    "whisper_lapse_hours",
                    models.PositiveIntegerField(
                        default=72,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(720),
                        ],
                        verbose_name="hours until a whisper lapses",
                    ),
                ),
                (
                    "advisory_review_days",
                    models.PositiveIntegerField(
                        default=180,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1825),
                        ],
                        verbose_name="days until Advisory guidance is reviewed",
                    ),
                ),
                (
                    "controlled_review_days",
                    models.PositiveIntegerField(
                        default=365,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1825),
                        ],
                        verbose_name="days until Controlled guidance is reviewed",
                    ),
                ),
                (
                    "high_risk_review_percent",
                    models.PositiveIntegerField(
                        default=50,
                        help_text="For a fragment conditioned on high or critical risk.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="share of those days at high risk, in percent",
                    ),
                ),
                (
                    "renewal_notice_days",
                    models.PositiveIntegerField(
                        default=14,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(365),
                        ],
                        verbose_name="days before the review date that renewal opens",
                    ),
                ),
                (
                    "decision_hours",
                    models.PositiveIntegerField(
                        default=8,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(168),
                        ],
                        verbose_name="hours that an escalation's decision holds",
                    ),
                ),
                (
                    "chase_minutes",
                    models.PositiveIntegerField(
                        default=60,
                        help_text="After as long again, it goes to the admins too.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                        verbose_name="minutes until an escalation is chased",
                    ),
                ),
                (
                    "critical_chase_minutes",
                    models.PositiveIntegerField(
                        default=15,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                        verbose_name="minutes until a critical one is chased",
                    ),
                ),
                ("history_id", models.AutoField(primary_key=True, serialize=False)),
                ("history_date", models.DateTimeField(db_index=True)),
                ("history_change_reason", models.CharField(max_length=100, null=True)),
                (
                    "history_type",
                    models.CharField(
                        choices=[("+", "Created"), ("~", "Changed"), ("-", "Deleted")], max_length=1
                    ),
                ),
                (
                    "history_user",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="audit.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical policy",
                "verbose_name_plural": "historical policies",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="Policy",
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
                (
                    "quorum",
                    models.PositiveIntegerField(
                        default=2,
                        help_text="Approvals that a promotion needs.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(20),
                        ],
                        verbose_name="quorum",
                    ),
                ),
                (
                    "signed_votes_only",
                    models.BooleanField(
                        default=False,
                        help_text="Refuse approvals from the command line and the API, which ask no password.",
                        verbose_name="signed votes only",
                    ),
                ),
                (
                    "whisper_budget",
                    models.PositiveIntegerField(
                        default=5,
                        help_text="The most whispers that a worker gets in one window.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="whisper budget",
                    ),
                ),
                (
                    "whisper_window_hours",
                    models.PositiveIntegerField(
                        default=8,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(168),
                        ],
                        verbose_name="whisper window, in hours",
                    ),
                ),
                (
                    "whisper_lapse_hours",
                    models.PositiveIntegerField(
                        default=72,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(720),
                        ],
                        verbose_name="hours until a whisper lapses",
                    ),
                ),
                (
                    "advisory_review_days",
                    models.PositiveIntegerField(
                        default=180,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1825),
                        ],
                        verbose_name="days until Advisory guidance is reviewed",
                    ),
                ),
                (
                    "controlled_review_days",
                    models.PositiveIntegerField(
                        default=365,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(1825),
                        ],
                        verbose_name="days until Controlled guidance is reviewed",
                    ),
                ),
                (
                    "high_risk_review_percent",
                    models.PositiveIntegerField(
                        default=50,
                        help_text="For a fragment conditioned on high or critical risk.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="share of those days at high risk, in percent",
                    ),
                ),
                (
                    "renewal_notice_days",
                    models.PositiveIntegerField(
                        default=14,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(365),
                        ],
                        verbose_name="days before the review date that renewal opens",
                    ),
                ),
                (
                    "decision_hours",
                    models.PositiveIntegerField(
                        default=8,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(168),
                        ],
                        verbose_name="hours that an escalation's decision holds",
                    ),
                ),
                (
                    "chase_minutes",
                    models.PositiveIntegerField(
                        default=60,
                        help_text="After as long again, it goes to the admins too.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                        verbose_name="minutes until an escalation is chased",
                    ),
                ),
                (
                    "critical_chase_minutes",
                    models.PositiveIntegerField(
                        default=15,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(10080),
                        ],
                        verbose_name="minutes until a critical one is chased",
                    ),
                ),
                (
                    "workspace",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="audit.workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "policy",
                "verbose_name_plural": "policies",
            },
        ),
        migrations.CreateModel(
            name="Pseudonym",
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
                (
                    "uri",
                    models.CharField(
                        default=audit.people.models._new_pseudonym, max_length=64, unique=True
                    ),
                ),
                (
                    "participant",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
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
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Change",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("model", models.CharField(max_length=64)),
                ("row", models.CharField(max_length=128)),
                ("seq", models.PositiveBigIntegerField()),
                ("version", models.PositiveSmallIntegerField()),
                (
                    "digest",
                    models.CharField(blank=True, help_text="Blank for a deletion.", max_length=64),
                ),
                ("out_of_band", models.BooleanField(default=False)),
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
                "indexes": [models.Index(fields=["workspace", "seq"], name="changes_by_entry")],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("model"),
                        models.F("row"),
                        models.F("seq"),
                        name="one_change_a_row_an_entry",
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ChapObject",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=320)),
                ("collection", models.CharField(max_length=16)),
                ("value", models.JSONField()),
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
                "constraints": [
                    models.UniqueConstraint(
                        models.F("workspace"), models.F("key"), name="one_chap_object_a_key"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Entry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("seq", models.PositiveBigIntegerField(verbose_name="number")),
                ("prev_hash", models.CharField(max_length=71)),
                ("text", models.TextField()),
                ("at", models.DateTimeField(verbose_name="time")),
                ("method", models.CharField(max_length=32)),
                ("action", models.CharField(max_length=64, verbose_name="what happened")),
                ("sender", models.CharField(max_length=320, verbose_name="by")),
                ("subject", models.CharField(blank=True, max_length=32, verbose_name="about")),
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
                "verbose_name": "chain entry",
                "verbose_name_plural": "chain entries",
                "indexes": [
                    models.Index(
                        condition=models.Q(("subject__gt", "")),
                        fields=["workspace", "subject", "seq"],
                        name="entries_by_subject",
                    )
                ],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("workspace"), models.F("seq"), name="one_entry_a_seq"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="Membership",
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
                ("left_at", models.DateTimeField(blank=True, null=True)),
                ("reason", models.TextField(blank=True, verbose_name="reason for the last change")),
                (
                    "participant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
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
                "verbose_name": "member",
                "constraints": [
                    models.UniqueConstraint(
                        models.F("workspace"), models.F("participant"), name="one_membership"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="RoleGrant",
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
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grants",
                        to="audit.workspace",
                    ),
                ),
                (
                    "permission",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to="auth.permission"
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, to=settings.AUTH_USER_MODEL
                    ),
                ),
            ],
            options={
                "abstract": False,
                "unique_together": {("user", "permission", "content_object")},
            },
        ),
    ]
