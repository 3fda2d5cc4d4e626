"""The Celery application: `celery -A metis_site worker`, and `celery -A metis_site beat`."""

import sys

from celery import Celery
from django.conf import settings

from metis_site.cli import load_settings

load_settings()
if not settings.CELERY_BROKER_URL:  # Celery would look for RabbitMQ on this host, for ever
    sys.exit("Celery needs REDIS_URL to be set; without it, `metis serve` does the timed work.")

app = Celery("metis")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["metis_site"])
