"""Which of the operator's services each person has chosen. Nobody chooses for anyone else."""

import re
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from django.conf import settings
from django.db import transaction
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy

from audit.doors.arguments import Id
from audit.doors.language import for_the_reader
from audit.doors.language import for_the_reader as _
from audit.doors.scope import CONSOLE_ROLES
from audit.doors.verbs import verb
from audit.models import Participant
from audit.people.permissions import workspaces_of
from audit.people.roles import Role
from audit.refusals import InvalidInput, NotAllowed, NotFound
from metis_site.notifications.models import WORKER_PAGES, Delivery, Subscription

# The services that the operator has set up for Apprise, and what each asks of a person.


@dataclass(frozen=True)
class Recipient:
    """Something that a person types. No pattern admits what could add a host or a target."""

    label: Any
    advice: Any
    input_type: str
    pattern: str
    ignored: str

    def read(self, typed: str) -> str:
        plain = re.sub(self.ignored, "", typed)
        if not re.fullmatch(self.pattern, plain):
            raise InvalidInput(for_the_reader(self.advice))
        return plain


_TYPED = {
    "{phone}": Recipient(
        gettext_lazy("Phone number"),
        gettext_lazy(
            "Type your number with + and the country code first, such as +44 7700 900123."
        ),
        "tel",
        r"\+[1-9][0-9]{6,14}",
        r"\(0\)|[\s().\-\u2010-\u2015\u202a-\u202e]",  # phones add direction marks to a copy
    ),
    "{username}": Recipient(
        gettext_lazy("Your name or id in that service"),
        gettext_lazy("Use only letters, digits, dots, dashes and underscores."),
        "text",
        r"[A-Za-z0-9][A-Za-z0-9._-]{0,63}",
        r"^@",
    ),
}
_TOPIC = "{topic}"  # Metis makes one up, since anyone who knows a topic's name can follow it


@dataclass(frozen=True)
class Service:
    name: str
    label: str
    url: str
    blank: str  # the part of the URL that differs from person to person, if any

    @property
    def asks_for(self) -> Recipient | None:
        return _TYPED.get(self.blank)

    @property
    def has_topics(self) -> bool:
        return self.blank == _TOPIC

    @property
    def is_shared(self) -> bool:
        """Whether it is one channel that several people read."""
        return not self.blank

    def url_for(self, recipient: str) -> str:
        return self.url.replace(self.blank, quote(recipient, safe="")) if self.blank else self.url

    def sender_to(self, recipient: str) -> Any:
        """Apprise's plugin for this service, or None if that would not send to this recipient.

        Apprise drops a recipient that it dislikes, and some plugins then use a default of theirs.
        """
        from apprise import Apprise, AppriseAsset
        from apprise.plugins import slack

        asset = AppriseAsset(
            app_id="Metis",
            app_desc="Metis",
            http_redirects=False,
            async_mode=False,
            service_timeout=0,  # the socket's own limits are enough
        )
        if (plugin := Apprise.instantiate(self.url_for(recipient), asset=asset)) is None:
            return None
        if isinstance(plugin, slack.NotifySlack) and self.asks_for:  # it looks only as it sends
            return plugin if slack.CHANNEL_RE.match(recipient) else None
        is_kept = recipient.lstrip("+").lower() in plugin.url().lower()
        is_dropped = self.asks_for and (not is_kept or getattr(plugin, "targets", None) == [])
        return None if is_dropped else plugin


def offered_services() -> dict[str, Service]:
    return {name: Service(name, **parts) for name, parts in settings.METIS_NOTIFY.items()}


# Each person's choices.


def open_to(person: Participant) -> list[Service]:
    """A worker's notices are their own business, so a shared channel is for the other roles."""
    may_share = not person.as_worker_only and _has_duties(person)
    return [one for one in offered_services().values() if may_share or not one.is_shared]


@verb
def subscribe(person: Participant, /, *, service: Id, recipient: Id = "") -> Subscription:
    """Have one's own notices go to a service, as well as to any address."""
    _keep_duties_off_tablets(person)
    chosen = next((one for one in open_to(person) if one.name == service), None)
    if chosen is None:
        raise NotFound(_("That service is not offered here."))
    first = {"recipient": f"metis-{secrets.token_hex(10)}" if chosen.has_topics else ""}
    typed = {"recipient": chosen.asks_for.read(recipient)} if chosen.asks_for else {}
    if typed and not chosen.sender_to(typed["recipient"]):
        raise InvalidInput(_("That service cannot send to this. Check it, or ask an admin."))
    row, _is_new = Subscription.objects.update_or_create(
        participant=person, service=service, defaults=typed, create_defaults=first | typed
    )
    return row


def unsubscribe(person: Participant, service: str) -> None:
    _keep_duties_off_tablets(person)
    if service in offered_services():
        _end(person, Q(service=service))


def reachable(people: QuerySet[Participant]) -> QuerySet[Participant]:
    """Those who have an address, or have chosen a service."""
    return people.filter(~Q(email="") | Q(pk__in=_in_force().values("participant")))


def routes(audience: Mapping[Participant, str]) -> Iterator[tuple[Participant, str]]:
    """Each person and service to send a notice to. A shared channel gets it once."""
    if not (offered := offered_services()):
        return
    people, shared = {person.pk: person for person in audience if person.is_active}, set()
    chosen = _in_force().filter(participant__in=people).order_by("pk")
    for pk, name in chosen.values_list("participant", "service"):
        if offered[name].is_shared:
            if name in shared or audience[people[pk]].startswith(WORKER_PAGES):
                continue
            shared.add(name)
        yield people[pk], name


def forget(person: Participant, **_: Any) -> None:
    _end(person, ~Q(service=""))


def forget_on_leaving(participant: Participant, **_: Any) -> None:
    if not workspaces_of(participant, *Role).exists():
        forget(participant)


def forget_on_erasure(person: Participant, **_: Any) -> None:
    """A lead who erases what they shared as a worker must still hear of escalations."""
    if not _has_duties(person):
        forget(person)


def would_be_erased(person: Participant) -> bool:
    return person.subscription_set.exists() and not _has_duties(person)


def _keep_duties_off_tablets(person: Participant) -> None:
    """A lead's escalations go the same way, and a PIN must not be enough to divert them."""
    if person.as_worker_only and _has_duties(person):
        raise NotAllowed(
            _("A shared tablet shows only the worker's pages. Use another device for this.")
        )


def _has_duties(person: Participant) -> bool:
    return workspaces_of(person, *CONSOLE_ROLES).exists()


def _in_force() -> QuerySet[Subscription]:
    return Subscription.objects.filter(service__in=list(offered_services()))


@transaction.atomic
def _end(person: Participant, which: Q) -> None:
    """What waits for a shared channel stays, since it is for the channel's other readers too."""
    shared = [name for name, service in offered_services().items() if service.is_shared]
    Subscription.objects.filter(which, participant=person).delete()
    Delivery.objects.filter(which, recipient=person).exclude(service__in=shared).delete()
