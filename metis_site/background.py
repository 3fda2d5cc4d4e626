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

from audit.locks import Held, locked

logger = logging.getLogger(__name__)

LINGER_SECONDS = 2

_state = threading.Lock()
_wanted = threading.Event()
_courier: threading.Thread | None = None


def wake() -> None:
    """Have the outbox emptied soon. Returns at once."""
    global _courier
    with _state:
        _wanted.set()
        if _courier is None or not _courier.is_alive():  # a forked child inherits a dead one
            _courier = threading.Thread(target=_carry, name="metis-courier", daemon=True)
            _courier.start()


def sweep_on_a_timer() -> None:
    """For a server with no Celery beat."""
    from metis_site.sweeping import sweep

    def forever() -> None:
        while True:
            _guarded(sweep)
            start_drafting()
            time.sleep(settings.METIS_SWEEP_SECONDS)

    threading.Thread(target=forever, name="metis-sweeper", daemon=True).start()


def start_drafting() -> threading.Thread | None:
    """On a thread of its own, even in a Celery worker: a slow model must hold up no escalation."""
    from fragments import drafting

    def draft_unless_another_is() -> None:
        with suppress(Held), locked(settings.METIS_HOME / "drafting.lock", patience=0):
            drafting.draft_waiting()

    if not drafting.is_set_up():
        return None
    thread = threading.Thread(
        target=_guarded, args=[draft_unless_another_is], name="metis-drafter", daemon=True
    )
    thread.start()
    return thread


def _carry() -> None:
    global _courier
    while True:
        with _state:
            if not _wanted.is_set():
                _courier = None
                return
            _wanted.clear()
        _guarded(_hand_on)


def _hand_on() -> None:
    if settings.CELERY_BROKER_URL:
        from metis_site.celery import app

        app.send_task("metis.deliver", retry=False)
    else:
        from metis_site.notifications.delivering import deliver_due

        deliver_due()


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
    if courier := _courier:
        with suppress(OSError, ValueError):
            sys.stdout.flush()
        courier.join(LINGER_SECONDS)
