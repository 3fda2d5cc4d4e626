"""What a new workspace still needs before it can be relied on."""

from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings
from django.core.mail import EmailMessage
from django.db.models import Q
from django.utils import timezone
from django.utils.translation import gettext as _

from audit.chain.digests import salted_digest
from audit.models import ApiKey, Entry, Participant, Policy
from audit.people.permissions import holders
from audit.people.roles import Role
from fragments.models import Asset
from metis_site.notifications import mail
from metis_site.notifications.attempts import NotSent
from retrieval import broker


class Step(NamedTuple):
    name: str
    title: str
    is_done: bool
    advice: str


def steps(workspace_id: str) -> list[Step]:
    quorum, reviewers = Policy.of(workspace_id).quorum, holders(workspace_id, Role.REVIEWER).count()
    keys = ApiKey.objects.filter(
        Q(workspace=workspace_id) | Q(everywhere=True),
        Q(expires_at=None) | Q(expires_at__gt=timezone.now()),
        participant__in=holders(workspace_id, Role.AGENT),
        revoked_at=None,
        out_of_band=False,
    )
    asked = Entry.objects.filter(
        workspace=workspace_id, action__in=[a.name for a in broker.ANSWERS]
    )
    return [
        Step(
            "reviewers",
            _("Enough reviewers"),
            reviewers >= quorum,
            _("A promotion needs %(quorum)s, and there are %(count)s.")
            % {"quorum": quorum, "count": reviewers},
        ),
        Step(
            "lead",
            _("A quality lead who can be reached"),
            holders(workspace_id, Role.ESCALATION).exclude(email="").exists(),
            _("Agents wait for a lead's decision, so at least one needs an email address."),
        ),
        Step("mail", _("Mail that really sends"), _mail_is_tested(), _mail_advice()),
        Step(
            "register",
            _("An asset register"),
            Asset.objects.filter(workspace=workspace_id).exists(),
            _("A reviewer loads it. It tells the gate each machine's family and place."),
        ),
        Step(
            "key",
            _("A key for an agent"),
            keys.exists(),
            _("Add a member with the agent role, and create a key for it."),
        ),
        Step(
            "retrieval",
            _("A first retrieval"),
            asked.exists(),
            _("Have an agent ask for guidance, over MCP or REST."),
        ),
    ]


def has_a_mail_server() -> bool:
    return not settings.EMAIL_BACKEND.endswith(".FolderBackend")


def send_test_mail(person: Participant) -> None:
    """Sends at once, and not through the outbox, so that the person sees the server's answer."""
    if not has_a_mail_server():
        raise NotSent(_mail_advice())
    if not person.email:
        raise NotSent(_("You have no email address to send it to."))
    body = _("You asked %s for this test. Its mail reaches you.") % settings.METIS_BASE_URL
    mail.send_message(EmailMessage(_("A test of Metis's mail"), body, to=[person.email]))
    _proof().touch()


def _mail_is_tested() -> bool:
    return has_a_mail_server() and _proof().exists()


def _mail_advice() -> str:
    if has_a_mail_server():
        return _("A mail server is set, but no test has gone through it.")
    return _("Mail is only written to a folder, and reaches nobody. The operator sets EMAIL_URL.")


def _proof() -> Path:
    """A file named for the mail settings, so that other settings need a test of their own."""
    route: list[Any] = [settings.EMAIL_HOST, settings.EMAIL_PORT, settings.EMAIL_HOST_USER]
    mark = salted_digest("", [*route, settings.DEFAULT_FROM_EMAIL])
    return Path(settings.METIS_HOME, f"mail-tested-{mark[-16:]}")
