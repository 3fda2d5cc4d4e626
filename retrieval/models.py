"""What was served, and what was handed to a person."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, Guarded, Numbered
from audit.models import Participant, Workspace
from audit.people.roles import Channel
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
        indexes = [models.Index(fields=["seq"], name="servings_by_entry")]
        constraints = [models.UniqueConstraint("fragment", "seq", name="one_serving_an_entry")]

    def __str__(self) -> str:
        return f"Fragment {self.fragment_id} at entry {self.seq}"


class Effect(models.TextChoices):
    HARMED = "harmed", _("Harmed")
    HELPED = "helped", _("Helped")
    NO_EFFECT = "no_effect", _("No effect")
    NOT_USED = "not_used", _("Not used")


class OutcomeReport(Governed, Numbered):
    """What an agent says came of a fragment that the retrieval at `seq` served it."""

    prefix = "OUT"
    recorded_fields = {1: "workspace number fragment seq effect note reported_at accepted"}

    fragment = models.ForeignKey(Fragment, models.PROTECT, db_index=False, related_name="reports")
    seq = models.PositiveBigIntegerField()
    effect = models.CharField(_("outcome"), max_length=16, choices=Effect)
    note = models.TextField(blank=True)
    reported_at = models.DateTimeField(_("reported"))
    accepted = models.BooleanField(null=True, help_text="Null until a reviewer has weighed it.")

    class Meta(Numbered.Meta):
        verbose_name = _("outcome")
        indexes = [models.Index(fields=["fragment", "effect", "number"], name="reports_by_effect")]
        constraints = [
            *Numbered.Meta.constraints,
            models.UniqueConstraint("fragment", "seq", name="one_report_a_serving"),
        ]

    @property
    def is_evidence(self) -> bool:
        return self.effect in (Effect.HELPED, Effect.HARMED)

    @property
    def standing(self) -> str:
        words = {None: _("Not yet weighed"), True: _("Accepted"), False: _("Set aside")}
        return str(words[self.accepted] if self.is_evidence else _("Neither for nor against"))


class Escalation(Governed, Numbered):
    prefix = "ESC"
    recorded_fields = {
        1: "workspace number share_key risk_class opened_at closed_at decided_through "
        "waiting_since follow_ups"
    }

    share_key = models.CharField(max_length=64)
    risk_class = models.CharField(_("risk"), max_length=16, choices={r: r for r in RISK_CLASSES})
    opened_at = models.DateTimeField(_("opened"))
    closed_at = models.DateTimeField(_("decided"), null=True)
    # Requests up to this number have a decision. Any that came later keep the escalation open.
    decided_through = models.PositiveIntegerField(default=0)
    waiting_since = models.DateTimeField()
    follow_ups = models.PositiveSmallIntegerField(default=0)

    class Meta(Numbered.Meta):
        verbose_name = _("escalation")
        indexes = [
            models.Index(fields=["workspace", "closed_at", "share_key"], name="escalation_queue")
        ]

    def undecided(self) -> "models.QuerySet[Request]":
        return self.requests.filter(number__gt=self.decided_through).order_by("number")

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


class Applicability(models.TextChoices):
    APPLIES = "applies", _("It applies")
    DOES_NOT_APPLY = "does_not_apply", _("It does not apply")
    REFER_TO_REVIEW = "refer_to_review", _("It does not apply, and reviewers should look at it")


class Decision(Guarded):
    """A person's answer to the requests that they were shown: numbers `first` to `last`."""

    recorded_fields = {
        1: "workspace escalation first last outcome rationale decided_by channel decided_at "
        "out_of_band"
    }

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    escalation = models.ForeignKey(Escalation, models.PROTECT, related_name="decisions")
    first = models.PositiveIntegerField()
    last = models.PositiveIntegerField()
    outcome = models.CharField(max_length=16, choices=Applicability)
    rationale = models.TextField()
    decided_by = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    channel = models.CharField(max_length=16, choices=Channel)
    decided_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint("escalation", "first", name="one_decision_a_request")
        ]

    def __str__(self) -> str:
        return f"{self.escalation.ref}.{self.first}"

    def requests(self) -> models.QuerySet[Request]:
        return Request.objects.filter(
            escalation=self.escalation_id, number__range=(self.first, self.last)
        )


class Ruling(Guarded):
    """What a decision says of one fragment or, with no revision, of a situation that had none."""

    recorded_fields = {1: "workspace decision revision share_key outcome holds_until out_of_band"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    decision = models.ForeignKey(Decision, models.PROTECT, related_name="rulings")
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+")
    share_key = models.CharField(max_length=64)
    outcome = models.CharField(max_length=16, choices=Applicability)
    holds_until = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "share_key", "holds_until"], name="rulings_held")
        ]

    def __str__(self) -> str:
        return f"{self.decision}: {self.outcome}"


class GateTrial(Escalation):
    """Holds nothing: the admin's menu lists only models."""

    class Meta:
        proxy = True
        verbose_name_plural = _("try the gate")
