import uuid

import django.db.models.deletion
import simple_history.models
from django.conf import settings
from django.db import migrations, models

import audit.chain.digests


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("audit", "0001_initial"),
        ("auth", "0012_alter_user_first_name_max_length"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="VocabularyEdition",
            fields=[
                (
                    "workspace",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT,
                        primary_key=True,
                        related_name="+",
                        serialize=False,
                        to="audit.workspace",
                    ),
                ),
                ("token", models.UUIDField(default=uuid.uuid4)),
            ],
        ),
        migrations.CreateModel(
            name="Fragment",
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
                    "state",
                    models.CharField(
                        choices=[
                            ("confirmed", "Awaiting review"),
                            ("held", "Held"),
                            ("re_eliciting", "Back with the worker"),
                            ("rejected", "Rejected"),
                            ("advisory", "In use: Advisory"),
                            ("controlled", "In use: Controlled"),
                            ("expired", "Expired"),
                            ("retired", "Retired"),
                            ("superseded", "Superseded"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        max_length=16,
                        verbose_name="standing",
                    ),
                ),
                (
                    "endogenous",
                    models.BooleanField(default=False, verbose_name="reported by an agent"),
                ),
                ("contested", models.BooleanField(default=False, verbose_name="contested")),
                (
                    "confidence",
                    models.PositiveSmallIntegerField(
                        default=0, verbose_name="confidence, in hundredths"
                    ),
                ),
                ("created_at", models.DateTimeField(verbose_name="captured")),
                ("promoted_at", models.DateTimeField(null=True, verbose_name="last promoted")),
                ("review_due_at", models.DateTimeField(null=True, verbose_name="review date")),
                ("usable_until", models.DateTimeField(null=True, verbose_name="usable until")),
                (
                    "renewal_due",
                    models.BooleanField(default=False, help_text="Reviewers have had notice."),
                ),
                ("erased_at", models.DateTimeField(null=True)),
                ("closing_note", models.TextField(blank=True)),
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
                "verbose_name": "fragment",
                "permissions": [("contributor", "Contributed this fragment, and may withdraw it")],
                "abstract": False,
                "default_permissions": (),
            },
        ),
        migrations.CreateModel(
            name="Evidence",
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
                    "strength",
                    models.CharField(
                        choices=[
                            ("none", "None"),
                            ("weak", "Weak"),
                            ("moderate", "Moderate"),
                            ("strong", "Strong"),
                        ],
                        default="weak",
                        max_length=16,
                        verbose_name="strength",
                    ),
                ),
                ("recurrence", models.PositiveIntegerField(default=1, verbose_name="times seen")),
                (
                    "supporting_cases",
                    models.JSONField(default=list, verbose_name="supporting cases"),
                ),
                ("counterexamples", models.JSONField(default=list, verbose_name="counterexamples")),
                ("linked_outcome", models.TextField(blank=True, verbose_name="linked outcome")),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="audit.workspace",
                    ),
                ),
                (
                    "fragment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, to="fragments.fragment"
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="HistoricalAsset",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("chain_seq", models.PositiveBigIntegerField(editable=False, null=True)),
                ("equipment_id", models.CharField(max_length=256, verbose_name="equipment")),
                ("key", models.TextField(help_text="The equipment's id, normalised.")),
                (
                    "equipment_family",
                    models.CharField(blank=True, max_length=256, verbose_name="equipment family"),
                ),
                ("line", models.CharField(blank=True, max_length=256, verbose_name="line")),
                ("area", models.CharField(blank=True, max_length=256, verbose_name="area")),
                ("site", models.CharField(blank=True, max_length=256, verbose_name="site")),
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
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="audit.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical asset",
                "verbose_name_plural": "historical assets",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalMemoryItem",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("chain_seq", models.PositiveBigIntegerField(editable=False, null=True)),
                (
                    "store",
                    models.CharField(
                        choices=[
                            ("procedural", "procedure"),
                            ("semantic", "fact"),
                            ("episodic", "past case"),
                        ],
                        max_length=16,
                    ),
                ),
                ("source", models.CharField(max_length=200, verbose_name="source")),
                ("content", models.TextField(verbose_name="content")),
                ("context", models.JSONField(blank=True, default=dict, verbose_name="applies to")),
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
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="audit.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical memory item",
                "verbose_name_plural": "historical memory items",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="HistoricalTerm",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("chain_seq", models.PositiveBigIntegerField(editable=False, null=True)),
                ("field", models.CharField(blank=True, max_length=256, verbose_name="field")),
                ("term", models.CharField(max_length=256, verbose_name="term")),
                ("key", models.TextField(help_text="The term, normalised.")),
                ("aliases", models.JSONField(default=list)),
                ("parents", models.JSONField(default=list)),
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
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="audit.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical term",
                "verbose_name_plural": "historical vocabulary",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.CreateModel(
            name="MemoryItem",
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
                ("equipment_id", models.BigIntegerField(default=0, editable=False)),
                ("material_lot", models.BigIntegerField(default=0, editable=False)),
                ("equipment_family", models.BigIntegerField(default=0, editable=False)),
                ("product_family", models.BigIntegerField(default=0, editable=False)),
                ("line", models.BigIntegerField(default=0, editable=False)),
                ("area", models.BigIntegerField(default=0, editable=False)),
                ("site", models.BigIntegerField(default=0, editable=False)),
                (
                    "store",
                    models.CharField(
                        choices=[
                            ("procedural", "procedure"),
                            ("semantic", "fact"),
                            ("episodic", "past case"),
                        ],
                        max_length=16,
                    ),
                ),
                ("source", models.CharField(max_length=200, verbose_name="source")),
                ("content", models.TextField(verbose_name="content")),
                ("context", models.JSONField(blank=True, default=dict, verbose_name="applies to")),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="audit.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Case",
            fields=[],
            options={
                "verbose_name": "past case",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("fragments.memoryitem",),
        ),
        migrations.CreateModel(
            name="Fact",
            fields=[],
            options={
                "verbose_name": "fact",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("fragments.memoryitem",),
        ),
        migrations.CreateModel(
            name="Procedure",
            fields=[],
            options={
                "verbose_name": "procedure",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("fragments.memoryitem",),
        ),
        migrations.CreateModel(
            name="Observation",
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
                ("id_digest", models.CharField(max_length=64)),
                (
                    "observer",
                    models.CharField(help_text="As the chain names them.", max_length=320),
                ),
                ("channel", models.CharField(max_length=16)),
                ("title", models.CharField(blank=True, max_length=200)),
                ("work_as_imagined", models.TextField(blank=True)),
                ("context", models.JSONField(default=dict)),
                (
                    "category",
                    models.CharField(
                        choices=[
                            ("K1_procedural", "Procedural know-how"),
                            ("K2_embodied", "Embodied skill"),
                            ("K3_rhythmic", "Rhythm and timing"),
                            ("K4_equipment_specific", "Equipment quirk"),
                            ("K5_material", "Material behaviour"),
                            ("K6_tool_extended", "Tool technique"),
                            ("K7_sensory", "Sensory cue"),
                            ("K8_aesthetic", "Sense of quality"),
                            ("K9_heuristic", "Rule of thumb"),
                            ("K10_diagnostic", "Diagnostic judgement"),
                            ("K11_anticipatory", "Anticipation"),
                            ("K12_metacognitive", "Knowing one's limits"),
                            ("K13_affective_regulatory", "Staying steady"),
                            ("K14_collaborative", "Working together"),
                            ("K15_cultural_narrative", "Shared story"),
                            ("K16_judgemental_ethical", "Ethical judgement"),
                            ("K17_strategic", "Strategic sense"),
                        ],
                        max_length=32,
                    ),
                ),
                (
                    "category_source",
                    models.CharField(
                        choices=[
                            ("given", "given with the observation"),
                            ("cue_words", "inferred from cue words"),
                            ("guess", "only a guess: no cue word settled it"),
                        ],
                        max_length=16,
                    ),
                ),
                ("observed_at", models.DateTimeField()),
                (
                    "supersedes",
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
                "verbose_name": "observation",
                "verbose_name_plural": "record an observation",
            },
        ),
        migrations.AddField(
            model_name="fragment",
            name="observation",
            field=models.OneToOneField(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="fragments.observation",
            ),
        ),
        migrations.CreateModel(
            name="ProcedureLink",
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
                    "fragment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="procedure_links",
                        to="fragments.fragment",
                    ),
                ),
                (
                    "procedure",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="links",
                        to="fragments.memoryitem",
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
            name="Revision",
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
                ("number", models.PositiveIntegerField()),
                ("title", models.CharField(max_length=200, verbose_name="title")),
                ("account", models.TextField(verbose_name="account")),
                (
                    "work_as_imagined",
                    models.TextField(blank=True, verbose_name="what the procedure expects"),
                ),
                (
                    "category",
                    models.CharField(
                        choices=[
                            ("K1_procedural", "Procedural know-how"),
                            ("K2_embodied", "Embodied skill"),
                            ("K3_rhythmic", "Rhythm and timing"),
                            ("K4_equipment_specific", "Equipment quirk"),
                            ("K5_material", "Material behaviour"),
                            ("K6_tool_extended", "Tool technique"),
                            ("K7_sensory", "Sensory cue"),
                            ("K8_aesthetic", "Sense of quality"),
                            ("K9_heuristic", "Rule of thumb"),
                            ("K10_diagnostic", "Diagnostic judgement"),
                            ("K11_anticipatory", "Anticipation"),
                            ("K12_metacognitive", "Knowing one's limits"),
                            ("K13_affective_regulatory", "Staying steady"),
                            ("K14_collaborative", "Working together"),
                            ("K15_cultural_narrative", "Shared story"),
                            ("K16_judgemental_ethical", "Ethical judgement"),
                            ("K17_strategic", "Strategic sense"),
                        ],
                        max_length=32,
                        verbose_name="category",
                    ),
                ),
                ("conditions", models.JSONField(default=dict, verbose_name="conditions")),
                ("use_constraints", models.JSONField(default=list, verbose_name="use constraints")),
                (
                    "layer",
                    models.CharField(
                        choices=[
                            ("evidence", "Evidence"),
                            ("advisory", "Advisory"),
                            ("controlled", "Controlled"),
                        ],
                        default="evidence",
                        max_length=16,
                        verbose_name="layer",
                    ),
                ),
                ("change_control", models.JSONField(default=dict, verbose_name="change control")),
                ("review_date", models.DateField(null=True, verbose_name="chosen review date")),
                (
                    "near_miss_escalates",
                    models.BooleanField(default=True, verbose_name="a near miss goes to a person"),
                ),
                ("created_at", models.DateTimeField()),
                (
                    "fragment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="revisions",
                        to="fragments.fragment",
                    ),
                ),
                (
                    "supersedes",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="fragments.fragment",
                        verbose_name="supersedes",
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
            name="HistoricalFragment",
            fields=[
                (
                    "id",
                    models.BigIntegerField(
                        auto_created=True, blank=True, db_index=True, verbose_name="ID"
                    ),
                ),
                ("out_of_band", models.BooleanField(default=False, editable=False)),
                ("number", models.PositiveIntegerField(editable=False)),
                ("chain_seq", models.PositiveBigIntegerField(editable=False, null=True)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("confirmed", "Awaiting review"),
                            ("held", "Held"),
                            ("re_eliciting", "Back with the worker"),
                            ("rejected", "Rejected"),
                            ("advisory", "In use: Advisory"),
                            ("controlled", "In use: Controlled"),
                            ("expired", "Expired"),
                            ("retired", "Retired"),
                            ("superseded", "Superseded"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        max_length=16,
                        verbose_name="standing",
                    ),
                ),
                (
                    "endogenous",
                    models.BooleanField(default=False, verbose_name="reported by an agent"),
                ),
                ("contested", models.BooleanField(default=False, verbose_name="contested")),
                (
                    "confidence",
                    models.PositiveSmallIntegerField(
                        default=0, verbose_name="confidence, in hundredths"
                    ),
                ),
                ("created_at", models.DateTimeField(verbose_name="captured")),
                ("promoted_at", models.DateTimeField(null=True, verbose_name="last promoted")),
                ("review_due_at", models.DateTimeField(null=True, verbose_name="review date")),
                ("usable_until", models.DateTimeField(null=True, verbose_name="usable until")),
                (
                    "renewal_due",
                    models.BooleanField(default=False, help_text="Reviewers have had notice."),
                ),
                ("erased_at", models.DateTimeField(null=True)),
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
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="audit.workspace",
                    ),
                ),
                (
                    "observation",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="fragments.observation",
                    ),
                ),
                (
                    "revision",
                    models.ForeignKey(
                        blank=True,
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="fragments.revision",
                    ),
                ),
            ],
            options={
                "verbose_name": "historical fragment",
                "verbose_name_plural": "historical fragments",
                "ordering": ("-history_date", "-history_id"),
                "get_latest_by": ("history_date", "history_id"),
            },
            bases=(simple_history.models.HistoricalChanges, models.Model),
        ),
        migrations.AddField(
            model_name="fragment",
            name="revision",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="+",
                to="fragments.revision",
            ),
        ),
        migrations.CreateModel(
            name="Consent",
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
                    "attribution",
                    models.CharField(
                        choices=[
                            ("named", "By name"),
                            ("role", "By job only"),
                            ("group", "As part of the team"),
                            ("anonymous", "Anonymously"),
                        ],
                        max_length=16,
                        verbose_name="attribution",
                    ),
                ),
                ("granted_at", models.DateTimeField(verbose_name="granted")),
                ("withdrawn_at", models.DateTimeField(null=True, verbose_name="withdrawn")),
                (
                    "pseudonym",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="audit.pseudonym",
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
                    "fragment",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.PROTECT, to="fragments.fragment"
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
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="StateCount",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("state", models.CharField(max_length=16)),
                ("count", models.IntegerField(default=0)),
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
            name="Term",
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
                ("field", models.CharField(blank=True, max_length=256, verbose_name="field")),
                ("term", models.CharField(max_length=256, verbose_name="term")),
                ("key", models.TextField(help_text="The term, normalised.")),
                ("aliases", models.JSONField(default=list)),
                ("parents", models.JSONField(default=list)),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="audit.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "term",
                "verbose_name_plural": "vocabulary",
            },
        ),
        migrations.CreateModel(
            name="Whisper",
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
                    "purpose",
                    models.CharField(
                        choices=[
                            ("capture", "Capture"),
                            ("re_elicitation", "Re Elicitation"),
                            ("rewording", "Rewording"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "wording",
                    models.TextField(
                        blank=True, help_text="The words that the worker is asked about."
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("waiting", "Waiting"),
                            ("answered", "Answered"),
                            ("lapsed", "Lapsed"),
                            ("cancelled", "Cancelled"),
                        ],
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField()),
                ("asked_at", models.DateTimeField(null=True)),
                ("lapses_at", models.DateTimeField(null=True)),
                ("closed_at", models.DateTimeField(null=True)),
                (
                    "response",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("confirm", "Confirm"),
                            ("correct", "Correct"),
                            ("dismiss", "Dismiss"),
                            ("defer", "Defer"),
                        ],
                        max_length=16,
                    ),
                ),
                ("consented", models.BooleanField(default=False)),
                (
                    "remark",
                    models.TextField(blank=True, help_text="What a consenting worker added."),
                ),
                (
                    "fragment",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="whispers",
                        to="fragments.fragment",
                    ),
                ),
                (
                    "observation",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="fragments.observation",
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
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Asset",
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
                ("equipment_id", models.CharField(max_length=256, verbose_name="equipment")),
                ("key", models.TextField(help_text="The equipment's id, normalised.")),
                (
                    "equipment_family",
                    models.CharField(blank=True, max_length=256, verbose_name="equipment family"),
                ),
                ("line", models.CharField(blank=True, max_length=256, verbose_name="line")),
                ("area", models.CharField(blank=True, max_length=256, verbose_name="area")),
                ("site", models.CharField(blank=True, max_length=256, verbose_name="site")),
                (
                    "workspace",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="audit.workspace",
                        verbose_name="workspace",
                    ),
                ),
            ],
            options={
                "verbose_name": "asset",
                "constraints": [
                    models.UniqueConstraint(
                        models.F("workspace"), models.F("key"), name="one_asset_an_id"
                    )
                ],
            },
        ),
        migrations.CreateModel(
            name="ContributorGrant",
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
                (
                    "content_object",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="grants",
                        to="fragments.fragment",
                    ),
                ),
            ],
            options={
                "abstract": False,
                "unique_together": {("user", "permission", "content_object")},
            },
        ),
        migrations.CreateModel(
            name="GateKey",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("equipment_id", models.BigIntegerField(default=0, editable=False)),
                ("material_lot", models.BigIntegerField(default=0, editable=False)),
                ("equipment_family", models.BigIntegerField(default=0, editable=False)),
                ("product_family", models.BigIntegerField(default=0, editable=False)),
                ("line", models.BigIntegerField(default=0, editable=False)),
                ("area", models.BigIntegerField(default=0, editable=False)),
                ("site", models.BigIntegerField(default=0, editable=False)),
                (
                    "fragment",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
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
                "indexes": [
                    models.Index(
                        fields=[
                            "workspace",
                            "equipment_id",
                            "material_lot",
                            "equipment_family",
                            "product_family",
                            "line",
                            "area",
                            "site",
                            "fragment",
                        ],
                        name="gate_index",
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="memoryitem",
            index=models.Index(
                fields=[
                    "workspace",
                    "store",
                    "equipment_id",
                    "material_lot",
                    "equipment_family",
                    "product_family",
                    "line",
                    "area",
                    "site",
                ],
                name="memory_index",
            ),
        ),
        migrations.AddIndex(
            model_name="memoryitem",
            index=models.Index(fields=["workspace", "store", "source"], name="memory_by_source"),
        ),
        migrations.AddConstraint(
            model_name="memoryitem",
            constraint=models.UniqueConstraint(
                models.F("workspace"),
                models.F("source"),
                condition=models.Q(("store", "procedural")),
                name="one_procedure_a_source",
            ),
        ),
        migrations.AddConstraint(
            model_name="observation",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("id_digest"), name="one_observation_an_id"
            ),
        ),
        migrations.AddConstraint(
            model_name="procedurelink",
            constraint=models.UniqueConstraint(
                models.F("fragment"), models.F("procedure"), name="one_procedure_link"
            ),
        ),
        migrations.AddConstraint(
            model_name="revision",
            constraint=models.UniqueConstraint(
                models.F("fragment"), models.F("number"), name="one_revision_a_number"
            ),
        ),
        migrations.AddIndex(
            model_name="fragment",
            index=models.Index(
                fields=["workspace", "state", "usable_until"], name="fragments_by_state"
            ),
        ),
        migrations.AddConstraint(
            model_name="fragment",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("number"), name="one_fragment_a_number"
            ),
        ),
        migrations.AddConstraint(
            model_name="fragment",
            constraint=models.CheckConstraint(
                condition=models.Q(
                    models.Q(("state__in", ["advisory", "controlled"]), _negated=True),
                    models.Q(("review_due_at__isnull", False), ("revision__isnull", False)),
                    _connector="OR",
                ),
                name="in_use_only_with_a_review_date",
            ),
        ),
        migrations.AddConstraint(
            model_name="statecount",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("state"), name="one_count_a_state"
            ),
        ),
        migrations.AddConstraint(
            model_name="term",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("field"), models.F("key"), name="one_term_a_name"
            ),
        ),
        migrations.AddIndex(
            model_name="whisper",
            index=models.Index(
                fields=["workspace", "state", "lapses_at"], name="whispers_by_state"
            ),
        ),
        migrations.AddIndex(
            model_name="whisper",
            index=models.Index(fields=["workspace", "asked_at"], name="whispers_by_time"),
        ),
        migrations.AddConstraint(
            model_name="whisper",
            constraint=models.UniqueConstraint(
                models.F("workspace"), models.F("number"), name="one_whisper_a_number"
            ),
        ),
    ]
