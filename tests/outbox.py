"""Empties the outbox in the test's own thread, as the background jobs would."""

from metis_site.notifications import mail, pushing, webhooks


def deliver_due():
    """Returns how many notices went."""
    return mail.send_due() + pushing.push_due() + webhooks.post_due()
