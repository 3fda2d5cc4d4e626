"""A fragment, its immutable revisions and its consent."""

import hashlib
from typing import Any, Self

from django.db import models
from django.utils import timezone
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from audit.chain import integrity
from audit.chain.governed import GovernedQuerySet, Guarded, Numbered, history
from audit.doors.arguments import NAME_LIMIT, Note
from audit.doors.plain_words import as_labels
from audit.doors.verbs import Input
from audit.models import Participant, Pseudonym, Workspace
from audit.people.models import Grant
from fragments import states
from fragments.conditions.sentences import either
from fragments.conditions.vocabulary import as_list
from fragments.states import Layer, State
from fragments.taxonomy import Category


class ConsentWording(models.Model):
    """Not governed: its key is the digest of its text, and each consent has that on the chain."""

    digest = models.CharField(primary_key=True, max_length=64)
    text = models.TextField()

    def __str__(self) -> str:
        return self.digest

    @staticmethod
    def digest_of(text: str) -> str:
        return hashlib.sha256(text.encode()).hexdigest()

    @classmethod
    def text_with(cls, digest: str) -> str | None:
        """None if there is no such wording, or if it has been altered."""
        row = cls.objects.filter(digest=digest).first() if digest else None
        return row.text if row and cls.digest_of(row.text) == digest else None


class Worded(models.Model):
    """A consent's wording. Reviewers never see it, since a language can give a worker away."""

    language = models.CharField(max_length=16, blank=True, default="")
    wording_digest = models.CharField(max_length=64, blank=True, default="")

    class Meta:
        abstract = True

    @property
    def wording(self) -> str | None:
        return ConsentWording.text_with(self.wording_digest)


STATE_LABELS = {
    State.CONFIRMED.value: _("Awaiting review"),
    State.HELD.value: _("Held"),
    State.RE_ELICITING.value: _("Back with the worker"),
    State.REJECTED.value: _("Rejected"),
    State.ADVISORY.value: _("In use: Advisory"),
    State.CONTROLLED.value: _("In use: Controlled"),
    State.EXPIRED.value: _("Expired"),
    State.RETIRED.value: _("Retired"),
    State.SUPERSEDED.value: _("Superseded"),
    State.WITHDRAWN.value: _("Withdrawn"),
}
LAYER_LABELS = {
    Layer.EVIDENCE.value: _("Evidence"),
    Layer.ADVISORY.value: _("Advisory"),
    Layer.CONTROLLED.value: _("Controlled"),
}


class Attribution(models.TextChoices):
    NAMED = "named", _("By name")
    ROLE = "role", _("By job only")
    GROUP = "group", _("As part of the team")
    ANONYMOUS = "anonymous", _("Anonymously")


class UseConstraint(Input, frozen=True):
    """A limit on how guidance is used. `Revision.use_constraints` stores these as JSON."""

    text: Note
    needs_human_check: bool

    def __str__(self) -> str:
        return f"{self.text} {_('(a person checks)')}" if self.needs_human_check else self.text


class FragmentQuerySet(GovernedQuerySet["Fragment"]):
    def in_use(self) -> Self:
        """Fragments that reviewers promoted and have not taken back. See `Fragment.in_use`."""
        return self.filter(state__in=sorted(states.IN_USE))

    def servable(self) -> Self:
        """Fragments in use, except any that is past its date or was changed outside a verb."""
        unaltered = self.in_use().filter(out_of_band=False, revision__out_of_band=False)
        in_date = unaltered.filter(usable_until__gte=timezone.now())
        # The workspace's own time is later if the server's clock has been set back.
        return in_date.filter(usable_until__gte=models.F("workspace__chain__time"))


class Fragment(Guarded, Numbered):
    """Where one piece of know-how stands. What it says is in `revision`."""

    prefix = "TF"
    recorded_fields = {
        1: "workspace number state revision endogenous observation contested confidence "
        "created_at promoted_at review_due_at usable_until renewal_due "
        "erased_at closing_note out_of_band"
    }

    state = models.CharField(_("standing"), max_length=16, choices=STATE_LABELS)
    # Null only for a moment, while the first revision is being made.
    revision = models.ForeignKey("Revision", models.PROTECT, null=True, related_name="+")
    endogenous = models.BooleanField(_("reported by an agent"), default=False)
    observation = models.OneToOneField("Observation", models.PROTECT, null=True, related_name="+")
    contested = models.BooleanField(_("contested"), default=False)
    confidence = models.PositiveSmallIntegerField(_("confidence, in hundredths"), default=0)
    created_at = models.DateTimeField(_("captured"))
    promoted_at = models.DateTimeField(_("last promoted"), null=True)
    review_due_at = models.DateTimeField(_("review date"), null=True)
    # The review date, or `valid_until` where that comes first.
    usable_until = models.DateTimeField(_("usable until"), null=True)
    renewal_due = models.BooleanField(default=False, help_text="Reviewers have had notice.")
    erased_at = models.DateTimeField(null=True)
    closing_note = models.TextField(blank=True)

    objects = FragmentQuerySet.as_manager()  # type: ignore[misc]
    history = history(without=("closing_note",))

    class Meta(Numbered.Meta):
        verbose_name = _("fragment")
        default_permissions = ()
        permissions = [("contributor", "Contributed this fragment, and may withdraw it")]
        indexes = [
            models.Index(fields=["workspace", "state", "usable_until"], name="fragments_by_state"),
            models.Index(fields=["workspace", "id"], name="fragments_newest_first"),
            models.Index("id", condition=models.Q(out_of_band=True), name="fragments_out_of_band"),
            models.Index(
                fields=["workspace", "created_at"],
                condition=models.Q(endogenous=True),
                name="fragments_from_agents",
            ),
        ]
        constraints = [
            *Numbered.Meta.constraints,
            models.CheckConstraint(
                condition=~models.Q(state__in=["advisory", "controlled"])
                | models.Q(review_due_at__isnull=False, revision__isnull=False),
                name="in_use_only_with_a_review_date",
            ),
        ]

    @property
    def current(self) -> "Revision":
        if self.revision is None:
            raise Revision.DoesNotExist(f"{self.ref} has no revision.")
        return self.revision

    @property
    def in_use(self) -> bool:
        return self.state in states.IN_USE

    @property
    def is_final(self) -> bool:
        return self.state in states.FINAL

    @property
    def layer(self) -> Layer:
        return states.layer(State(self.state))

    @property
    def validation_state(self) -> str:
        return states.validation_state(State(self.state))

    @property
    def memory_id(self) -> str:
        """The memory object is the approved revision, so each promotion makes a new one."""
        return f"TM-{self.number:05d}-{self.current.number}"

    @property
    def given_consent(self) -> "Consent | None":
        """None for an endogenous fragment, which has no worker."""
        return getattr(self, "consent", None)

    @property
    def agreed(self) -> "Revision":
        """The revision with the worker's latest words, which may be newer than the one in use."""
        consent = self.given_consent
        return consent.revision if consent and consent.revision else self.current

    @property
    def wordings(self) -> list["Revision"]:
        """The current revision, and then the worker's newer words if they await approval."""
        is_reworded = self.agreed.account != self.current.account
        return [self.current, self.agreed] if is_reworded else [self.current]

    @property
    def parts(self) -> list[Guarded]:
        """The rows on which serving it depends."""
        return [row for row in (self, self.revision, self.given_consent) if row]

    @property
    def was_changed_out_of_band(self) -> bool:
        rows = [*self.parts, self.agreed]
        return any(row.out_of_band for row in rows) or bool(integrity.altered(rows))


PLACES = ("equipment_id", "equipment_family", "line", "area", "site")  # the narrowest first
_START = 70  # characters


def heading(words: str, conditions: dict[str, Any]) -> str:
    """What pages call a fragment: the start of its words, and its machine or else its place."""
    start = " ".join(words.split())
    if len(start) > _START:
        start = start[:_START].rsplit(" ", 1)[0].rstrip(",.;:") + "…"
    for name in PLACES:
        if places := as_list(conditions.get(name, [])):
            where = as_labels(either(places[:2])) + ("…" if places[2:] else "")
            is_clear = name.startswith("equipment") or where.casefold().startswith(name)
            return f"{start} ({where})" if is_clear else f"{start} ({name} {where})"
    return start


class Revision(Guarded):
    """One wording of a fragment with its terms of use. Approvals bind to its digest."""

    held_with = "fragment"
    CONTENT = (
        "title",
        "account",
        "work_as_imagined",
        "category",
        "conditions",
        "use_constraints",
        "layer",
        "change_control",
        "review_date",
        "near_miss_escalates",
        "supersedes",
    )
    recorded_fields = {
        1: "workspace fragment number title account work_as_imagined category conditions "
        "use_constraints layer change_control review_date near_miss_escalates supersedes "
        "created_at out_of_band"
    }

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="revisions")
    number = models.PositiveIntegerField()
    title = models.CharField(_("title"), max_length=NAME_LIMIT)
    account = models.TextField(_("account"))
    work_as_imagined = models.TextField(_("what the procedure expects"), blank=True)
    category = models.CharField(_("category"), max_length=32, choices=Category)
    conditions = models.JSONField(_("conditions"), default=dict)
    use_constraints = models.JSONField(_("use constraints"), default=list)
    layer = models.CharField(_("layer"), max_length=16, choices=LAYER_LABELS, default="evidence")
    change_control = models.JSONField(_("change control"), default=dict)
    review_date = models.DateField(_("chosen review date"), null=True)
    near_miss_escalates = models.BooleanField(_("a near miss goes to a person"), default=True)
    supersedes = models.ForeignKey(
        Fragment, models.PROTECT, null=True, related_name="+", verbose_name=_("supersedes")
    )
    created_at = models.DateTimeField()

    class Meta:
        indexes = [
            models.Index("id", condition=models.Q(out_of_band=True), name="revisions_out_of_band")
        ]
        constraints = [models.UniqueConstraint("fragment", "number", name="one_revision_a_number")]

    def __str__(self) -> str:
        return f"{self.fragment.ref} revision {self.number}"

    @property
    def heading(self) -> str:
        """For people. Agents list `title` without passing the gate, so that holds no words."""
        return heading(self.account, self.conditions) if self.account else gettext("Erased")

    @property
    def is_the_one_served(self) -> bool:
        return self.fragment.in_use and self.fragment.revision_id == self.pk

    @property
    def content(self) -> dict[str, object]:
        return {name: getattr(self, name) for name in self.CONTENT}

    @property
    def constraints(self) -> list[UseConstraint]:
        return [UseConstraint.model_construct(**stored) for stored in self.use_constraints]


class Consent(Guarded, Worded):
    recorded_fields = {
        1: "workspace fragment pseudonym revision attribution granted_at withdrawn_at out_of_band"
    }
    recorded_fields[2] = f"{recorded_fields[1]} language wording_digest"

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.OneToOneField(Fragment, models.PROTECT)
    pseudonym = models.ForeignKey(Pseudonym, models.PROTECT, related_name="+")
    # Holds the words that the worker last agreed to. Null if they declined when asked again.
    revision = models.ForeignKey(Revision, models.PROTECT, null=True, related_name="+")
    attribution = models.CharField(_("attribution"), max_length=16, choices=Attribution)
    granted_at = models.DateTimeField(_("granted"))
    withdrawn_at = models.DateTimeField(_("withdrawn"), null=True)

    def __str__(self) -> str:
        return f"Consent to {self.fragment.ref}"

    @property
    def status(self) -> str:
        if self.withdrawn_at:
            return "withdrawn"
        return "granted" if self.revision_id else "declined"

    @property
    def worker(self) -> Participant | None:
        return self.pseudonym.participant

    @property
    def credit(self) -> str:
        """How the contributor agreed to be shown. No page may say more than this."""
        if self.attribution == Attribution.NAMED and self.worker:
            return self.worker.name_in(self.workspace_id)
        if self.attribution == Attribution.GROUP:
            return str(_("The team"))
        if self.attribution == Attribution.ROLE:
            first = self.fragment.revisions.earliest("number")
            job = first.conditions.get("role")
            return f"{_('A worker')} ({job})" if isinstance(job, str) else str(_("A worker"))
        return str(_("Anonymous"))


class ContributorGrant(Grant):
    chain_path = "content_object__workspace"

    content_object = models.ForeignKey(Fragment, models.PROTECT, related_name="grants")

    @property
    def chain_id(self) -> str:
        return self.content_object.workspace_id


# A contributor's consent to be read by colleagues, which no other consent includes.


class ColleagueConsent(Guarded, Worded):
    """It covers the words of one revision, and no rewording. Taking it back deletes the row."""

    recorded_fields = {1: "workspace fragment revision by_name granted_at out_of_band"}
    recorded_fields[2] = f"{recorded_fields[1]} language wording_digest"

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="colleague_consents")
    revision = models.OneToOneField(Revision, models.PROTECT, related_name="+")
    by_name = models.BooleanField(default=False)
    granted_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Consent for colleagues to read {self.revision}"
