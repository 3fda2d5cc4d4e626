"""Webhooks, signed to the Standard Webhooks scheme. Only the site's operator says where they go."""

import base64
import secrets
from typing import Annotated
from urllib.parse import urlsplit

from django.db.models import QuerySet
from pydantic import AfterValidator

from audit.chain.recording import recording
from audit.inputs.texts import Id, Note
from audit.inputs.verbs import Result, verb
from audit.people.actors import Actor
from audit.refusals import NotAllowed, NotFound, quoted
from metis_site import events
from metis_site.notifications.models import Webhook, WebhookState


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
