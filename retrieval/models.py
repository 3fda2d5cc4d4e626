"""What was served, and what was handed to a person."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, Numbered
from audit.models import Participant, Workspace
from fragments.conditions.fields import HIGH_RISK, RISK_CLASSES
from fragments.models import Fragment, Revision


class Serving(models.Model):
    """An index from a fragment to each retrieval on the chain that served it."""

    fragment = models.ForeignKey(Fragment, models.PROTECT, db_index=False, related_name="servings")
    seq = models.PositiveBigIntegerField()
    revision = models.ForeignKey(Revision, models.PROTECT, db_index=False, related_name="+")
    requester = models.ForeignKey(Participant, models.PROTECT, db_index=False, related_name="+")
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("fragment", "seq", name="one_serving_an_entry")]

    def __str__(self) -> str:
        return f"Fragment {self.fragment_id} at entry {self.seq}"


class Escalation(Governed, Numbered):
    prefix = "ESC"
    recorded_fields = {1: "workspace number share_key risk_class opened_at closed_at"}

    share_key = models.CharField(max_length=64)
    risk_class = models.CharField(_("risk"), max_length=16, choices={r: r for r in RISK_CLASSES})
    opened_at = models.DateTimeField(_("opened"))
    closed_at = models.DateTimeField(_("decided"), null=True)

    class Meta(Numbered.Meta):
        verbose_name = _("escalation")
        indexes = [
            models.Index(fields=["workspace", "closed_at", "share_key"], name="escalation_queue")
        ]

    @property
    def is_high_risk(self) -> bool:
        return self.risk_class in HIGH_RISK


class EscalatedFragment(Governed):
    recorded_fields = {1: "workspace escalation revision reasons"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    escalation = models.ForeignKey(Escalation, models.PROTECT, related_name="items")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    reasons = models.JSONField()

    def __str__(self) -> str:
        return str(self.revision)


class Request(Governed):
    """One requester waiting on an escalation, in one exact situation."""

    recorded_fields = {1: "workspace escalation number requester context role situation_key at"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    escalation = models.ForeignKey(
        Escalation, models.PROTECT, db_index=False, related_name="requests"
    )
    number = models.PositiveIntegerField()
    requester = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    context = models.JSONField()
    role = models.TextField(blank=True)
    situation_key = models.CharField(max_length=64)
    at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("escalation", "number", name="one_request_a_number")]
        indexes = [
            models.Index(fields=["escalation", "situation_key"], name="requests_by_situation")
        ]

    def __str__(self) -> str:
        return f"Request {self.number} of {self.escalation}"
