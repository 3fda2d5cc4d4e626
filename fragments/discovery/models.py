"""Patterns from logs, the questions put to the crew, and who has chosen to get which."""

from datetime import datetime
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, Numbered
from audit.doors.arguments import ID_LIMIT, NAME_LIMIT
from audit.models import Participant, Workspace
from fragments.models.fragment import Fragment


class Pattern(Governed, Numbered):
    """Conditions under which a log shows some action, with counts. The log itself is not kept."""

    prefix = "PAT"
    WORDS = ("action", "conditions", "place", "procedure", "chart")
    recorded_fields = {
        1: "workspace number action conditions place procedure rows taken log_rows log_taken "
        "held_out_rows held_out_taken by_time chart found_at",
        2: "workspace number action conditions place procedure rows taken log_rows log_taken "
        "held_out_rows held_out_taken by_time before chart found_at",
    }

    action = models.CharField(max_length=NAME_LIMIT, blank=True)
    conditions = models.JSONField(default=dict)
    place = models.JSONField(default=dict, help_text="Where every row of the log is from.")
    procedure = models.CharField(max_length=NAME_LIMIT, blank=True, help_text="Its source.")
    rows = models.PositiveIntegerField(help_text="Those that meet the conditions.")
    taken = models.PositiveIntegerField(help_text="Those of them that have the action.")
    log_rows = models.PositiveIntegerField()
    log_taken = models.PositiveIntegerField()
    held_out_rows = models.PositiveIntegerField()
    held_out_taken = models.PositiveIntegerField()
    by_time = models.BooleanField()
    # In a time series, the seconds before an action that counted. Its rows are then spells.
    before = models.PositiveIntegerField(default=0)
    chart = models.JSONField(default=list)  # see `logs.Profile`
    found_at = models.DateTimeField(_("found"))

    class Meta(Numbered.Meta):
        verbose_name = _("pattern")
        verbose_name_plural = _("patterns in logs")

    @property
    def is_erased(self) -> bool:
        return not self.conditions

    @property
    def context(self) -> dict[str, Any]:
        """Where a question about it applies."""
        return {**self.place, **self.conditions}

    @property
    def rate(self) -> float:
        return self.taken / self.rows

    @property
    def base_rate(self) -> float:
        return self.log_taken / self.log_rows

    @property
    def held_out_rate(self) -> float:
        return self.held_out_taken / self.held_out_rows


class QuestionState(models.TextChoices):
    OPEN = "open", _("Open")
    ANSWERED = "answered", _("Has enough answers")
    LAPSED = "lapsed", _("Lapsed")
    CLOSED = "closed", _("Closed early")


class Question(Governed, Numbered):
    prefix = "QN"
    WORDS = ("text", "conditions", "author")
    recorded_fields = {
        1: "workspace number text conditions pattern topic enough author state asked_at "
        "lapses_at closed_at"
    }

    text = models.TextField(_("question"), blank=True)
    conditions = models.JSONField(default=dict)
    pattern = models.ForeignKey(Pattern, models.PROTECT, null=True, related_name="questions")
    topic = models.CharField(max_length=ID_LIMIT, blank=True, help_text="Its row in Where to ask.")
    enough = models.PositiveSmallIntegerField(help_text="It closes with this many answers.")
    author = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    state = models.CharField(max_length=16, choices=QuestionState, default=QuestionState.OPEN)
    asked_at = models.DateTimeField(_("asked"))
    lapses_at = models.DateTimeField()
    closed_at = models.DateTimeField(null=True)

    class Meta(Numbered.Meta):
        verbose_name = _("question")
        verbose_name_plural = _("questions to the crew")

    def state_at(self, now: datetime) -> QuestionState:
        """Read from the clock, whether or not a sweep has run."""
        is_overdue = self.state == QuestionState.OPEN and self.lapses_at <= now
        return QuestionState.LAPSED if is_overdue else QuestionState(self.state)


class Answer(Governed):
    """Says which question a fragment was offered for. The words and the consent are its own."""

    recorded_fields = {1: "workspace question fragment"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    question = models.ForeignKey(Question, models.PROTECT, db_index=False, related_name="answers")
    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="answers")

    class Meta:
        constraints = [models.UniqueConstraint("question", "fragment", name="one_answer_link")]

    def __str__(self) -> str:
        return f"{self.fragment} answers {self.question}"


class Interest(Governed):
    """The areas, lines and kinds of machine that a worker has chosen to be asked about."""

    FIELDS = ("area", "line", "equipment_family")
    recorded_fields = {1: "workspace participant places"}
    recorded_fields[2] = f"{recorded_fields[1]} weekly_notice"

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    places = models.JSONField(help_text="A list of values for each field.")
    weekly_notice = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "participant", name="one_interest")]

    def __str__(self) -> str:
        return f"Interest {self.pk}"


class Addressee(models.Model):
    """A question was put to a worker. It holds no words, and only that worker is ever shown it.

    It is not governed, since the chain would then say how many were asked, and when. It loses its
    question when that closes, and goes once it no longer counts against the worker's budget.
    """

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False, related_name="+")
    question = models.ForeignKey(Question, models.PROTECT, null=True, related_name="+")
    participant = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    asked_at = models.DateTimeField()
    is_done = models.BooleanField(default=False, help_text="Answered or passed, without saying.")

    class Meta:
        constraints = [models.UniqueConstraint("question", "participant", name="one_addressee")]
        indexes = [models.Index(fields=["workspace", "asked_at"], name="addressees_by_time")]

    def __str__(self) -> str:
        return f"Addressee {self.pk}"
