"""The names of things that happen, and this app's own. They are stored, so they never change."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from django.utils.translation import gettext_lazy as _

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

# The names of things that happen. Only a declared action can go on a chain.
#
# Each app declares its actions in its `events.py`, which is imported when Django starts.

ACTIONS: dict[str, "Action"] = {}


@dataclass(frozen=True)
class Action:
    name: str
    words: "StrOrPromise"
    # A person's URI goes on the chain only with an official act. Otherwise a pseudonym does.
    official: bool = False

    def __post_init__(self) -> None:
        if ACTIONS.setdefault(self.name, self) is not self:
            raise ValueError(f"The action {self.name} is declared twice.")


# This app's own actions.

FACTOR_ADDED = Action("member.factor_added", _("A member added a second factor"))
FACTOR_INVITED = Action("member.factor_invited", _("A member was given an enrolment code"))
FACTOR_LOCKED = Action("member.factor_locked", _("Wrong codes locked a second factor for good"))
FACTOR_PAUSED = Action("member.factor_paused", _("Wrong codes locked a second factor for a time"))
FACTOR_REMOVED = Action("member.factor_removed", _("A member removed their second factor"))
FACTOR_RESET = Action("member.factor_reset", _("The operator reset a member's second factor"))
FACTOR_USED_TO_SIGN = Action(
    "member.factor_used_to_sign", _("A second factor was given for a signature"), official=True
)

KEY_CREATED = Action("key.created", _("An API key was created"))
KEY_REVOKED = Action("key.revoked", _("An API key was revoked"))

MEMBER_DETAILS_CHANGED = Action(
    "member.details_changed", _("A member's name or address was changed"), official=True
)
MEMBER_INVITED = Action("member.invited", _("A member was invited"), official=True)
MEMBER_INVITATION_CANCELLED = Action(
    "member.invitation_cancelled", _("An invitation was cancelled"), official=True
)
MEMBER_INVITATION_USED = Action("member.invitation_used", _("An invitation was used"))
MEMBER_ROLES_SET = Action("member.roles_set", _("A member's roles were set"), official=True)

POLICY_CHANGED = Action("policy.changed", _("The policy was changed"), official=True)

RECORD_OUT_OF_BAND = Action("record.out_of_band", _("A row was changed outside Metis's verbs"))
RECORD_ACKNOWLEDGED = Action(
    "record.acknowledged", _("Changes made outside Metis were acknowledged")
)
RECORD_NUMBERS_SKIPPED = Action(
    "record.numbers_skipped", _("The ids that a restore lost were set aside for good")
)

SUBJECT_MAPPED = Action("subject.mapped", _("A token's subject was mapped"), official=True)
SUBJECT_UNMAPPED = Action("subject.unmapped", _("A token's subject was unmapped"), official=True)

WORKSPACE_CREATED = Action("workspace.created", _("The workspace was created"), official=True)
