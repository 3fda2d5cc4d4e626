"""The Celery application: `celery -A metis_site worker`, and `celery -A metis_site beat`."""

import sys
from typing import Any

from celery import Celery, signals
from django.conf import settings

from metis_site.cli import load_settings
from metis_site.ops.monitoring.logs import request_id

load_settings()
if not settings.CELERY_BROKER_URL:  # Celery would look for RabbitMQ on this host, for ever
    sys.exit("Celery needs REDIS_URL to be set; without it, `metis serve` does the timed work.")

app = Celery("metis")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["metis_site"])


@signals.setup_logging.connect
def keep_our_log(**_: Any) -> None:
    """Having a receiver stops Celery from replacing the log's handlers with its own."""


@signals.task_prerun.connect
def name_the_task(task_id: str, **_: Any) -> None:
    request_id.set(task_id)
