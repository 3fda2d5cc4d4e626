"""Participants, workspaces and roles, and the keys, invitations and codes that let people in."""

import secrets
from typing import Any, ClassVar

from django.contrib.auth.base_user import AbstractBaseUser, BaseUserManager
from django.contrib.auth.hashers import make_password
from django.contrib.auth.models import Permission, PermissionsMixin
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy as _
from guardian.managers import UserObjectPermissionManager
from guardian.models import UserObjectPermissionBase

from audit.chain import clock
from audit.chain.governed import Governed, GovernedQuerySet, Guarded, Numbered, history
from audit.db import prepared
from audit.doors.arguments import ID_LIMIT, NAME_LIMIT, URI_LIMIT
from audit.people.roles import Role


class ParticipantManager(BaseUserManager["Participant"]):
    def find(self, uri: str) -> "Participant | None":
        return next(iter(_with_uri(uri.lower())), None)

    def ensure(self, uri: str) -> "Participant":
        if found := self.find(uri):
            return found
        defaults = {"uri": uri, "password": make_password(None)}
        return self.get_or_create(folded_uri=uri.lower(), defaults=defaults)[0]

    def get_by_natural_key(self, username: str | None) -> "Participant":
        return self.get(folded_uri=sign_in_name(username or ""))


@prepared.select
def _with_uri(folded_uri: str) -> "models.QuerySet[Participant]":
    return Participant.objects.filter(folded_uri=folded_uri)


@prepared.select
def _shown_details(participant_id: int, workspace_id: str) -> "models.QuerySet[Any, Any]":
    theirs = Membership.objects.filter(participant=participant_id, workspace=workspace_id)
    return theirs.filter(details_withheld=False).values_list("pk")


def sign_in_name(typed: str) -> str:
    """People sign in with or without the `human:` of their URI."""
    return "human:" + typed.strip().lower().removeprefix("human:")


class Participant(AbstractBaseUser, PermissionsMixin):
    """A person, an agent or a service. All that it may do comes from its roles."""

    uri = models.CharField(_("sign-in name"), max_length=URI_LIMIT, unique=True)
    # So that two spellings of one URI cannot be two reviewers.
    folded_uri = models.TextField(unique=True, editable=False)
    display_name = models.CharField(_("name"), max_length=NAME_LIMIT, blank=True)
    email = models.EmailField(_("email"), blank=True)
    is_active = models.BooleanField(default=True)
    language = models.CharField(max_length=16, blank=True, default="", help_text="As they chose.")
    browser_language = models.CharField(
        max_length=16, blank=True, default="", help_text="For notices, until they choose one."
    )
    # An admin's invitation led to the password, so that admin may be the one who chose it.
    admin_may_know_password = models.BooleanField(default=False, editable=False)

    # Set on the instance for one request, where a sign-in proves too little for any other role.
    as_worker_only = False

    objects: ClassVar[ParticipantManager] = ParticipantManager()

    USERNAME_FIELD = "uri"
    EMAIL_FIELD = "email"

    def __str__(self) -> str:
        """Never the name, which not every workspace may read. Use `name_in` to show a person."""
        return self.uri

    def save(self, *args: Any, **kwargs: Any) -> None:
        if self.folded_uri and self.folded_uri != self.uri.lower():
            raise ValueError("A participant's URI is on the chain, and cannot change.")
        self.folded_uri = self.uri.lower()
        super().save(*args, **kwargs)

    def has_perm(self, perm: str, obj: Any = None) -> bool:
        """Django would say yes to any superuser."""
        return obj is not None and perm in self.get_all_permissions(obj)

    def get_all_permissions(self, obj: Any = None) -> set[str]:
        held = super().get_all_permissions(obj)
        if self.as_worker_only:
            return held - {role.permission for role in Role if role is not Role.WORKER}
        return held

    def name_in(self, workspace_id: str) -> str:
        """What this workspace may call the person: their name, or else their sign-in name."""
        is_shown = self.display_name and _shown_details(self.pk, workspace_id)
        return self.display_name if is_shown else self.uri

    def get_short_name(self) -> str:
        """For the person's own eyes."""
        return self.display_name or self.uri.removeprefix("human:")

    @property
    def is_human(self) -> bool:
        return self.uri.startswith("human:")


class Workspace(Governed):
    recorded_fields = {1: "id name"}
    chain_path = "pk"

    id = models.CharField(primary_key=True, max_length=ID_LIMIT)
    name = models.CharField(_("name"), max_length=NAME_LIMIT)

    class Meta:
        verbose_name = _("workspace")
        ordering = ["name", "id"]
        default_permissions = ()
        permissions = [(role.value, f"Holds the {role.value} role") for role in Role]

    def __str__(self) -> str:
        return self.name

    @property
    def chain_id(self) -> str:
        return self.pk


def _setting(
    label: Any, default: int, least: int, most: int, help_text: Any = ""
) -> "models.PositiveIntegerField[int, int]":
    bounds = [MinValueValidator(least), MaxValueValidator(most)]
    return models.PositiveIntegerField(
        label, default=default, validators=bounds, help_text=help_text
    )


class NearMisses(models.TextChoices):
    ASK = "ask", _("Ask: the work goes on, and quality leads are asked in a daily digest")
    HOLD = "hold", _("Hold: the agent waits until a quality lead has decided")


class Policy(Governed):
    recorded_fields = {
        1: "workspace quorum signed_votes_only whisper_budget whisper_window_hours "
        "whisper_lapse_hours advisory_review_days controlled_review_days "
        "high_risk_review_percent renewal_notice_days decision_hours chase_minutes "
        "critical_chase_minutes no_effect_run proposal_budget"
    }
    recorded_fields[2] = f"{recorded_fields[1]} near_miss_ignores signed_decisions_only"
    recorded_fields[3] = f"{recorded_fields[2]} procedures_need_quorum"
    recorded_fields[4] = f"{recorded_fields[3]} near_misses"
    recorded_fields[5] = f"{recorded_fields[4]} accepts_offers"
    MOST_DECISION_HOURS = 168

    workspace = models.OneToOneField(Workspace, models.PROTECT, related_name="+", editable=False)
    quorum = _setting(_("quorum"), 2, 1, 20, _("Approvals that a promotion needs."))
    signed_votes_only = models.BooleanField(
        _("signed votes only"),
        default=False,
        help_text=_("Refuse approvals from the command line and the API, which ask no password."),
    )
    whisper_budget = _setting(
        _("whisper budget"), 5, 1, 100, _("The most whispers that a worker gets in one window.")
    )
    whisper_window_hours = _setting(_("whisper window, in hours"), 8, 1, 168)
    whisper_lapse_hours = _setting(_("hours until a whisper lapses"), 72, 1, 720)
    advisory_review_days = _setting(_("days until Advisory guidance is reviewed"), 180, 1, 1825)
    controlled_review_days = _setting(_("days until Controlled guidance is reviewed"), 365, 1, 1825)
    high_risk_review_percent = _setting(
        _("share of those days at high risk, in percent"),
        50,
        1,
        100,
        _("For a fragment conditioned on high or critical risk."),
    )
    renewal_notice_days = _setting(_("days before the review date that renewal opens"), 14, 0, 365)
    decision_hours = _setting(
        _("hours that an escalation's decision holds"), 8, 1, MOST_DECISION_HOURS
    )
    chase_minutes = _setting(
        _("minutes until an escalation is chased"),
        60,
        1,
        10_080,
        _("After as long again, it goes to the admins too."),
    )
    critical_chase_minutes = _setting(_("minutes until a critical one is chased"), 15, 1, 10_080)
    no_effect_run = _setting(_("reports of no effect, in a row, that open a review"), 5, 1, 1_000)
    proposal_budget = _setting(_("fragments that an agent may propose in 24 hours"), 5, 0, 1_000)
    near_misses = models.CharField(
        _("when guidance nearly fits"), max_length=8, choices=NearMisses, default="ask"
    )
    near_miss_ignores = models.JSONField(
        _("fields that make no close match"),
        default=list,
        blank=True,
        help_text=_(
            "Fields, such as trigger context, where a clearly different value means another "
            "matter. Put commas between them."
        ),
    )
    signed_decisions_only = models.BooleanField(
        _("signed decisions only"),
        default=False,
        help_text=_(
            "A quality lead signs each decision, and the lifting of a stop, in the console. "
            "Saying stop never needs a signature."
        ),
    )
    procedures_need_quorum = models.BooleanField(
        _("procedures need the quorum"),
        default=False,
        help_text=_(
            "Adding, changing or removing a procedure waits for a quorum of reviewers. "
            "So does turning this off again."
        ),
    )
    accepts_offers = models.BooleanField(
        _("take offers from other workspaces"),
        default=True,
        help_text=_("A copy still needs the quorum here. Copies that have come stay."),
    )

    history = history()

    class Meta:
        verbose_name = _("policy")
        verbose_name_plural = _("policies")

    def __str__(self) -> str:
        return str(self.workspace)

    @classmethod
    def of(cls, workspace_id: str) -> "Policy":
        """Read afresh each time, so a long-lived process never acts on an old policy."""
        return cls.objects.get(workspace_id=workspace_id)


class Membership(Governed):
    recorded_fields = {1: "workspace participant left_at reason"}
    recorded_fields[2] = f"{recorded_fields[1]} last_ended_key details_withheld"

    workspace = models.ForeignKey(Workspace, models.PROTECT, verbose_name=_("workspace"))
    participant = models.ForeignKey(Participant, models.PROTECT)
    left_at = models.DateTimeField(null=True, blank=True)
    reason = models.TextField(_("reason for the last change"), blank=True)
    # The member's keys up to this primary key ended here when they were removed. A key that
    # works in their other workspaces too cannot simply be revoked.
    last_ended_key = models.PositiveBigIntegerField(default=0)
    # Another workspace keeps their name and address, which this one is not shown.
    details_withheld = models.BooleanField(default=False)

    history = history()

    class Meta:
        verbose_name = _("member")
        constraints = [models.UniqueConstraint("workspace", "participant", name="one_membership")]

    def __str__(self) -> str:
        person = self.participant
        return (
            person.uri.removeprefix("human:") if self.details_withheld else person.get_short_name()
        )


GrantManager: Any = UserObjectPermissionManager.from_queryset(GovernedQuerySet)


class GrantsInForce(GrantManager):
    def get_queryset(self) -> Any:
        return super().get_queryset().filter(out_of_band=False, user__is_active=True)


class Grant(Guarded, UserObjectPermissionBase):
    """A guardian object permission that is on the chain."""

    recorded_fields = {1: "content_object user holder codename out_of_band"}
    read_with = ("user", "permission", "content_object")

    user = models.ForeignKey(Participant, models.PROTECT)
    permission = models.ForeignKey(Permission, models.PROTECT)

    stored: ClassVar[Any] = GrantManager()
    objects: ClassVar[Any] = GrantsInForce()  # the manager that guardian reads

    class Meta(UserObjectPermissionBase.Meta):
        abstract = True

    @property
    def holder(self) -> str:
        return self.user.uri

    @property
    def codename(self) -> str:
        """Digested in place of the permission's id, which differs between databases."""
        return self.permission.codename


class RoleGrant(Grant):
    chain_path = "content_object"

    content_object = models.ForeignKey(Workspace, models.PROTECT, related_name="grants")

    @property
    def chain_id(self) -> str:
        return self.content_object_id


class Pseudonym(models.Model):
    """The name that one contribution has on the chain. Only this row ties it to a person.

    It is not governed: erasing a person would then list all their pseudonyms in one entry.
    """

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    uri = models.CharField(max_length=64, unique=True)
    participant = models.ForeignKey(Participant, models.PROTECT, null=True)

    def __str__(self) -> str:
        return self.uri

    def save(self, *args: Any, **kwargs: Any) -> None:
        # As the field's default, this would be a function that a migration has to import.
        self.uri = self.uri or f"human:pseudonym-{secrets.token_hex(12)}"
        super().save(*args, **kwargs)


# API keys. Only a hash of each is kept.


class ApiKey(Guarded):
    recorded_fields = {
        1: "workspace participant key_id secret_hash label everywhere created_at expires_at "
        "revoked_at out_of_band"
    }

    workspace = models.ForeignKey(Workspace, models.PROTECT, verbose_name=_("workspace"))
    participant = models.ForeignKey(Participant, models.PROTECT, verbose_name=_("holder"))
    key_id = models.CharField(_("id"), max_length=16, unique=True)
    secret_hash = models.CharField(max_length=64)
    label = models.CharField(_("label"), max_length=NAME_LIMIT, blank=True)
    # Otherwise an admin of one workspace could mint a way into the holder's others.
    everywhere = models.BooleanField(_("works in all the holder's workspaces"))
    created_at = models.DateTimeField(_("created"))
    expires_at = models.DateTimeField(_("expires"), null=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True)

    class Meta:
        verbose_name = _("API key")

    def __str__(self) -> str:
        return self.key_id

    @property
    def validity(self) -> str:
        """Whether the key identifies its holder at all."""
        if self.revoked_at or self.out_of_band:
            return "revoked"
        has_expired = self.expires_at and self.expires_at <= clock.now(self.workspace_id)
        return "expired" if has_expired else "active"

    @property
    def state(self) -> str:
        """The key's state in this workspace. An ended key may still work in the holder's others."""
        if self.validity != "active":
            return self.validity
        for membership in self.participant.membership_set.all():  # lists prefetch these
            is_ended = membership.left_at or membership.last_ended_key >= self.pk
            if is_ended and membership.workspace_id == self.workspace_id:
                return "ended"
        return "active"


class KeyUse(models.Model):
    """When a key was last used, to the minute. Kept apart, as it is no change to the key."""

    key = models.OneToOneField(ApiKey, models.CASCADE, primary_key=True, related_name="use")
    at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Key {self.key_id} at {self.at}"


# Invitations. Only hashes of the link and the code are kept.


class Invitation(Guarded, Numbered):
    prefix = "INV"
    recorded_fields = {
        1: "workspace number participant by_operator link_hash code_hash password_mark "
        "created_at expires_at used_at cancelled_at out_of_band"
    }

    participant = models.ForeignKey(Participant, models.PROTECT)
    by_operator = models.BooleanField()
    link_hash = models.CharField(max_length=64, unique=True)
    code_hash = models.CharField(max_length=64, unique=True)
    # A digest of the password that it may replace. Setting one in any other way ends it.
    password_mark = models.CharField(max_length=64)
    created_at = models.DateTimeField()
    expires_at = models.DateTimeField()
    used_at = models.DateTimeField(null=True)
    cancelled_at = models.DateTimeField(null=True)


# Which member an access token stands for.

SUBJECT_LIMIT = 255  # as in OpenID Connect


class TokenSubject(Guarded):
    """Tokens from this issuer with this subject act as this member, in this workspace alone."""

    recorded_fields = {1: "workspace participant issuer subject created_at ended_at out_of_band"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, verbose_name=_("workspace"))
    participant = models.ForeignKey(Participant, models.PROTECT, verbose_name=_("member"))
    issuer = models.TextField(_("issuer"))
    subject = models.CharField(_("subject"), max_length=SUBJECT_LIMIT, db_index=True)
    created_at = models.DateTimeField(_("mapped"))
    ended_at = models.DateTimeField(_("ended"), null=True)

    class Meta:
        verbose_name = _("token subject")

    def __str__(self) -> str:
        return self.subject


# One-time codes that allow enrolment. The factors themselves are allauth's rows.


class EnrolmentCode(models.Model):
    """Not governed, since it belongs to no one workspace. Only the site's key can make its hash."""

    participant = models.OneToOneField(Participant, models.PROTECT, primary_key=True)
    code_hash = models.CharField(max_length=64)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"An enrolment code, until {self.expires_at:%Y-%m-%d %H:%M}"
