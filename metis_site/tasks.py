"""Celery's tasks. They take no arguments: what is to be done is in the database."""

from celery import shared_task

from metis_site import background, sweeping
from metis_site.notifications import delivering


@shared_task(name="metis.deliver")
def deliver() -> None:
    delivering.deliver_due()


@shared_task(name="metis.sweep")
def sweep() -> None:
    sweeping.sweep()
    background.start_drafting()
