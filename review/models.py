"""Reviews, votes and contests."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain import integrity
from audit.chain.governed import Governed, Guarded, Numbered
from audit.doors.arguments import URI_LIMIT
from audit.models import Participant, Pseudonym, Workspace
from audit.people.roles import Channel
from fragments.models import Fragment, Revision
from review.change_requests.models import ChangeRequest  # noqa: F401 - Django looks for it here
from review.sharing.models import Share  # noqa: F401


class Outcome(models.TextChoices):
    ADVISORY = "promoted_to_advisory", _("Approved as Advisory guidance")
    CONTROLLED = "promoted_to_controlled", _("Approved as Controlled instruction")
    HELD = "held", _("Held")
    REJECTED = "rejected", _("Rejected")
    RE_ELICIT = "re_elicit", _("Sent back to the worker")


APPROVALS = (Outcome.ADVISORY, Outcome.CONTROLLED)


class Cause(models.TextChoices):
    CONFIRMED = "confirmed", _("Confirmed by the worker")
    CONTEST = "contest", _("Contested")
    RENEWAL = "renewal", _("Due for renewal")
    REVIEWER = "reviewer", _("Opened by a reviewer")
    REFERRAL = "referral", _("Referred from an escalation")
    PROPOSED = "proposed", _("Proposed by an agent")
    OUTCOME = "outcome", _("Reported to harm, or not to help")
    EFFECT = "effect", _("More faults in the work orders")
    CHANGE = "change", _("A procedure or asset changed")
    UNSOUND = "unsound", _("Its conditions need mending")
    SHARED = "shared", _("Shared by another workspace")
    ELSEWHERE = "elsewhere", _("Something changed in a workspace that shares it")


class Review(Guarded, Numbered):
    prefix = "RV"
    recorded_fields = {
        1: "workspace number fragment cause reason opened_at proposal version task_id quorum "
        "quorum_met closed_at outcome out_of_band"
    }

    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="reviews")
    cause = models.CharField(_("cause"), max_length=16, choices=Cause)
    reason = models.TextField(blank=True)
    opened_at = models.DateTimeField(_("opened"))
    proposal = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+")
    # Rises whenever what a reviewer must have seen changes: the proposal, or the contests.
    version = models.PositiveIntegerField(default=1)
    # The CHAP task that is counting approvals, and the policy's quorum when it began.
    task_id = models.CharField(max_length=32, blank=True)
    quorum = models.PositiveSmallIntegerField(default=0)
    quorum_met = models.BooleanField(default=False)
    closed_at = models.DateTimeField(_("closed"), null=True)
    # Blank where it closed undecided, because the fragment was withdrawn, retired or superseded.
    outcome = models.CharField(_("outcome"), max_length=32, choices=Outcome, blank=True)

    class Meta(Numbered.Meta):
        verbose_name = _("review")
        indexes = [models.Index(fields=["workspace", "closed_at", "number"], name="review_queue")]
        constraints = [
            *Numbered.Meta.constraints,
            models.UniqueConstraint(
                "fragment", condition=models.Q(closed_at=None), name="one_open_review_a_fragment"
            ),
        ]

    @property
    def on_the_table(self) -> Revision:
        """What an approval that changes nothing would approve."""
        return self.proposal or self.fragment.current

    @property
    def was_changed_out_of_band(self) -> bool:
        rows = [self, self.on_the_table]
        stored = [type(row).objects.get(pk=row.pk) for row in rows]  # a verb may be changing these
        return any(row.out_of_band for row in rows) or bool(integrity.altered(stored))

    @property
    def version_id(self) -> str:
        return f"{self.ref}.{self.version}"

    @property
    def category_is_a_guess(self) -> bool:
        """Until a reviewer picks another, or a quorum has approved it."""
        seen = self.fragment.observation
        if seen is None or self.fragment.promoted_at:
            return False
        return seen.category_source == "guess" and seen.category == self.on_the_table.category

    def approvals(self) -> models.QuerySet["Vote"]:
        return self.votes.filter(STANDING)


class LinkedChange(Governed):
    """How a procedure or an asset changed, as `descriptions.changed_passages` gives it."""

    recorded_fields = {1: "workspace review label pieces"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    review = models.ForeignKey(Review, models.PROTECT, related_name="linked_changes")
    label = models.TextField()
    pieces = models.JSONField()

    def __str__(self) -> str:
        marks = {"same": "{}", "removed": "[-{}-]", "added": "[+{}+]"}
        return f"{self.label}: " + "".join(marks[kind].format(text) for kind, text in self.pieces)


STANDING = models.Q(outcome__in=APPROVALS, voided_at=None, out_of_band=False)


class VoidReason(models.TextChoices):
    AMENDED = "amended", _("the proposal was amended")
    CONTESTED = "contested", _("a contest was raised")
    OUTCOME = "outcome", _("an agent reported a bad outcome")
    REFERRED = "referred", _("there was more to read")
    OVERLAP = "overlap", _("an overlapping fragment came into use")
    LEFT = "left", _("the reviewer left the Mission Group")
    REPEATED = "repeated", _("the reviewer approved again")
    OUTDATED = "outdated", _("the proposal's dates ran out")
    CLOSED = "closed", _("the review ended without a promotion")
    WORDING = "wording", _("the worker did not agree to the new wording")


class Vote(Guarded):
    recorded_fields = {
        1: "workspace review revision reviewer signed_name outcome summary assessments overlaps "
        "channel signed cast_at voided_at void_reason out_of_band"
    }
    recorded_fields[2] = f"{recorded_fields[1]} note_to_objectors"

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    review = models.ForeignKey(Review, models.PROTECT, related_name="votes")
    revision = models.ForeignKey(Revision, models.PROTECT, related_name="votes")
    reviewer = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    signed_name = models.CharField(max_length=URI_LIMIT)
    outcome = models.CharField(max_length=32, choices=Outcome)
    summary = models.TextField()
    # Objectors never read the summary, which may quote words that are kept from colleagues.
    note_to_objectors = models.TextField(blank=True, default="")
    assessments = models.JSONField(default=dict)
    overlaps = models.JSONField(default=list, help_text="Those in use that the reviewer was shown.")
    channel = models.CharField(max_length=16, choices=Channel)
    signed = models.BooleanField(default=False)
    cast_at = models.DateTimeField()
    voided_at = models.DateTimeField(null=True)
    void_reason = models.CharField(max_length=16, choices=VoidReason, blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                "review",
                "reviewer",
                condition=models.Q(voided_at=None, out_of_band=False),
                name="one_vote_a_reviewer",
            )
        ]

    def __str__(self) -> str:
        return f"{self.signed_name}: {self.get_outcome_display()}"


class ContestAction(models.TextChoices):
    CHALLENGE = "challenge", _("Challenge")
    CORRECT = "correct", _("Correction")
    SUPERSEDE = "supersede", _("Request to supersede")
    RE_ELICIT = "request_re_elicitation", _("Request to ask the worker again")
    WITHDRAW = "withdraw", _("Withdrawal")


class Contest(Governed, Numbered):
    prefix = "CT"
    recorded_fields = {
        1: "workspace number fragment review action pseudonym rationale proposed_correction "
        "relayed_by raised_at"
    }

    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="contests")
    review = models.ForeignKey(Review, models.PROTECT, null=True, related_name="contests")
    action = models.CharField(_("kind"), max_length=32, choices=ContestAction)
    pseudonym = models.ForeignKey(Pseudonym, models.PROTECT, related_name="+")
    rationale = models.TextField(blank=True)
    proposed_correction = models.TextField(blank=True)
    relayed_by = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    raised_at = models.DateTimeField(_("raised"))

    class Meta(Numbered.Meta):
        verbose_name = _("contest")


class LegalHold(Governed, Numbered):
    """Postpones the erasure of one fragment or, with none, of everything in the workspace."""

    prefix = "HOLD"
    recorded_fields = {1: "workspace number fragment reason released_at"}

    fragment = models.ForeignKey(Fragment, models.PROTECT, null=True, related_name="+")
    reason = models.TextField(_("reason"))
    released_at = models.DateTimeField(_("released"), null=True)

    class Meta(Numbered.Meta):
        verbose_name = _("legal hold")

    @classmethod
    def in_force(cls, workspace_id: str) -> models.QuerySet["LegalHold"]:
        return cls.objects.filter(workspace=workspace_id, released_at=None)


class PostponedErasure(models.Model):
    """Fields of one row that would be empty by now, but for a legal hold."""

    hold = models.ForeignKey(LegalHold, models.PROTECT, related_name="postponed")
    model = models.CharField(max_length=100)
    row = models.PositiveBigIntegerField()
    fields = models.JSONField()

    def __str__(self) -> str:
        return f"{self.model} {self.row}"


class ErasureRequest(Guarded, Numbered):
    """Of one fragment, or of all a person's contributions. It forgets the person once done."""

    prefix = "ER"
    recorded_fields = {
        1: "workspace number fragment participant last_pseudonym requested_at done out_of_band"
    }

    fragment = models.ForeignKey(Fragment, models.PROTECT, null=True, related_name="+")
    participant = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    # What the person contributes while the request waits on a hold is not part of it.
    last_pseudonym = models.PositiveBigIntegerField(default=0)
    requested_at = models.DateTimeField(_("asked for"))
    done = models.BooleanField(_("done"), default=False)

    class Meta(Numbered.Meta):
        verbose_name = _("erasure")

    @property
    def subject(self) -> str:
        return self.fragment.ref if self.fragment else ""


class ErasureUnderWay(models.Model):
    """How far an erasure has got, while it is too large to finish in one transaction."""

    request = models.OneToOneField(ErasureRequest, models.CASCADE, primary_key=True)
    handled = models.JSONField(default=list, help_text="The primary keys of fragments.")
    is_begun = models.BooleanField(help_text="What belongs to no fragment is erased already.")

    def __str__(self) -> str:
        return str(self.request)


class SoundnessCheck(models.Model):
    """Spares the sweep from reading each revision's conditions more than once.

    A release that makes `soundness.faults` stricter must delete these rows in a migration.
    """

    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True, related_name="+")
    last_revision = models.PositiveBigIntegerField(default=0, help_text="The last one read.")
    unsound = models.JSONField(default=list, help_text="The primary keys of those at fault.")

    def __str__(self) -> str:
        return f"{self.workspace_id} to revision {self.last_revision}"


class ReferralsDue(models.Model):
    """Fragments whose reviewers are still to be told of a change to a procedure or an asset."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, related_name="+")
    fragments = models.JSONField(help_text="Their primary keys.")
    label = models.TextField()
    pieces = models.JSONField()

    def __str__(self) -> str:
        return self.label
