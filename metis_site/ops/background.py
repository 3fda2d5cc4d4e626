"""Background jobs: work that is done off the caller's path, on a thread or by a Celery worker.

The jobs here find what is due in the database. So nothing is lost if one fails or its process
dies: the next sweep starts it again.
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


class Job:
    """Each job has a thread of its own while it has work, so a slow one holds up no other.

    If it names a Celery `task` and there is a broker, the thread only sends that task. Even that
    is kept off the caller's path, since a dead broker blocks.
    """

    def __init__(self, name: str, work: Callable[[], object], *, task: str = "") -> None:
        self.name, self.work, self.task = name, work, task
        self._thread: threading.Thread | None = None
        self._state, self._is_wanted = threading.Lock(), False

    def start(self) -> None:
        """Returns at once. A job that is under way runs once more, for what has come since."""
        with self._state:
            self._is_wanted = True
            if self._thread is None or not self._thread.is_alive():  # a fork inherits a dead one
                self._thread = threading.Thread(target=self._run, name=self.name, daemon=True)
                self._thread.start()

    def wait(self, seconds: float | None = None) -> None:
        if thread := self._thread:
            thread.join(seconds)

    def _run(self) -> None:
        while True:
            with self._state:
                if not self._is_wanted:
                    self._thread = None
                    return
                self._is_wanted = False
            try:
                if self.task and settings.CELERY_BROKER_URL:
                    from metis_site.celery import app

                    app.send_task(self.task, retry=False)
                else:
                    self.work()
            except Exception as error:
                logger.error("The background job %s failed: %r", self.name, error)
            finally:
                connections.close_all()


# Each of these imports what it needs when it runs, since every command imports this module.


def deliver() -> None:
    from metis_site.notifications import mail

    _start_posting()
    mail.send_due()


def sweep() -> None:
    """Sweep in a process that lives on, and so can leave the slow work to other jobs."""
    from metis_site.ops.sweep import sweep_once

    sweep_once(with_slow_work=False)
    _start_posting()
    DRAFTING.start()
    EMBEDDING.start()
    VERIFYING.start()


def _start_posting() -> None:
    WEBHOOKS.start()
    if settings.METIS_NOTIFY:
        SERVICES.start()


def _post_webhooks() -> None:
    from metis_site.notifications import webhooks

    webhooks.post_due()


def _push_notices() -> None:
    from metis_site.notifications import pushing

    pushing.push_due()


def _draft() -> None:
    from fragments import model_help
    from fragments.interviewing import suggestions

    if model_help.is_set_up():
        with suppress(Held), locked(settings.METIS_HOME / "drafting.lock", patience=0):
            model_help.draft_waiting()
            suggestions.suggest_waiting()


def _embed() -> None:
    """In a child, since the model's library may abort a process that exits while it runs."""
    from fragments.stores import vectors
    from metis_site import setup
    from metis_site.ops.capped_child import Child

    if vectors.has_work():
        with Child() as child:
            child.call(setup)
            # By reporting its progress, the child finds out when this process has gone.
            child.call(vectors.make_waiting, progress=lambda *_: None)


def _verify() -> None:
    """In a child, since a long chain would take this process's interpreter for minutes."""
    from metis_site import setup
    from metis_site.ops import daily_verification
    from metis_site.ops.capped_child import Child

    if daily_verification.due().exists():
        with Child() as child:
            child.call(setup)
            child.call(daily_verification.verify_due)


DELIVERY = Job("delivery", deliver, task="metis.deliver")
WEBHOOKS = Job("webhooks", _post_webhooks)
SERVICES = Job("services", _push_notices)
DRAFTING = Job("drafting", _draft)
EMBEDDING = Job("embedding", _embed)
VERIFYING = Job("verifying", _verify)
SWEEP = Job("sweep", sweep)


def wake() -> None:
    """Have the outbox emptied soon. Returns at once."""
    DELIVERY.start()
    if not settings.CELERY_BROKER_URL:  # so that they do not wait for mail that is under way
        _start_posting()


def sweep_on_a_timer() -> None:
    """Stands in for Celery beat, in a server that has no broker."""

    def forever() -> None:
        while True:
            SWEEP.start()
            SWEEP.wait()
            time.sleep(settings.METIS_SWEEP_SECONDS)

    threading.Thread(target=forever, name="timer", daemon=True).start()


@atexit.register
def _linger() -> None:
    """Give a command's notices a moment to go, once the command has given its answer."""
    deadline = time.monotonic() + LINGER_SECONDS
    with suppress(OSError, ValueError):
        sys.stdout.flush()
    for job in (DELIVERY, WEBHOOKS, SERVICES):
        job.wait(max(deadline - time.monotonic(), 0))
