"""Celery's tasks. They take no arguments: what is to be done is in the database."""

from celery import shared_task

from metis_site.ops import background


@shared_task(name="metis.deliver")
def deliver() -> None:
    background.deliver()


@shared_task(name="metis.sweep")
def sweep() -> None:
    background.sweep()
