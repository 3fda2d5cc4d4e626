"""The chain's rows."""

import json
from functools import cached_property
from typing import Any

from chap_coordinator import sha256_hex
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _


def link_hash(text: str, prev_hash: str) -> str:
    """CHAP's link, taken over text that is already canonical."""
    return str(sha256_hex((text + prev_hash).encode()))


def key_of(row: models.Model) -> tuple[str, str]:
    """How the chain names a row. A proxy is named as the model that it stands for."""
    return (row._meta.concrete_model or row)._meta.label_lower, str(row.pk)


class Chain(models.Model):
    """The head of one workspace's chain. Every writer locks this row before any other."""

    workspace = models.OneToOneField(
        "audit.Workspace", models.PROTECT, primary_key=True, related_name="chain"
    )
    length = models.PositiveBigIntegerField(default=0)
    head = models.CharField(max_length=71)
    meta = models.JSONField(default=dict, help_text="The Coordinator's own workspace fields.")
    # The workspace's time. `audit.chain.clock` reads and advances these.
    time = models.DateTimeField(default=timezone.now, help_text="Of the newest entry or sweep.")
    clock_read = models.DateTimeField(default=timezone.now, help_text="The server's clock then.")
    steady_until = models.DateTimeField(default=timezone.now, help_text="The time before any leap.")
    leapt_to = models.DateTimeField(null=True, help_text="Set when a sweep notices a leap.")
    # The last daily verification. With no date, it is due at once.
    verified_at = models.DateTimeField(null=True, default=timezone.now)
    faults_found = models.PositiveIntegerField(default=0)

    def __str__(self) -> str:
        return f"{self.workspace_id} ({self.length} entries)"


class Entry(models.Model):
    """One CHAP call. `text` is what is hashed; the columns after it repeat it, for searching."""

    workspace = models.ForeignKey("audit.Workspace", models.PROTECT, db_index=False)
    seq = models.PositiveBigIntegerField(_("number"))
    prev_hash = models.CharField(max_length=71)
    text = models.TextField()
    at = models.DateTimeField(_("time"))
    method = models.CharField(max_length=32)
    action = models.CharField(_("what happened"), max_length=64)
    sender = models.CharField(_("by"), max_length=320)
    subject = models.CharField(_("about"), max_length=32, blank=True)

    class Meta:
        verbose_name = _("chain entry")
        verbose_name_plural = _("chain entries")
        constraints = [models.UniqueConstraint("workspace", "seq", name="one_entry_a_seq")]
        indexes = [
            models.Index(
                fields=["workspace", "subject", "seq"],
                condition=~models.Q(subject=""),
                name="entries_by_subject",
            ),
            models.Index(fields=["workspace", "id"], name="entries_newest_first"),
        ]

    def __str__(self) -> str:
        return f"{self.workspace_id} #{self.seq}"

    @staticmethod
    def about(subject: str) -> models.Q:
        """Filters by subject. SQLite uses the partial index only if its condition is repeated."""
        return models.Q(subject=subject) & ~models.Q(subject="")

    @cached_property
    def envelope(self) -> dict[str, Any]:
        return dict(json.loads(self.text))

    @property
    def facts(self) -> dict[str, Any]:
        """What an event says, or the parameters of any other call."""
        params = self.envelope["params"]
        return dict(params.get("input", params))

    @property
    def task_id(self) -> str:
        """The task that an event made. See `writer.EntryIds`."""
        return f"tsk_{self.envelope['id']}"

    @property
    def hash(self) -> str:
        return link_hash(self.text, self.prev_hash)


class ChapObject(models.Model):
    """A member, whisper or review task, as the Coordinator last left it."""

    workspace = models.ForeignKey("audit.Workspace", models.PROTECT, db_index=False)
    key = models.CharField(max_length=320)
    collection = models.CharField(max_length=16)
    value = models.JSONField()

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "key", name="one_chap_object_a_key")]

    def __str__(self) -> str:
        return self.key


class Change(models.Model):
    """An index from a governed row to each entry that recorded it."""

    workspace = models.ForeignKey("audit.Workspace", models.PROTECT, db_index=False)
    model = models.CharField(max_length=64)
    row = models.CharField(max_length=128)
    seq = models.PositiveBigIntegerField()
    version = models.PositiveSmallIntegerField()
    digest = models.CharField(max_length=64, blank=True, help_text="Blank for a deletion.")
    out_of_band = models.BooleanField(default=False)

    class Meta:
        indexes = [models.Index(fields=["workspace", "seq"], name="changes_by_entry")]
        constraints = [
            models.UniqueConstraint("model", "row", "seq", name="one_change_a_row_an_entry")
        ]

    def __str__(self) -> str:
        return f"{self.model} {self.row} at {self.seq}"


class SuspectRow(models.Model):
    """A write to a watched table that no entry accounts for. See `triggers.watch`.

    A trigger adds it, and a verb's event removes it in the same transaction. So the gate need only
    ask whether there are any, to know that no such row was altered, inserted or deleted with SQL.
    """

    workspace = models.TextField()  # not a foreign key, since SQL may have written anything
    model = models.CharField(max_length=64)
    row = models.CharField(max_length=128)

    class Meta:
        indexes = [models.Index(fields=["workspace", "model", "row"], name="suspects_by_row")]

    def __str__(self) -> str:
        return f"{self.model} {self.row}"

    @classmethod
    def of(cls, workspace_id: str, label: str, pks: list[str]) -> models.QuerySet["SuspectRow"]:
        return cls.objects.filter(workspace=workspace_id, model=label, row__in=pks)
