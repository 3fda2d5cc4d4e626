"""What was served, what was handed to a person, and what they decided."""

from datetime import datetime
from functools import cached_property
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, Guarded, Numbered, number_in
from audit.models import Participant, Policy, Workspace
from audit.people.models import NearMisses
from audit.people.roles import Channel
from fragments import states
from fragments.conditions.fields import HIGH_RISK, RISK_CLASSES
from fragments.models import Fragment, Revision
from retrieval.closures.models import Closure  # noqa: F401 - Django looks for it here
from retrieval.scenarios.models import Scenario  # noqa: F401 - Django looks for it here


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
    # No agent sends this. It is how `helped` is kept where the work was not to go on.
    WHILE_HELD = "while_held", _("Claimed for held work")


class OutcomeReport(Governed, Numbered):
    """What an agent says came of a fragment that the retrieval at `seq` served it."""

    prefix = "OUT"
    recorded_fields = {1: "workspace number fragment seq effect note reported_at accepted"}
    recorded_fields[2] = f"{recorded_fields[1]} reason"

    fragment = models.ForeignKey(Fragment, models.PROTECT, db_index=False, related_name="reports")
    seq = models.PositiveBigIntegerField()
    effect = models.CharField(_("outcome"), max_length=16, choices=Effect)
    note = models.TextField(blank=True)
    reported_at = models.DateTimeField(_("reported"))
    accepted = models.BooleanField(null=True, help_text="Null until a reviewer has weighed it.")
    reason = models.TextField(blank=True, default="", help_text="Why a reviewer weighed it so.")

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
        words = {None: _("Not yet weighed"), True: _("Accepted"), False: _("Dismissed")}
        return str(words[self.accepted] if self.is_evidence else _("Neither for nor against"))


class Escalation(Governed, Numbered):
    prefix = "ESC"
    recorded_fields = {
        1: "workspace number share_key risk_class opened_at closed_at decided_through "
        "waiting_since follow_ups"
    }
    recorded_fields[2] = f"{recorded_fields[1]} answered_by"
    recorded_fields[3] = f"{recorded_fields[2]} for_checks"

    share_key = models.CharField(max_length=64)
    risk_class = models.CharField(_("risk"), max_length=16, choices={r: r for r in RISK_CLASSES})
    opened_at = models.DateTimeField(_("opened"))
    closed_at = models.DateTimeField(_("decided"), null=True)
    # Requests up to this number have a decision. Any that came later keep the escalation open.
    decided_through = models.PositiveIntegerField(default=0)
    waiting_since = models.DateTimeField()
    follow_ups = models.PositiveSmallIntegerField(default=0)
    # A decision on another escalation whose rulings answered every near miss in this one.
    answered_by = models.ForeignKey(
        "Decision", models.PROTECT, null=True, db_index=False, related_name="+"
    )
    # Its fragments were served, and a guard had nobody but a lead to confirm their human checks.
    for_checks = models.BooleanField(default=False)

    class Meta(Numbered.Meta):
        verbose_name = _("escalation")
        indexes = [
            models.Index(fields=["workspace", "closed_at", "share_key"], name="escalation_queue")
        ]

    @staticmethod
    def holding_work() -> models.Q:
        """Filters for those that an agent waits on. The others only ask about a near miss."""
        holding = Policy.objects.filter(near_misses=NearMisses.HOLD).values("workspace")
        is_risky = models.Q(risk_class__in=sorted(HIGH_RISK))
        return is_risky | models.Q(for_checks=True) | models.Q(workspace__in=holding)

    @classmethod
    def queue_order(cls) -> list[Any]:
        """Critical first, then the rest that hold work up, each with the longest waiting first."""
        ranks = models.When(risk_class="critical", then=0), models.When(cls.holding_work(), then=1)
        return [models.Case(*ranks, default=2).asc(), "waiting_since", "pk"]

    @cached_property
    def holds_work(self) -> bool:
        if self.is_high_risk or self.for_checks:
            return True
        return Policy.of(self.workspace_id).near_misses == NearMisses.HOLD

    def undecided(self) -> "models.QuerySet[Request]":
        return self.requests.filter(number__gt=self.decided_through).order_by("number")

    @property
    def is_high_risk(self) -> bool:
        return self.risk_class in HIGH_RISK

    @property
    def can_be_decided(self) -> bool:
        """An escalation that another ruling answered leaves the queue, but can still be decided."""
        return self.closed_at is None or self.answered_by_id is not None


class EscalatedFragment(Governed):
    recorded_fields = {1: "workspace escalation revision reasons"}
    recorded_fields[2] = f"{recorded_fields[1]} differences"

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    escalation = models.ForeignKey(Escalation, models.PROTECT, related_name="items")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="+")
    reasons = models.JSONField()
    differences = models.JSONField(default=list)  # see `escalation.near_misses.Difference`

    def __str__(self) -> str:
        return str(self.revision)


class Request(Governed):
    """One requester waiting on an escalation, in one exact situation."""

    held_with = "escalation__items__revision__fragment"
    recorded_fields = {1: "workspace escalation number requester context role situation_key at"}
    recorded_fields[2] = f"{recorded_fields[1]} intent risk_asked"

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
    intent = models.TextField(blank=True, default="")
    # Empty unless a risk floor raised the class. The context has the class that was used.
    risk_asked = models.CharField(max_length=16, blank=True, default="")

    class Meta:
        constraints = [models.UniqueConstraint("escalation", "number", name="one_request_a_number")]
        indexes = [
            models.Index(fields=["escalation", "situation_key"], name="requests_by_situation")
        ]

    def __str__(self) -> str:
        return f"Request {self.number} of {self.escalation}"


class LowerRiskRequest(Governed):
    """An agent asked at a lower class, about the same work, while this escalation waited."""

    held_with = "escalation__items__revision__fragment"
    recorded_fields = {1: "workspace escalation requester risk_class intent at"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    escalation = models.ForeignKey(Escalation, models.PROTECT, related_name="lower_risk_requests")
    requester = models.ForeignKey(Participant, models.PROTECT, db_index=False, related_name="+")
    risk_class = models.CharField(max_length=16)
    intent = models.TextField(blank=True, default="")
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.escalation}, asked again at {self.risk_class} risk"


class WorkAction(models.TextChoices):
    PROCEED = "proceed", _("The work may go on")
    STOP = "stop", _("The work must stop")


class Applicability(models.TextChoices):
    APPLIES = "applies", _("It applies")
    DOES_NOT_APPLY = "does_not_apply", _("It does not apply")
    REFER_TO_REVIEW = "refer_to_review", _("It does not apply, and reviewers should look at it")


class Decision(Guarded):
    """A person's answer to the requests that they were shown: numbers `first` to `last`."""

    held_with = "escalation__items__revision__fragment"
    recorded_fields = {
        1: "workspace escalation first last outcome rationale decided_by channel decided_at "
        "out_of_band"
    }
    recorded_fields[2] = f"{recorded_fields[1]} action signed"

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    escalation = models.ForeignKey(Escalation, models.PROTECT, related_name="decisions")
    first = models.PositiveIntegerField()
    last = models.PositiveIntegerField()
    outcome = models.CharField(max_length=16, choices=Applicability)
    rationale = models.TextField()
    decided_by = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    channel = models.CharField(max_length=16, choices=Channel)
    decided_at = models.DateTimeField()
    action = models.CharField(max_length=16, choices=WorkAction, blank=True, default="")
    signed = models.BooleanField(default=False)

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
    """One thing that a decision says: of a fragment or, with no revision, of the work."""

    prefix = "RUL"
    recorded_fields = {1: "workspace decision revision share_key outcome holds_until out_of_band"}
    recorded_fields[2] = f"{recorded_fields[1]} scope lifted_at lift_reason"
    ON_A_CURRENT_REVISION = models.Q(revision=None) | models.Q(
        revision__fragment__revision=models.F("revision"),
        revision__fragment__state__in=sorted(states.IN_USE),
    )

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    decision = models.ForeignKey(Decision, models.PROTECT, related_name="rulings")
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+")
    # How a retrieval finds it; see `escalation.keys`. With no key, it binds no later retrieval.
    share_key = models.CharField(max_length=64)
    outcome = models.CharField(max_length=16, choices=Applicability.choices + WorkAction.choices)
    holds_until = models.DateTimeField(_("holds until"))
    scope = models.JSONField(default=dict)  # where it holds; see `deciding.draft_rulings`
    lifted_at = models.DateTimeField(null=True)  # lifting also brings `holds_until` forward
    lift_reason = models.TextField(blank=True, default="")

    class Meta:
        verbose_name = _("ruling")
        indexes = [
            models.Index(fields=["workspace", "share_key", "holds_until"], name="rulings_held"),
            models.Index(fields=["workspace", "holds_until"], name="rulings_by_end"),
        ]

    def __str__(self) -> str:
        return self.ref

    @property
    def ref(self) -> str:
        return f"{self.prefix}-{self.pk:05d}"

    @classmethod
    def pk_in(cls, ref: str) -> int:
        return number_in(cls.prefix, ref)

    @staticmethod
    def in_force(now: datetime) -> models.Q:
        """A change made outside Metis ends a ruling.

        Release 0.2.0 stored stops as rulings. They stay on record, and a `Stop` stands for each.
        """
        as_decided = models.Q(out_of_band=False, decision__out_of_band=False)
        return models.Q(holds_until__gt=now) & as_decided & ~models.Q(outcome=WorkAction.STOP)


class Stop(Guarded, Numbered):
    """Like a lock-out tag: all work in its scope is stopped until it is lifted, or ends."""

    class Told(models.IntegerChoices):
        NOTHING = 0
        ENDING = 1
        ENDED = 2

    prefix = "STOP"
    held_with = "escalation__items__revision__fragment"
    recorded_fields = {
        1: "workspace number scope reach reason placed_by placed_at escalation ends_at lifted_at "
        "lifted_by lift_reason reminded_at told out_of_band"
    }

    scope = models.JSONField()  # as it was placed
    reach = models.JSONField()  # the scope under all its names; see `stop_reach`
    reason = models.TextField(_("reason"), blank=True)
    placed_by = models.ForeignKey(Participant, models.PROTECT, db_index=False, related_name="+")
    placed_at = models.DateTimeField(_("placed"))
    # Set where the stop was a lead's decision on an escalation.
    escalation = models.ForeignKey(Escalation, models.PROTECT, null=True, related_name="stops")
    ends_at = models.DateTimeField(_("ends"), null=True)
    lifted_at = models.DateTimeField(null=True)
    lifted_by = models.ForeignKey(
        Participant, models.PROTECT, null=True, db_index=False, related_name="+"
    )
    lift_reason = models.TextField(blank=True, default="")
    reminded_at = models.DateTimeField()  # when people were last told that it holds
    told = models.PositiveSmallIntegerField(choices=Told, default=0)  # of its end

    class Meta(Numbered.Meta):
        verbose_name = _("stop")
        indexes = [
            models.Index(fields=["workspace", "lifted_at", "ends_at"], name="stops_running"),
            models.Index(
                fields=["workspace"], condition=models.Q(out_of_band=True), name="stops_altered"
            ),
        ]

    @staticmethod
    def ways_in_force(now: datetime) -> list[models.Q]:
        """Each is a range of an index. An end or a lift made outside Metis does not count."""
        return [
            models.Q(lifted_at=None, ends_at=None),
            models.Q(lifted_at=None, ends_at__gt=now),
            models.Q(out_of_band=True),
        ]

    @classmethod
    def in_force(cls, now: datetime) -> models.Q:
        return models.Q(*cls.ways_in_force(now), _connector=models.Q.OR)

    def is_in_force(self, now: datetime) -> bool:
        is_running = self.ends_at is None or self.ends_at > now
        return (self.lifted_at is None and is_running) or self.out_of_band


class RiskFloor(Guarded, Numbered):
    """The least risk class of the situations that its conditions describe."""

    prefix = "RF"
    recorded_fields = {
        1: "workspace number conditions at_least added_by added_at removal_approved_by removed_at "
        "out_of_band"
    }
    # A removal that was made outside Metis does not count.
    IN_FORCE = models.Q(removed_at=None) | models.Q(out_of_band=True)

    conditions = models.JSONField()
    at_least = models.CharField(_("at least"), max_length=16, choices={r: r for r in RISK_CLASSES})
    added_by = models.ForeignKey(Participant, models.PROTECT, db_index=False, related_name="+")
    added_at = models.DateTimeField(_("added"))
    removal_approved_by = models.JSONField(default=list)  # reviewers' URIs
    removed_at = models.DateTimeField(_("removed"), null=True)

    class Meta(Numbered.Meta):
        verbose_name = _("risk floor")

    @property
    def is_in_force(self) -> bool:
        return self.removed_at is None or self.out_of_band
