"""What is known about a fragment beside its words."""

from functools import cached_property

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed
from audit.models import Workspace
from fragments.lifecycle import confidence
from fragments.lifecycle.confidence import Strength
from fragments.models.fragment import Fragment, Revision
from fragments.taxonomy import Category


class Evidence(Governed):
    recorded_fields = {
        1: "workspace fragment strength recurrence supporting_cases counterexamples linked_outcome"
    }

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.OneToOneField(Fragment, models.PROTECT)
    strength = models.CharField(_("strength"), max_length=16, choices=Strength, default="weak")
    recurrence = models.PositiveIntegerField(_("times seen"), default=1)
    supporting_cases = models.JSONField(_("supporting cases"), default=list)
    counterexamples = models.JSONField(_("counterexamples"), default=list)
    linked_outcome = models.TextField(_("linked outcome"), blank=True)

    def __str__(self) -> str:
        return f"Evidence for {self.fragment.ref}"

    @cached_property
    def counted(self) -> list["CountedCase"]:
        cases = CountedCase.objects.filter(fragment=self.fragment_id).select_related("witness")
        return list(cases.order_by("pk"))

    @property
    def counted_for(self) -> list[str]:
        return [str(case) for case in self.counted if case.supports]

    @property
    def counted_against(self) -> list[str]:
        return [str(case) for case in self.counted if not case.supports]

    @property
    def times_seen(self) -> int:
        return self.recurrence + len(self.counted_for)

    @property
    def terms(self) -> list[confidence.Term]:
        return confidence.terms(
            Strength(self.strength),
            max(self.recurrence, len(self.supporting_cases)) + len(self.counted_for),
            bool(self.linked_outcome),
            len(self.counterexamples) + len(self.counted_against),
        )

    @property
    def confidence(self) -> int:
        return sum(term.points for term in self.terms)


class CountedCase(Governed):
    """Another fragment, or an agent's reported outcome, that a reviewer accepted as evidence."""

    recorded_fields = {1: "workspace fragment supports witness outcome_id"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="+")
    supports = models.BooleanField(default=True, help_text="Otherwise it is a counterexample.")
    witness = models.OneToOneField(Fragment, models.PROTECT, null=True, related_name="counted_as")
    outcome_id = models.CharField(max_length=32, blank=True)

    def __str__(self) -> str:
        return self.witness.ref if self.witness else self.outcome_id


class Draft(Governed):
    """What a model made of one wording. Any part that failed validation is empty."""

    WORDS = ("summary", "conditions")
    held_with = "fragment"
    recorded_fields = {
        1: "workspace fragment revision model summary category conditions drafted_at"
    }

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="drafts")
    revision = models.OneToOneField(Revision, models.PROTECT, related_name="+")
    model = models.TextField()
    summary = models.TextField(blank=True)
    category = models.CharField(max_length=32, choices=Category, blank=True)
    conditions = models.JSONField(default=dict)
    drafted_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"{self.model} on {self.revision}"


# The answers of a model that held nothing usable. None of an answer's text is kept.


class Fault(models.TextChoices):
    CUT_SHORT = "cut_short", _("it used up its tokens before it had answered")
    EMPTY = "empty", _("its answer was empty")
    NO_OBJECT = "no_object", _("its answer held no JSON object")
    INVALID = "invalid", _("no part of its answer passed the checks")
    NO_ANSWER = "no_answer", _("it gave no answer when it was asked again")


class DraftFailure(models.Model):
    """How often one model has failed on one wording, and why it last did."""

    MOST_ATTEMPTS = 3

    revision = models.ForeignKey(Revision, models.CASCADE, db_index=False, related_name="+")
    model = models.TextField()
    attempts = models.PositiveSmallIntegerField(default=0)
    fault = models.CharField(max_length=16, choices=Fault)
    failed_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("revision", "model", name="one_failure_a_model")]

    def __str__(self) -> str:
        return f"{self.model} on {self.revision}"

    @property
    def is_final(self) -> bool:
        return self.attempts >= self.MOST_ATTEMPTS
