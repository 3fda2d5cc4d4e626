import uuid

import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import audit.chain.digests


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("audit", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Delivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "message_id",
                    models.UUIDField(default=uuid.uuid4, help_text="The same on every attempt."),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("escalation.opened", "An agent is waiting for a decision"),
                            ("escalation.chased", "An agent is still waiting"),
                            ("escalation.raised", "Nobody has decided an escalation"),
                            ("escalation.decided", "An escalation was decided"),
                            ("whisper.waiting", "A question is waiting for you"),
                            ("review.waiting", "A review is waiting"),
                            ("review.decided", "A review was decided"),
                            ("fragment.contested", "A fragment was contested"),
                            ("fragment.withdrawn", "A fragment was withdrawn"),
                            ("fragment.renewal_due", "A review date is near"),
                            ("fragment.expired", "A review date has passed"),
                            ("fragment.recalled", "A fragment was retired for a safety concern"),
                            ("record.integrity_failed", "A fragment was changed outside Metis"),
                            ("record.checkpoint", "A checkpoint to keep"),
                            ("person.relayed", "Something was passed on in your name"),
                        ],
                        max_length=32,
                        verbose_name="about",
                    ),
                ),
                ("subject", models.CharField(max_length=32)),
                (
                    "details",
                    models.JSONField(
                        help_text="Ids, codes and the situation. Never a worker's words."
                    ),
                ),
                ("path", models.CharField(help_text="The page to link to.", max_length=200)),
                ("urgent", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(verbose_name="written")),
                ("due_at", models.DateTimeField(verbose_name="next attempt")),
                (
                    "claim",
                    models.UUIDField(help_text="Set while a process is sending it.", null=True),
                ),
                (
                    "attempts",
                    models.PositiveIntegerField(default=0, verbose_name="failed attempts"),
                ),
                ("error", models.CharField(blank=True, max_length=200, verbose_name="last error")),
                ("sent_at", models.DateTimeField(null=True)),
                (
                    "recipient",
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
                "verbose_name": "unsent message",
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[],
            options={
                "verbose_name_plural": "load a file",
                "proxy": True,
                "indexes": [],
                "constraints": [],
            },
            bases=("metis_site.delivery",),
        ),
        migrations.CreateModel(
            name="Webhook",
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
                ("url", models.TextField()),
                ("secret", models.CharField(max_length=64)),
                ("removed_at", models.DateTimeField(null=True)),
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
        migrations.AddField(
            model_name="delivery",
            name="webhook",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.PROTECT,
                related_name="deliveries",
                to="metis_site.webhook",
            ),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["sent_at", "due_at"], name="outbox_due"),
        ),
        migrations.AddIndex(
            model_name="delivery",
            index=models.Index(fields=["recipient", "sent_at"], name="outbox_by_recipient"),
        ),
        migrations.AddConstraint(
            model_name="delivery",
            constraint=models.CheckConstraint(
                condition=models.Q(("recipient", None), ("webhook", None), _connector="XOR"),
                name="one_destination",
            ),
        ),
    ]
