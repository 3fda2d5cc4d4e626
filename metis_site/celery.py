"""The Celery application: `celery -A metis_site worker`, and `celery -A metis_site beat`."""

import os

from celery import Celery

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "metis_site.settings")

app = Celery("metis")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks(["metis_site"])
