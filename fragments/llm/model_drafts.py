"""Has the model, if there is one, draft notes on waiting fragments. A draft changes no standing."""

import logging
import secrets

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Coalesce

from audit.chain.recording import recording
from audit.people.actors import Actor
from fragments import events
from fragments.llm import model_client
from fragments.models import Draft, Fragment
from fragments.states import State

logger = logging.getLogger(__name__)


IN_ONE_RUN = 10


def is_set_up() -> bool:
    return bool(settings.METIS_MODEL_URL and settings.METIS_MODEL)


def draft_waiting() -> int:
    """Returns how many were drafted. No transaction is open while the model thinks."""
    drafted = 0
    while is_set_up() and drafted < IN_ONE_RUN:
        # At random, so that one which the server always chokes on holds up no other.
        if not (some := list(_undrafted().order_by("-pk")[:IN_ONE_RUN])):
            break
        try:
            _draft(secrets.choice(some))
        except model_client.ModelUnavailable as error:
            logger.warning("The model drafted nothing, and will be asked again: %s.", error)
            break
        drafted += 1
    return drafted


def _undrafted() -> QuerySet[Fragment]:
    """Only words that their worker has agreed to, and still does, are shown to a model."""
    waiting = Fragment.objects.filter(state=State.CONFIRMED).exclude(
        endogenous=False, consent__revision=None
    )
    words = waiting.annotate(words=Coalesce("consent__revision", "revision"))
    return words.exclude(Exists(Draft.objects.filter(revision=OuterRef("words"))))


def _draft(fragment: Fragment) -> None:
    revision = fragment.agreed
    suggestion = model_client.suggest(revision)
    with recording(Actor.metis(fragment.workspace)) as record:
        # It may have been withdrawn, erased or reworded meanwhile, or drafted by another process.
        if any(now.agreed == revision for now in _undrafted().filter(pk=fragment.pk)):
            Draft.objects.create(
                workspace=fragment.workspace,
                fragment=fragment,
                revision=revision,
                model=settings.METIS_MODEL,
                drafted_at=record.now,
                **vars(suggestion),
            )
            record.event(events.FRAGMENT_DRAFTED, fragment.ref, model=settings.METIS_MODEL)
