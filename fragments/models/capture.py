"""Observations and whispers. They hold words not yet agreed to, so they keep no history."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, Numbered
from audit.doors.arguments import NAME_LIMIT
from audit.models import Participant, Pseudonym, Workspace
from fragments.models.fragment import Fragment, Revision
from fragments.taxonomy import KINDS, Category, infer_category


class CategorySource(models.TextChoices):
    GIVEN = "given", _("given with the observation")
    CUE_WORDS = "cue_words", _("inferred from cue words")
    GUESS = "guess", _("only a guess: no cue word settled it")


def categorised(account: str, given: Category | None = None) -> dict[str, str]:
    """An observation's category, and where it came from."""
    inferred, guessed = infer_category(account)
    source = CategorySource.GUESS if guessed else CategorySource.CUE_WORDS
    return {
        "category": given or inferred,
        "category_source": CategorySource.GIVEN if given else source,
    }


class Observation(Governed):
    """What a worker was seen to do. Its words go when its whisper closes, however it closes."""

    WORDS = ("title", "work_as_imagined", "context")
    recorded_fields = {
        1: "workspace id_digest observer channel title work_as_imagined context category "
        "category_source supersedes observed_at"
    }

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    # A caller's id can itself name someone, and has to stay used up after the words are erased.
    id_digest = models.CharField(max_length=64)
    observer = models.CharField(max_length=320, help_text="As the chain names them.")
    channel = models.CharField(max_length=16)
    title = models.CharField(max_length=NAME_LIMIT, blank=True)
    work_as_imagined = models.TextField(blank=True)
    context = models.JSONField(default=dict)
    category = models.CharField(max_length=32, choices=Category)
    category_source = models.CharField(max_length=16, choices=CategorySource)
    supersedes = models.ForeignKey(Fragment, models.PROTECT, null=True, related_name="+")
    observed_at = models.DateTimeField()

    class Meta:
        verbose_name = _("observation")
        verbose_name_plural = _("record an observation")  # its entry in the console's menu
        constraints = [
            models.UniqueConstraint("workspace", "id_digest", name="one_observation_an_id")
        ]

    def __str__(self) -> str:
        return f"Observation {self.pk}"


class Purpose(models.TextChoices):
    CAPTURE = "capture"
    RE_ELICITATION = "re_elicitation"
    REWORDING = "rewording"


class WhisperState(models.TextChoices):
    QUEUED = "queued"  # waits for room in the worker's budget
    WAITING = "waiting"
    ANSWERED = "answered"
    LAPSED = "lapsed"
    CANCELLED = "cancelled"


OPEN = (WhisperState.QUEUED, WhisperState.WAITING)


class Response(models.TextChoices):
    CONFIRM = "confirm"
    CORRECT = "correct"
    DISMISS = "dismiss"
    DEFER = "defer"


class Whisper(Governed, Numbered):
    prefix = "WH"
    held_with = "fragment"
    recorded_fields = {
        1: "workspace number purpose observation fragment pseudonym wording state asked_at "
        "created_at lapses_at closed_at response consented relayed_by remark"
    }

    purpose = models.CharField(max_length=16, choices=Purpose)
    observation = models.OneToOneField(Observation, models.PROTECT, null=True)
    fragment = models.ForeignKey(Fragment, models.PROTECT, null=True, related_name="whispers")
    pseudonym = models.ForeignKey(Pseudonym, models.PROTECT, related_name="+")
    wording = models.TextField(blank=True, help_text="The words that the worker is asked about.")
    state = models.CharField(max_length=16, choices=WhisperState)
    created_at = models.DateTimeField()
    asked_at = models.DateTimeField(null=True)
    lapses_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)
    response = models.CharField(max_length=16, choices=Response, blank=True)
    consented = models.BooleanField(default=False)
    relayed_by = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    remark = models.TextField(blank=True, help_text="What a consenting worker added.")

    class Meta(Numbered.Meta):
        indexes = [
            models.Index(fields=["workspace", "state", "lapses_at"], name="whispers_by_state"),
            models.Index(fields=["workspace", "asked_at"], name="whispers_by_time"),
        ]

    @property
    def worker(self) -> Participant | None:
        return self.pseudonym.participant

    @property
    def category(self) -> Category:
        if self.observation:
            return Category(self.observation.category)
        return Category(self.asked_about.category)

    @property
    def about(self) -> Fragment:
        if self.fragment is None:
            raise Fragment.DoesNotExist(f"{self.ref} is about no fragment yet.")
        return self.fragment

    @property
    def asked_about(self) -> Revision:
        """For a rewording, the reviewers' latest proposal, whose terms may be new as well."""
        if self.purpose != Purpose.REWORDING or not self.wording:
            return self.about.current
        proposed = self.about.revisions.filter(account=self.wording).order_by("number")
        return proposed.last() or self.about.current

    @property
    def question(self) -> str:
        if self.purpose == Purpose.REWORDING:
            return str(_("Reviewers suggest this wording for your know-how. Is it what you mean?"))
        if self.purpose == Purpose.RE_ELICITATION:
            return str(_("Reviewers want to understand this better. Is this still what you mean?"))
        return str(KINDS[self.category].whisper)
