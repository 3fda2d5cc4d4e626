"""Which reviews need a person's vote, and which of them come first."""

from collections.abc import Callable, Iterable

from django.db import models
from django.db.models import Case, Exists, OuterRef, Q, QuerySet, When
from django.utils.translation import gettext_lazy as _

from audit.models import Participant
from fragments.lifecycle import access
from fragments.models import Consent, Whisper
from fragments.models.capture import OPEN
from fragments.states import IN_USE, State
from review.models import STANDING, Cause, Review, Vote

# The app above keeps agents' reports. It adds a filter for the reviews that one of harm is in.
HARM: list[Callable[[], Exists]] = []


class Urgency(models.IntegerChoices):
    HARM = 0, _("Harm reported")
    CONTESTED = 1, _("Contested")
    RENEWAL = 2, _("Due for renewal")
    ROUTINE = 3, _("Waiting")


def is_with_its_worker() -> Q:
    asked = Whisper.objects.filter(fragment=OuterRef("fragment"), state__in=OPEN)
    return Q(Exists(asked)) | Q(fragment__state=State.RE_ELICITING)


def is_contributed_by(person: Participant) -> Q:
    """Either trace is enough, as it is for refusing a vote."""
    consent = Consent.objects.filter(fragment=OuterRef("fragment"), pseudonym__participant=person)
    return Q(Exists(consent)) | Q(fragment__in=access.contributed_by(person))


def needs_the_vote_of(person: Participant, reviewer_in: Iterable[str]) -> Q:
    approved = Vote.objects.filter(STANDING, review=OuterRef("pk"), reviewer=person)
    return Q(
        ~Exists(approved),
        ~is_contributed_by(person),
        ~is_with_its_worker(),
        workspace__in=reviewer_in,
        closed_at=None,
    )


def most_pressing_first(reviews: QuerySet[Review]) -> QuerySet[Review]:
    """Harm, contests, renewals by their date, and then the oldest.

    A review keeps the cause that opened it, so what joined it later is read from the fragment.
    """
    is_due = Q(cause=Cause.RENEWAL) | Q(fragment__renewal_due=True, fragment__state__in=IN_USE)
    urgency = Case(
        When(closed_at__isnull=False, then=Urgency.ROUTINE.value),
        *(When(reported(), then=Urgency.HARM.value) for reported in HARM),
        When(fragment__contested=True, then=Urgency.CONTESTED.value),
        When(is_due | Q(fragment__state=State.EXPIRED), then=Urgency.RENEWAL.value),
        default=Urgency.ROUTINE.value,
    )
    due = Case(When(urgency=Urgency.RENEWAL, then="fragment__usable_until"))
    ranked = reviews.annotate(urgency=urgency).annotate(due=due)
    return ranked.order_by("urgency", "due", "opened_at", "pk")
