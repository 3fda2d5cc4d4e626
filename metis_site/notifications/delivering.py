"""Emptying the outbox. Any number of processes may do it at once."""

from datetime import timedelta

from django.utils import timezone

from metis_site.notifications import mailing, posting, pushing
from metis_site.notifications.models import Delivery

KEPT_AFTER_SENDING = timedelta(days=1)


def deliver_due() -> int:
    """Send all that is due, and return how many notices went. No mail waits for a webhook."""
    return mailing.send_due() + pushing.push_due() + posting.post_due()


def forget_sent() -> None:
    """Sent rows say who was told about which fragment, so they are not kept."""
    now = timezone.now()
    Delivery.objects.filter(sent_at__lt=now - KEPT_AFTER_SENDING).delete()
    Delivery.objects.filter(sent_at__gt=now + KEPT_AFTER_SENDING).delete()  # by a wrong clock
