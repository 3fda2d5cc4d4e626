"""The answers of a model that held nothing usable. None of an answer's text is kept."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from fragments.models.fragment import Revision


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
