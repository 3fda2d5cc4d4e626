"""Sending the mail that is due."""

from metis_site.notifications import attempts, batches, letters
from metis_site.notifications.failures import NotSent, Unreachable


def send_due() -> int:
    """Returns how many notices went."""
    sent = 0
    for batch in batches.ready(batches.MAIL):
        try:
            sent += attempts.attempt(batch, letters.send)
        except Unreachable as failure:
            batches.put_off(batches.MAIL, failure)
        except NotSent:
            continue
    return sent
