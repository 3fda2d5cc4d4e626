"""Badges, PINs and recipients are personal data: when they are erased, and their download."""

from typing import Any

from django.db.models import Q

from audit.factors.checking import factors_of
from audit.models import Participant
from audit.people.details import password_replaced
from audit.people.members import roles_lost
from metis_site.entry import badges
from metis_site.notifications import subscriptions
from metis_site.notifications.models import WORKER_PAGES, Delivery
from review.erasure import HOLDINGS, person_erased


def connect() -> None:
    roles_lost.connect(badges.forget_with_role)
    roles_lost.connect(subscriptions.forget_on_leaving)
    person_erased.connect(badges.forget)
    person_erased.connect(subscriptions.forget_on_erasure)
    HOLDINGS.append(_where_held)
    # Whoever had the old password may have chosen these.
    password_replaced.connect(badges.forget)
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
    """A worker who has shared nothing may still have a badge, a recipient or a notice."""
    if subscriptions.would_be_erased(person):  # it belongs to no one workspace
        return Q(pk__isnull=False)
    notices = Delivery.objects.filter(recipient=person, path__startswith=WORKER_PAGES)
    return Q(pk__in=person.badge_set.values("workspace")) | Q(pk__in=notices.values("workspace"))
