"""Gets work off the caller's path: to Celery if there is a broker, or else to a thread here.

Even telling the broker happens on the thread, since a dead one blocks. Nothing is lost if the
telling fails: the outbox is in the database, and the next sweep empties it.
"""

import atexit
import logging
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

from django.conf import settings
from django.db import connections

from audit.db.locks import Held, locked

logger = logging.getLogger(__name__)

LINGER_SECONDS = 2


class Courier:
    """A thread that does one job whenever it is woken, and that lives only while it has work."""

    def __init__(self, name: str, job: Callable[[], object]) -> None:
        self.name, self.job = name, job
        self.thread: threading.Thread | None = None
        self._state, self._is_wanted = threading.Lock(), False

    def wake(self) -> None:
        with self._state:
            self._is_wanted = True
            if self.thread is None or not self.thread.is_alive():  # a fork inherits a dead one
                self.thread = threading.Thread(target=self._run, name=self.name, daemon=True)
                self.thread.start()

    def _run(self) -> None:
        while True:
            with self._state:
                if not self._is_wanted:
                    self.thread = None
                    return
                self._is_wanted = False
            _guarded(self.job)


def _send_mail() -> None:
    if settings.CELERY_BROKER_URL:
        from metis_site.celery import app

        app.send_task("metis.deliver", retry=False)
    else:
        from metis_site.notifications import mailing

        mailing.send_due()


def _post_webhooks() -> None:
    from metis_site.notifications import posting

    posting.post_due()


def _push_notices() -> None:
    from metis_site.notifications import pushing

    pushing.push_due()


# Webhooks have a thread of their own, so that one which never answers holds up no mail or sweep.
_mail = Courier("metis-mail", _send_mail)
_webhooks = Courier("metis-webhooks", _post_webhooks)
_services = Courier("metis-services", _push_notices)


def wake() -> None:
    """Have the outbox emptied soon. Returns at once."""
    _mail.wake()
    if not settings.CELERY_BROKER_URL:  # with a broker, the worker that sends the mail does this
        start_posting()


def start_posting() -> None:
    _webhooks.wake()
    if settings.METIS_NOTIFY:
        _services.wake()


def sweep() -> None:
    """Sweep in a process that lives on, and so can leave the slow work to other threads."""
    from metis_site.jobs import periodic

    periodic.sweep(with_webhooks=False)
    start_posting()
    start_drafting()


def sweep_on_a_timer() -> None:
    """For a server with no Celery beat."""

    def forever() -> None:
        while True:
            _guarded(sweep)
            time.sleep(settings.METIS_SWEEP_SECONDS)

    threading.Thread(target=forever, name="metis-sweeper", daemon=True).start()


def start_drafting() -> threading.Thread | None:
    """On a thread of its own, even in a Celery worker: a slow model must hold up no escalation."""
    from fragments.discovery.interviews import suggestions
    from fragments.llm import model_drafts

    def draft_unless_another_is() -> None:
        with suppress(Held), locked(settings.METIS_HOME / "drafting.lock", patience=0):
            model_drafts.draft_waiting()
            suggestions.suggest_waiting()

    if not model_drafts.is_set_up():
        return None
    thread = threading.Thread(
        target=_guarded, args=[draft_unless_another_is], name="metis-drafter", daemon=True
    )
    thread.start()
    return thread


def _guarded(work: Callable[[], object]) -> None:
    try:
        work()
    except Exception as error:
        logger.error("Background work failed, and the next sweep will do it: %r", error)
    finally:
        connections.close_all()


@atexit.register
def _linger() -> None:
    """Give a command's mail a moment to go, once the command has given its answer."""
    deadline = time.monotonic() + LINGER_SECONDS
    for thread in filter(None, (_mail.thread, _webhooks.thread, _services.thread)):
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        thread.join(max(deadline - time.monotonic(), 0))
