"""Sending what is due through Apprise: what happened and a link, and nothing of the situation."""

from datetime import timedelta
from typing import Any

from django.conf import settings
from django.core import checks
from django.utils import timezone
from django.utils.translation import ngettext

from audit.doors.language import ENGLISH, in_language
from metis_site.notifications import attempts, subscriptions
from metis_site.notifications.attempts import NotSent, Refused
from metis_site.notifications.models import Delivery, Subscription
from metis_site.workers.languages import language_of

LISTED = 3
# Apprise does not tell a wrong number from a gateway that is down. So a few failures in a row
# rest the service, and a notice that has failed for a day is given up.
FAILURES_BEFORE_A_PAUSE = 3
GIVEN_UP_AFTER = timedelta(days=1)
LEAST_ATTEMPTS = 10


def push_due() -> int:
    """Returns how many notices went."""
    names = attempts.due().exclude(service="").order_by("service").values_list("service", flat=True)
    return sum(map(_push_to, list(names.distinct())))


def check_services(**_: Any) -> list[checks.CheckMessage]:
    """For `metis check`. It sends nothing."""
    samples = {"{phone}": "+447700900123"}
    return [
        checks.Error(f"Apprise cannot read METIS_NOTIFY_{name.upper()}.", id="metis.E010")
        for name, service in subscriptions.offered_services().items()
        if not service.sender_to(samples.get(service.blank, "sample"))
    ]


def _push_to(service: str) -> int:
    sent = failures = 0
    for batch in attempts.ready_batches(service):
        try:
            sent += attempts.attempt(batch, _push)
            failures = 0
        except NotSent as failure:
            failures += 1
            if failures >= FAILURES_BEFORE_A_PAUSE:
                attempts.postpone(service, failure)
    return sent


def _push(deliveries: list[Delivery]) -> None:
    from apprise import Apprise

    first = deliveries[0]
    variable = f"METIS_NOTIFY_{first.service.upper()}"
    if (service := subscriptions.offered_services().get(first.service)) is None:
        raise Refused(f"{variable} is no longer set.")
    chosen = Subscription.objects.filter(
        participant=first.recipient_id, participant__is_active=True, service=service.name
    ).first()
    if not (chosen or service.is_shared):
        return  # they have turned it off since this was written
    if not (plugin := service.sender_to(chosen.recipient if chosen else "")):
        raise NotSent(f"Apprise cannot read {variable}, or cannot use this recipient with it.")
    if "rto=" not in service.url:
        plugin.socket_read_timeout = attempts.REPLY_SECONDS
    # Teams makes a link only of one that is written in Markdown.
    form = "markdown" if plugin.notify_format == "markdown" else "text"
    # A shared channel has other readers than the person who happened to choose it first.
    with in_language(ENGLISH if service.is_shared else language_of(first.recipient)):
        body = _text(deliveries, form)
    if not Apprise(plugin, asset=plugin.asset).notify(body=body, title="Metis", body_format=form):
        # Apprise's own account of it is left out, since it can quote the URL and the recipient.
        said = f"The service of {variable} could not be reached, or refused the notice."
        is_old = timezone.now() - deliveries[-1].created_at > GIVEN_UP_AFTER
        raise (Refused if is_old and deliveries[-1].attempts >= LEAST_ATTEMPTS else NotSent)(said)


def _text(deliveries: list[Delivery], form: str) -> str:
    lines = list(dict.fromkeys(_line(one, form) for one in deliveries))
    if (more := len(lines) - LISTED) > 0:
        said = ngettext("There is %(more)s more notice.", "There are %(more)s more notices.", more)
        lines[LISTED:] = [said % {"more": more}]
    return ("\n\n" if form == "markdown" else "\n").join(lines)


def _line(delivery: Delivery, form: str) -> str:
    """A worker's has no id, which would tell the service whose an anonymous fragment is."""
    heading = str(delivery) if delivery.is_for_a_worker else f"{delivery.subject}: {delivery}"
    url = settings.METIS_BASE_URL + delivery.path
    return f"[{heading}]({url})" if form == "markdown" else f"{heading}\n{url}"
