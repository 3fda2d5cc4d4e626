"""Badge numbers and PINs. Only the worker sets theirs, so no admin ever knows a PIN."""

import re
import unicodedata
from typing import Any

from django.contrib.auth.hashers import check_password, make_password
from django.db import IntegrityError, transaction
from django.db.models import F, Q, QuerySet

from audit.chain.recording import Recording, recording
from audit.doors.arguments import Id
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import verb
from audit.models import Participant
from audit.people.actors import Actor
from audit.people.details import password_replaced
from audit.people.invitations import PIN_HOLDERS
from audit.people.members import roles_lost
from audit.people.permissions import roles_of
from audit.people.roles import Role
from audit.people.second_factors import factors_of
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound
from metis_site import events
from metis_site.entry import guesses
from metis_site.entry.models import BADGE_LIMIT, Badge, Tablet
from metis_site.notifications import subscriptions
from metis_site.notifications.models import WORKER_PAGES, Delivery
from review.erasure import HOLDINGS, person_erased

# Waiting out each lock-out would otherwise find a PIN in the end.
MOST_PIN_FAILURES = 15
_RUNS = ("01234567890123456789", "98765432109876543210")


@verb
def set_badge(actor: Actor, /, *, number: Id, pin: Id) -> Badge:
    """Set one's own badge number and PIN, which also lifts a lock-out."""
    actor.require(Role.WORKER)
    number = _folded(number)
    if not re.fullmatch(rf"[0-9A-Z]{{1,{BADGE_LIMIT}}}", number):
        raise InvalidInput(_("Type the letters and digits on your badge, and nothing else."))
    if not re.fullmatch(r"[0-9]{6,12}", pin):
        raise InvalidInput(_("A PIN has 6 to 12 digits, and nothing else."))
    repeats = re.fullmatch(r"(.{1,3})\1+", pin)
    if repeats or any(pin in run for run in _RUNS) or _folded(pin) in number:
        raise InvalidInput(
            _("That PIN is easy to guess. Avoid runs, repeats and your badge number.")
        )
    values = {"number": number, "pin_hash": make_password(pin), "failures": 0}
    try:
        with transaction.atomic():
            badge, _is_new = Badge.objects.update_or_create(
                workspace=actor.workspace, participant=actor.participant, defaults=values
            )
    except IntegrityError:
        raise Conflict(
            _("Someone else has that badge number. If it is yours, ask an admin to free it.")
        ) from None
    guesses.PINS_FOR_A_BADGE.clear(f"{actor.workspace.pk} {number}")
    return badge


@verb
def free_badge(actor: Actor, /, *, number: Id) -> bool:
    """For a number that was mistyped or has passed to someone else. Its PIN is erased too."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        if not Badge.objects.filter(workspace=actor.workspace, number=_folded(number)).delete()[0]:
            raise NotFound("is not in use by anyone here.", field="number")
        record.event(events.MEMBER_BADGE_FREED)
    return True


def holder(tablet: Tablet, number: str, pin: str) -> Participant:
    """Whose badge and PIN these are. An unknown badge gets the same answers as a wrong PIN."""
    number = _folded(number)
    target = f"{tablet.workspace_id} {number}"
    guesses.PINS_FOR_A_BADGE.charge(target)
    guesses.PINS_ON_A_TABLET.charge(str(tablet.pk))
    found = Badge.objects.filter(workspace=tablet.workspace_id, number=number)
    badge = found.filter(failures__lt=MOST_PIN_FAILURES).first()
    # With no usable hash, Django still spends the time of one check.
    is_right = check_password(pin, badge.pin_hash if badge else make_password(None))
    if not (badge and is_right and Role.WORKER in roles_of(badge.participant, badge.workspace_id)):
        found.update(failures=F("failures") + 1)
        raise NotAllowed(_("That badge number and PIN do not match."))
    found.update(failures=0)
    guesses.PINS_FOR_A_BADGE.clear(target)
    guesses.PINS_ON_A_TABLET.refund(str(tablet.pk))
    return badge.participant


def check_pin(person: Participant, workspace_id: str, pin: str) -> None:
    """For a new password. Wrong guesses count as they do on a tablet."""
    theirs = _working(workspace_id).filter(participant=person)
    for badge in theirs:
        guesses.PINS_FOR_A_BADGE.charge(target := f"{workspace_id} {badge.number}")
        if check_password(pin, badge.pin_hash):
            return guesses.PINS_FOR_A_BADGE.clear(target)
    theirs.update(failures=F("failures") + 1)
    raise NotAllowed(_("That is not your PIN."))


def _working(workspace_id: str) -> QuerySet[Badge]:
    return Badge.objects.filter(workspace=workspace_id, failures__lt=MOST_PIN_FAILURES)


def forget(person: Participant, record: Recording | None = None, **_: Any) -> None:
    """In the workspace of `record`, or else in all."""
    theirs = Badge.objects.filter(participant=person)
    (theirs.filter(workspace=record.workspace_id) if record else theirs).delete()


def forget_with_role(record: Recording, participant: Participant, roles: Any, **_: Any) -> None:
    if Role.WORKER in roles:
        forget(participant, record)


def _folded(typed: str) -> str:
    """A badge may print 00-4711 where its reader types 4711."""
    plain = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", typed))).upper()
    return plain.lstrip("0") or plain[:1]


# Badges, PINs and recipients are personal data: when they are erased, and their download.


def connect() -> None:
    roles_lost.connect(forget_with_role)
    roles_lost.connect(subscriptions.forget_on_leaving)
    person_erased.connect(subscriptions.forget_on_erasure)
    HOLDINGS.append(_where_held)
    PIN_HOLDERS.append(lambda here: _working(here).values_list("participant", flat=True))
    # Whoever had the old password may have chosen these.
    password_replaced.connect(forget)
    password_replaced.connect(subscriptions.forget)


def held_about(person: Participant) -> dict[str, Any]:
    """A PIN is kept only as a hash, which is left out, since a PIN can be found from it."""
    invitations = person.invitation_set.order_by("pk")
    times = ("created_at", "expires_at", "used_at", "cancelled_at")
    subjects = person.tokensubject_set.order_by("pk")
    return {
        "invitations": list(invitations.values("workspace", "by_operator", *times)),
        "badges": list(person.badge_set.order_by("pk").values("workspace", "number", "failures")),
        "second_factors": list(factors_of(person).values("type", "created_at")),
        "notices": list(person.subscription_set.order_by("pk").values("service", "recipient")),
        "token_subjects": list(subjects.values("workspace", "issuer", "subject", "ended_at")),
    }


def _where_held(person: Participant) -> Q:
    """A worker who has shared nothing may still have a recipient or a notice."""
    if subscriptions.would_be_erased(person):  # it belongs to no one workspace
        return Q(pk__isnull=False)
    notices = Delivery.objects.filter(recipient=person, path__startswith=WORKER_PAGES)
    return Q(pk__in=notices.values("workspace"))
