"""The outbox, and where webhooks go."""

from urllib.parse import urlsplit
from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Guarded, Numbered
from audit.models import Participant, Workspace


class Kind(models.TextChoices):
    ESCALATION_OPENED = "escalation.opened", _("An agent is waiting for a decision")
    ESCALATION_CHASED = "escalation.chased", _("An agent is still waiting")
    ESCALATION_RAISED = "escalation.raised", _("Nobody has decided an escalation")
    ESCALATION_DECIDED = "escalation.decided", _("An escalation was decided")
    WHISPER_WAITING = "whisper.waiting", _("A question is waiting for you")
    REVIEW_WAITING = "review.waiting", _("A review is waiting")
    REVIEW_DECIDED = "review.decided", _("A review was decided")
    CONTESTED = "fragment.contested", _("A fragment was contested")
    DOUBTED = "outcome.reported", _("An agent reported a bad outcome")
    WITHDRAWN = "fragment.withdrawn", _("A fragment was withdrawn")
    RENEWAL_DUE = "fragment.renewal_due", _("A review date is near")
    EXPIRED = "fragment.expired", _("A review date has passed")
    RECALL = "fragment.recalled", _("A fragment was retired for a safety concern")
    ALTERED = "record.integrity_failed", _("A fragment was changed outside Metis")
    CHECKPOINT = "record.checkpoint", _("A checkpoint to keep")
    RELAYED = "person.relayed", _("Something was passed on in your name")


class Webhook(Guarded, Numbered):
    prefix = "HOOK"
    recorded_fields = {1: "workspace number url secret removed_at out_of_band"}

    url = models.TextField()
    secret = models.CharField(max_length=64)
    removed_at = models.DateTimeField(null=True)

    @property
    def host(self) -> str:
        """All that is shown of it: the rest of such a URL is often a secret."""
        return urlsplit(self.url).hostname or ""


class Delivery(models.Model):
    """One notice for one person or one webhook. It is written with the change that it is about."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, verbose_name=_("workspace"))
    message_id = models.UUIDField(default=uuid4, help_text="The same on every attempt.")
    kind = models.CharField(_("about"), max_length=32, choices=Kind)
    subject = models.CharField(max_length=32)
    details = models.JSONField(help_text="Ids, codes and the situation. Never a worker's words.")
    path = models.CharField(max_length=200, help_text="The page to link to.")
    recipient = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    webhook = models.ForeignKey(Webhook, models.PROTECT, null=True, related_name="deliveries")
    urgent = models.BooleanField(default=False)
    created_at = models.DateTimeField(_("written"))
    due_at = models.DateTimeField(_("next attempt"))
    claim = models.UUIDField(null=True, help_text="Set while a process is sending it.")
    attempts = models.PositiveIntegerField(_("failed attempts"), default=0)
    error = models.CharField(_("last error"), max_length=200, blank=True)
    sent_at = models.DateTimeField(null=True)

    class Meta:
        verbose_name = _("unsent message")
        indexes = [
            models.Index(fields=["sent_at", "due_at"], name="outbox_due"),
            models.Index(fields=["recipient", "sent_at"], name="outbox_by_recipient"),
        ]
        constraints = [
            models.CheckConstraint(
                condition=models.Q(recipient=None) ^ models.Q(webhook=None), name="one_destination"
            )
        ]

    def __str__(self) -> str:
        return str(self.get_kind_display())

    @property
    def is_for_a_worker(self) -> bool:
        return self.path.startswith("/my/")
