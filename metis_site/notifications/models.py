"""The outbox, where webhooks go, and the services that people have chosen."""

from datetime import datetime, timedelta
from urllib.parse import urlsplit
from uuid import uuid4

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit.chain.clock import SKEW
from audit.chain.governed import Guarded, Numbered
from audit.models import Participant, Workspace

WORKER_PAGES = "/my/"


class Kind(models.TextChoices):
    ESCALATION_OPENED = "escalation.opened", _("An agent is waiting for a decision")
    ESCALATION_CHASED = "escalation.chased", _("An agent is still waiting")
    ESCALATION_RAISED = "escalation.raised", _("Nobody has decided an escalation")
    ESCALATION_DECIDED = "escalation.decided", _("An escalation was decided")
    ESCALATION_LIFTED = "escalation.lifted", _("Rulings were ended early")
    ESCALATION_DIGEST = "escalation.digest", _("Guidance nearly fitted, and you are asked about it")
    STOP_PLACED = "stop.placed", _("Work has been stopped")
    STOP_REMINDED = "stop.reminded", _("Work is still stopped")
    STOP_ENDING = "stop.ending", _("A stop is about to end")
    STOP_ENDED = "stop.ended", _("A stop has ended")
    STOP_LIFTED = "stop.lifted", _("A stop was lifted")
    WHISPER_WAITING = "whisper.waiting", _("A question is waiting for you")
    SHARE_OFFERED = "share.offered", _("A question is waiting for you")
    QUESTIONS_OPEN = "question.reminded", _("See whether a question to the crew waits for you")
    DRAFT_WAITING = "interview.drafted", _("A draft from your interview is waiting for you")
    REVIEW_WAITING = "review.waiting", _("A review is waiting")
    REVIEW_DECIDED = "review.decided", _("A review was decided")
    CONTESTED = "fragment.contested", _("A fragment was contested")
    DOUBTED = "outcome.reported", _("An agent reported a bad outcome")
    WITHDRAWN = "fragment.withdrawn", _("A fragment was withdrawn")
    RENEWAL_DUE = "fragment.renewal_due", _("A review date is near")
    EXPIRED = "fragment.expired", _("A review date has passed")
    RECALL = "fragment.recalled", _("A fragment was retired for a safety concern")
    CHANGE_REQUESTED = "change_request.raised", _("A change to a procedure was asked for")
    PROCEDURE_CHANGED = "procedure.changed", _("A procedure was changed")
    ABSORBED = "fragment.absorbed", _("Know-how is now part of a procedure")
    ALTERED = "record.integrity_failed", _("A fragment was changed outside Metis")
    GATE_CLOSED = "gate.closed", _("The gate is closed, and every agent is waiting")
    GATE_REOPENED = "gate.reopened", _("A closure of the gate was ended")
    UNVERIFIED = "record.verification_failed", _("The record does not verify")
    CHECKPOINT = "record.checkpoint", _("A checkpoint to keep")
    RELAYED = "person.relayed", _("Something was passed on in your name")
    CLOCK_LEAPT = "clock.leapt", _("The server's clock has leapt forward")
    MAIL_REFUSED = "mail.refused", _("The mail server is turning this site's mail away")
    TEST = "notice.test", _("This is the test that you asked for")
    WELCOME = "account.created", _("You have a Metis account")
    PASSWORD = "account.password", _("Set your password")
    ADDRESS_CHANGED = "account.address_changed", _("Your email address was changed")
    FACTOR_CHANGED = "account.factor_changed", _("Your second factor was changed")


# Each of these is a mail of its own, and goes to no webhook.
ABOUT_THE_ACCOUNT = (Kind.WELCOME, Kind.PASSWORD, Kind.ADDRESS_CHANGED, Kind.FACTOR_CHANGED)


class Digest(models.TextChoices):
    """The mail that a notice may wait for, if its recipient has just had one of that sort."""

    ESCALATIONS = "escalations"
    UPDATES = "updates"


class Scheduled(models.Model):
    """Something to do at a time by the server's clock, which may differ from a workspace's."""

    due_at = models.DateTimeField(_("next attempt"), default=timezone.now)
    scheduled_at = models.DateTimeField(default=timezone.now, help_text="When `due_at` was set.")

    class Meta:
        abstract = True

    @staticmethod
    def due_in(wait: timedelta) -> dict[str, datetime]:
        """The values to update a row with."""
        now = timezone.now()
        return {"due_at": now + wait, "scheduled_at": now}

    @staticmethod
    def is_due() -> models.Q:
        """A row that was scheduled in the future is due too: the clock has been set back."""
        now = timezone.now()
        return models.Q(due_at__lte=now) | models.Q(scheduled_at__gt=now + SKEW)


class Webhook(Guarded, Numbered):
    prefix = "HOOK"
    held_with = None
    recorded_fields = {1: "workspace number url secret removed_at out_of_band"}

    url = models.TextField()
    secret = models.CharField(max_length=64)
    removed_at = models.DateTimeField(null=True)

    @property
    def host(self) -> str:
        """Only a webhook's host is shown, because the rest of its URL is often a secret."""
        return urlsplit(self.url).hostname or ""


class WebhookState(Scheduled):
    """How an endpoint has been answering. Nothing is posted to it before `due_at`."""

    webhook = models.OneToOneField(Webhook, models.PROTECT, primary_key=True, related_name="state")
    failures = models.PositiveIntegerField(default=0, help_text="In a row.")
    error = models.CharField(max_length=200, blank=True)
    gone = models.BooleanField(default=False, help_text="It answered 410.")

    def __str__(self) -> str:
        return self.error or "working"


class Subscription(models.Model):
    """A person's choice of a service. Like their address, it belongs to no one workspace."""

    participant = models.ForeignKey(Participant, models.PROTECT, db_index=False)
    service = models.CharField(max_length=32)
    recipient = models.CharField(max_length=64, blank=True, help_text="Such as a phone number.")

    class Meta:
        constraints = [models.UniqueConstraint("participant", "service", name="one_subscription")]

    def __str__(self) -> str:
        return self.service


class Delivery(Scheduled):
    """One notice for one person or one webhook. It is written with the change that it is about."""

    # Empty only for password mail to someone who has never belonged to a workspace.
    workspace = models.ForeignKey(Workspace, models.PROTECT, null=True, verbose_name=_("workspace"))
    message_id = models.UUIDField(default=uuid4, help_text="The same on every attempt.")
    kind = models.CharField(_("about"), max_length=32, choices=Kind)
    subject = models.CharField(max_length=32)
    details = models.JSONField(help_text="Ids, codes and the situation. Never a worker's words.")
    path = models.CharField(max_length=200, help_text="The page to link to.")
    recipient = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    webhook = models.ForeignKey(Webhook, models.PROTECT, null=True, related_name="deliveries")
    service = models.CharField(max_length=32, blank=True, default="", help_text="If by Apprise.")
    old_address = models.EmailField(blank=True, help_text="Kept only until it has been told.")
    urgent = models.BooleanField(default=False)
    digest = models.CharField(max_length=16, choices=Digest, blank=True)
    created_at = models.DateTimeField(_("written"))
    claim = models.UUIDField(null=True, help_text="Set while a process is sending it.")
    attempts = models.PositiveIntegerField(_("failed attempts"), default=0)
    error = models.CharField(_("last error"), max_length=200, blank=True)
    refused = models.BooleanField(default=False, help_text="For good, so it is not tried again.")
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

    @classmethod
    def waiting(cls) -> models.QuerySet["Delivery"]:
        return Delivery.objects.filter(sent_at=None, refused=False)

    @property
    def is_for_a_worker(self) -> bool:
        return self.path.startswith(WORKER_PAGES)

    @property
    def next_attempt(self) -> datetime | None:
        """None if it was refused for good. A webhook's messages also wait for their endpoint."""
        endpoint = getattr(self.webhook, "state", self)
        return None if self.refused else max(self.due_at, endpoint.due_at)

    @property
    def destination(self) -> str:
        """Where the message goes, in as much detail as an admin may be shown."""
        if self.webhook:
            return f"{self.webhook.ref} ({self.webhook.host})"
        if self.recipient and (self.urgent or self.kind == Kind.CHECKPOINT):
            return self.recipient.name_in(self.workspace_id or "")
        # Even who was not told of a review would give away a contributor who is a reviewer.
        return str(_("A worker") if self.is_for_a_worker else _("A reviewer"))
