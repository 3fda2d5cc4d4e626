"""Webhooks, signed to the Standard Webhooks scheme. Only the site's operator says where they go."""

import base64
import json
import secrets
from datetime import timedelta
from typing import Annotated
from urllib.parse import urlsplit

from django.conf import settings
from django.db.models import Q, QuerySet
from django.utils import timezone
from django.utils.http import parse_http_date_safe
from pydantic import AfterValidator

from audit.chain.digests import timestamp
from audit.chain.recording import recording
from audit.doors.arguments import Id, Note
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.refusals import NotAllowed, NotFound, quoted
from metis_site import events, release
from metis_site.notifications import attempts
from metis_site.notifications.attempts import NotSent, Refused
from metis_site.notifications.models import Delivery, Webhook, WebhookState


class Endpoint(Result):
    id: str
    host: str
    secret: str | None = None
    state: str = "working"  # or "failing", "gone" or "removed"
    error: str = ""


def _endpoint(url: str) -> str:
    try:
        parts = urlsplit(url)
        is_sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_sound = False
    if not (is_sound and url.isascii() and url.isprintable() and " " not in url):
        raise ValueError("must be an http or https URL, such as https://hooks.example.org/metis.")
    if parts.username:
        raise ValueError("holds a user name; have the receiver check the signature instead.")
    return url


@verb
def add_webhook(actor: Actor, /, *, url: Annotated[Note, AfterValidator(_endpoint)]) -> Endpoint:
    """The result has the signing secret, which is not shown again."""
    _require_operator(actor)
    secret = "whsec_" + base64.b64encode(secrets.token_bytes(32)).decode()
    with recording(actor) as record:
        hook = Webhook.objects.create(workspace=actor.workspace, url=url, secret=secret)
        record.event(events.POLICY_WEBHOOK_ADDED, webhook=hook.ref)
    return Endpoint(id=hook.ref, host=hook.host, secret=secret)


@verb
def remove_webhook(actor: Actor, /, *, webhook_id: Id) -> Endpoint:
    """What has not yet reached it is dropped."""
    _require_operator(actor)
    with recording(actor) as record:
        hook = live(actor.workspace.pk).filter(number=Webhook.number_in(webhook_id)).first()
        if hook is None:
            raise NotFound(f"There is no webhook {quoted(webhook_id)}; see `metis webhook list`.")
        hook.deliveries.all().delete()
        hook.removed_at = record.now
        hook.erase("secret")
        record.event(events.POLICY_WEBHOOK_REMOVED, webhook=hook.ref)
    return Endpoint(id=hook.ref, host=hook.host, state="removed")


@verb
def list_webhooks(actor: Actor, /) -> list[Endpoint]:
    _require_operator(actor)
    return [_described(hook) for hook in live(actor.workspace.pk)]


def live(workspace_id: str) -> QuerySet[Webhook]:
    hooks = Webhook.objects.filter(workspace_id=workspace_id, removed_at=None, out_of_band=False)
    return hooks.order_by("number")


def _described(hook: Webhook) -> Endpoint:
    found = WebhookState.objects.filter(webhook=hook).first() or WebhookState()
    state = "gone" if found.gone else "failing" if found.failures else "working"
    return Endpoint(id=hook.ref, host=hook.host, state=state, error=found.error)


def _require_operator(actor: Actor) -> None:
    """A workspace's admin could otherwise make the server call into its own network."""
    if not actor.is_operator:
        raise NotAllowed("Only the site's operator manages webhooks, with `metis webhook`.")


# Posting the webhooks that are due. An endpoint that fails is left alone for a while, as a whole.
#
# One process at a time posts to an endpoint, so one that never answers ties up at most one.

TIMEOUT_SECONDS = 10
LONGEST_RETRY_AFTER = timedelta(days=1)


def post_due() -> int:
    """The endpoints take turns, a message each. Returns how many notices went."""
    sent = 0
    while ready := list(_due().order_by("webhook").values_list("webhook", flat=True).distinct()):
        sent += sum(map(_post_next, ready))
    return sent


def _due() -> QuerySet[Delivery]:
    resting = WebhookState.objects.filter(Q(gone=True) | ~WebhookState.is_due())
    return attempts.due().exclude(webhook=None).exclude(webhook__in=resting.values("webhook"))


def _post_next(webhook_id: int) -> int:
    WebhookState.objects.get_or_create(webhook_id=webhook_id)
    state = WebhookState.objects.filter(webhook=webhook_id)
    lease = WebhookState.due_in(attempts.pauses(attempts.CLAIM_LASTS))
    if not state.filter(WebhookState.is_due(), gone=False).update(**lease):
        return 0
    due = attempts.due().filter(webhook=webhook_id)
    first = due.filter(pk__in=list(due.values_list("pk", flat=True)[:1]))
    try:
        sent = attempts.attempt(first, _post)
    except NotSent as failure:
        failures = state.get().failures + 1
        wait = max(attempts.back_off(failures, attempts.SHORT_BACK_OFF), failure.retry_after)
        gone = isinstance(failure, Refused)
        state.update(failures=failures, error=str(failure), gone=gone, **WebhookState.due_in(wait))
        if gone:
            Delivery.waiting().filter(webhook=webhook_id).update(refused=True, error=str(failure))
        return 0
    state.update(failures=0, error="", **WebhookState.due_in(timedelta(0)))
    return sent


def _post(deliveries: list[Delivery]) -> None:
    """Only a 2xx from that very URL counts. The answer's body is never read."""
    import httpx2

    (delivery,) = deliveries
    if (hook := delivery.webhook) is None or hook.out_of_band:
        raise NotSent("The webhook was changed outside Metis.")
    body = _body(delivery)
    try:
        with httpx2.stream(
            "POST",
            hook.url,
            content=body,
            headers=_headers(delivery, hook.secret, body),
            timeout=TIMEOUT_SECONDS,
            follow_redirects=False,
        ) as response:
            answered = f"The receiver answered {response.status_code}."
    except httpx2.HTTPError as error:
        cause = f"{type(error).__name__}: {error}"
        raise NotSent(f"The receiver could not be reached ({cause}).") from None
    if response.status_code == httpx2.codes.GONE:
        raise Refused(f"{answered} It is gone, so no further events are kept for it.")
    if not response.is_success:
        raise NotSent(answered, _asked_wait(response.headers.get("Retry-After", "")))


def _body(delivery: Delivery) -> str:
    data = {
        "workspace": delivery.workspace_id,
        "id": delivery.subject,
        "url": settings.METIS_BASE_URL + delivery.path,
        **delivery.details,
    }
    return json.dumps(
        {"type": delivery.kind, "timestamp": timestamp(delivery.created_at), "data": data}
    )


def _headers(delivery: Delivery, secret: str, body: str) -> dict[str, str]:
    from standardwebhooks import Webhook as Signer

    message_id, now = f"msg_{delivery.message_id.hex}", timezone.now()
    return {
        "content-type": "application/json",
        "user-agent": f"Metis/{release()}",
        "webhook-id": message_id,
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": Signer(secret).sign(message_id, now, body),
    }


def _asked_wait(retry_after: str) -> timedelta:
    """The header is a number of seconds, or a date. Anything else asks for no wait."""
    if retry_after.isascii() and retry_after.isdigit():
        seconds = float(retry_after)
    else:
        seconds = (parse_http_date_safe(retry_after) or 0) - timezone.now().timestamp()
    return timedelta(seconds=min(max(seconds, 0), LONGEST_RETRY_AFTER.total_seconds()))
