"""Interviews and their drafts. They hold words not yet agreed to, so they keep no history."""

from typing import Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, GovernedQuerySet, Numbered
from audit.doors.arguments import NOTE_LIMIT
from audit.models import Participant
from fragments.models.fragment import Fragment
from fragments.taxonomy import Category


class InterviewQuerySet(GovernedQuerySet["Interview"]):
    def open(self) -> Self:
        """Read from the clock, whether or not a sweep has run."""
        in_date = self.filter(closed_at=None, lapses_at__gt=timezone.now())
        # The workspace's own time is later if the server's clock has been set back.
        return in_date.filter(lapses_at__gt=models.F("workspace__chain__time"))


class Interview(Governed, Numbered):
    """A guided interview, or a transcript. Its words and its people go when it closes."""

    prefix = "IV"
    WORDS = ("topic", "context", "answers", "turns", "marked", "suggested", "suggested_by")
    PEOPLE = ("worker", "interviewer")
    recorded_fields = {
        1: "workspace number worker interviewer is_transcript topic context answers turns marked "
        "model_reads_from suggested suggested_by started_at finished_at lapses_at closed_at"
    }

    # A URI in lower case. A reviewer may not learn who is a worker, so it need not be anyone's.
    worker = models.TextField(blank=True)
    interviewer = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    is_transcript = models.BooleanField(default=False)
    topic = models.CharField(_("topic"), max_length=NOTE_LIMIT, blank=True)
    context = models.JSONField(default=dict)
    answers = models.JSONField(default=dict, help_text="By question. A skipped one is empty.")
    turns = models.JSONField(default=list, help_text="What the worker was asked, and said.")
    marked = models.JSONField(default=list, help_text="The turn of each passage that was sent.")
    model_reads_from = models.PositiveIntegerField(null=True, help_text="Null if it reads no more.")
    suggested = models.JSONField(default=dict, help_text="The model's category, by turn.")
    suggested_by = models.TextField(blank=True)
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)
    lapses_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)

    objects = InterviewQuerySet.as_manager()  # type: ignore[misc]

    class Meta(Numbered.Meta):
        verbose_name = _("interview")
        default_permissions = ()
        indexes = [
            models.Index(fields=["workspace", "closed_at", "lapses_at"], name="open_interviews"),
            models.Index(fields=["worker"], name="interviews_by_worker"),
        ]


class InterviewDraft(Governed, Numbered):
    """Words from an interview that wait for their worker to confirm or correct them."""

    prefix = "DR"
    WORDS = ("account", "work_as_imagined", "context", "category")
    recorded_fields = {1: "workspace number interview account work_as_imagined context category"}
    recorded_fields[2] = f"{recorded_fields[1]} is_closed"

    interview = models.ForeignKey(Interview, models.PROTECT, related_name="drafts")
    account = models.TextField(blank=True)
    work_as_imagined = models.TextField(blank=True)
    context = models.JSONField(default=dict)
    category = models.CharField(max_length=32, choices=Category, blank=True)
    is_closed = models.BooleanField(default=False, help_text="Even if a hold keeps its words.")

    class Meta(Numbered.Meta):
        default_permissions = ()

    def erase(self, *fields: str, may_wait: bool = True) -> bool:
        self.is_closed = True
        return super().erase(*fields, may_wait=may_wait)


class SharedDraft(models.Model):
    """Says which fragment a draft became, until its interview closes. It holds no words.

    It is not governed: its entry would tie the fragment to an interview, and others may know whose.
    """

    draft = models.OneToOneField(
        InterviewDraft, models.PROTECT, primary_key=True, related_name="shared"
    )
    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="+")

    def __str__(self) -> str:
        return str(self.draft)
