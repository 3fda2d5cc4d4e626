"""Celery's tasks. They take no arguments: what is to be done is in the database."""

from celery import shared_task

from metis_site.jobs import background
from metis_site.notifications import mailing


@shared_task(name="metis.deliver")
def deliver() -> None:
    background.start_posting()
    mailing.send_due()


@shared_task(name="metis.sweep")
def sweep() -> None:
    background.sweep()
