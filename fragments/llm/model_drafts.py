"""Has the model, if there is one, draft notes on waiting fragments. A draft changes no standing."""

import logging
import secrets
from datetime import timedelta

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.utils import timezone

from audit.chain.recording import recording
from audit.people.actors import Actor
from fragments import events
from fragments.llm import model_client
from fragments.models import Draft, DraftFailure, Fragment, Revision
from fragments.models.model_failures import Fault
from fragments.states import State

logger = logging.getLogger(__name__)


IN_ONE_RUN = 10
BETWEEN_ATTEMPTS = timedelta(minutes=10)

# Release 0.1.0 stored an answer with nothing usable as a draft like this.
_EMPTY = Q(summary="", category="", conditions={})


def is_set_up() -> bool:
    return bool(settings.METIS_MODEL_URL and settings.METIS_MODEL)


def draft_waiting() -> int:
    """Returns how many were drafted. No transaction is open while the model thinks."""
    drafted = 0
    for _ in range(IN_ONE_RUN if is_set_up() else 0):
        # At random, so that one which the server always chokes on holds up no other.
        if not (some := list(_due().order_by("-pk")[:IN_ONE_RUN])):
            break
        try:
            drafted += _attempt(secrets.choice(some))
        except model_client.ModelUnavailable as error:
            logger.warning("The model drafted nothing, and will be asked again: %s.", error)
            break
    return drafted


def failure_on(revision: Revision) -> DraftFailure | None:
    """Why the site's present model has given no draft of these words."""
    return DraftFailure.objects.filter(revision=revision, model=settings.METIS_MODEL).first()


def _undrafted() -> QuerySet[Fragment]:
    """Only words that their worker has agreed to, and still does, are shown to a model."""
    waiting = Fragment.objects.filter(state=State.CONFIRMED).exclude(
        endogenous=False, consent__revision=None
    )
    words = waiting.annotate(words=Coalesce("consent__revision", "revision"))
    return words.exclude(Exists(Draft.objects.filter(~_EMPTY, revision=OuterRef("words"))))


def _due() -> QuerySet[Fragment]:
    is_spent = Q(attempts__gte=DraftFailure.MOST_ATTEMPTS)
    is_recent = Q(failed_at__gt=timezone.now() - BETWEEN_ATTEMPTS)
    failures = DraftFailure.objects.filter(is_spent | is_recent, model=settings.METIS_MODEL)
    return _undrafted().exclude(Exists(failures.filter(revision=OuterRef("words"))))


def _attempt(fragment: Fragment) -> bool:
    revision = fragment.agreed
    failure = failure_on(revision) or DraftFailure(revision=revision, model=settings.METIS_MODEL)
    try:
        suggestion = model_client.suggest(revision, failure.attempts)
    except model_client.NothingUsable as error:
        _note(fragment, failure, error.fault)
        return False
    except model_client.ModelUnavailable:
        if not failure.attempts:
            raise
        # A retry asks for more tokens, which this server may never have the time or the room for.
        _note(fragment, failure, Fault.NO_ANSWER)
        return False
    _keep(fragment, revision, suggestion)
    return True


def _note(fragment: Fragment, failure: DraftFailure, fault: Fault) -> None:
    failure.attempts, failure.fault, failure.failed_at = failure.attempts + 1, fault, timezone.now()
    with recording(Actor.metis(fragment.workspace)):  # for its place in the queue of writers
        failure.save()
    logger.warning(
        "The model drafted nothing for %s in %s, and will %s asked again: %s.",
        *(fragment.ref, fragment.workspace_id, "not be" if failure.is_final else "be", fault.label),
    )


def _keep(fragment: Fragment, revision: Revision, suggestion: model_client.Suggestion) -> None:
    with recording(Actor.metis(fragment.workspace)) as record:
        # It may have been withdrawn, erased or reworded meanwhile, or drafted by another process.
        if any(now.agreed == revision for now in _undrafted().filter(pk=fragment.pk)):
            made = {"model": settings.METIS_MODEL, "drafted_at": record.now, **vars(suggestion)}
            draft = Draft.objects.filter(revision=revision).first() or Draft(
                workspace=fragment.workspace, fragment=fragment, revision=revision
            )
            vars(draft).update(made)
            draft.save()
            DraftFailure.objects.filter(revision=revision).delete()
            record.event(events.FRAGMENT_DRAFTED, fragment.ref, model=settings.METIS_MODEL)
