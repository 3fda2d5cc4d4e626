"""Notices as email: writing them, and handing them to the mail server or a folder."""

import json
import re
import secrets
from collections.abc import Sequence
from smtplib import SMTPDataError, SMTPRecipientsRefused, SMTPResponseException
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage, EmailMultiAlternatives, get_connection
from django.core.mail.backends.base import BaseEmailBackend
from django.template.loader import render_to_string
from django.utils import timezone
from django.utils.translation import gettext as _
from django.utils.translation import pgettext_lazy

from audit.doors.language import in_language, is_english
from audit.doors.plain_words import plain
from fragments.conditions.fields import RISK_CLASSES
from fragments.conditions.sentences import in_full
from metis_site.notifications import account_mail, attempts, outbox
from metis_site.notifications.attempts import NotSent, Refused, SiteRefused, Unreachable
from metis_site.notifications.models import ABOUT_THE_ACCOUNT, Delivery, Kind
from metis_site.workers.languages import language_of
from retrieval.gate import Reason
from review.models import Outcome


def send_due() -> int:
    """Returns how many notices went."""
    sent = 0
    for batch in attempts.ready_batches(attempts.MAIL):
        try:
            sent += attempts.attempt(batch, send_letter)
        except Unreachable as failure:
            attempts.postpone(attempts.MAIL, failure)
            if isinstance(failure, SiteRefused):
                outbox.announce_refused_mail()
        except NotSent:
            continue
    return sent


# Writing a mail, in text and HTML.

FRAGMENTS_IN_A_SUMMARY = 3
_RISKS = {
    "low": pgettext_lazy("risk", "low"),
    "moderate": pgettext_lazy("risk", "moderate"),
    "high": pgettext_lazy("risk", "high"),
    "critical": pgettext_lazy("risk", "critical"),
}


def send_letter(deliveries: list[Delivery]) -> None:
    """One mail to one person: a digest, if there are several."""
    first, person = deliveries[0], deliveries[0].recipient
    with in_language(language_of(person)):
        if person and first.kind in ABOUT_THE_ACCOUNT:
            message = account_mail.message_for(first, person)
        else:
            message = _message(deliveries, person.email) if person and person.is_active else None
    if message is None or not message.recipients():
        return  # their account or their address has gone since it was written
    message.extra_headers = {
        "Message-ID": f"<{first.message_id.hex}.{len(deliveries)}@{settings.ALLOWED_HOSTS[0]}>",
        "Auto-Submitted": "auto-generated",
    }
    send_message(message)


def _message(deliveries: list[Delivery], address: str) -> EmailMultiAlternatives:
    context = {"notices": [_notice(one, in_summary=len(deliveries) > 1) for one in deliveries]}
    message = EmailMultiAlternatives(
        subject=_one_line(_subject(deliveries)),
        body=render_to_string("mail/notices.txt", context),
        to=[address],
    )
    message.attach_alternative(render_to_string("mail/notices.html", context), "text/html")
    for signed in filter(None, (delivery.details.get("checkpoint") for delivery in deliveries)):
        name = f"checkpoint-{signed['workspace']}-{signed['length']}.json"
        message.attach(name, json.dumps(signed).encode(), "application/json")
    return message


def _subject(deliveries: list[Delivery]) -> str:
    first = deliveries[0]
    if len(deliveries) == 1:
        risk = first.details.get("risk_class")
        return f"[Metis] {first.subject}: {first}" + (
            " " + _("(%s risk)") % _risk(risk) if risk else ""
        )
    subjects = list(dict.fromkeys(delivery.subject for delivery in deliveries))
    named = ", ".join(subjects[:4]) + ("…" if len(subjects) > 4 else "")
    if not all("risk_class" in delivery.details for delivery in deliveries):
        return f"[Metis] {named}: " + _("%s updates") % len(deliveries)
    risk = max((delivery.details["risk_class"] for delivery in deliveries), key=RISK_CLASSES.index)
    return f"[Metis] {named}: " + _("Agents are waiting, at up to %s risk") % _risk(risk)


def _risk(risk_class: str) -> str:
    return str(_RISKS.get(risk_class, risk_class))


def _notice(delivery: Delivery, *, in_summary: bool) -> dict[str, Any]:
    details, lines = delivery.details, []
    if "situation" in details:
        lines.append(_("Situation: %s.") % in_full(details["situation"]))
        listed = list(details["reasons"].items())[: FRAGMENTS_IN_A_SUMMARY if in_summary else None]
        for ref, reasons in listed:
            lines.append(f"{ref}: " + " ".join(Reason(reason).explanation for reason in reasons))
        if left_out := len(details["reasons"]) - len(listed):
            lines.append(_("Further fragments, listed on the page: %s.") % left_out)
        if not details["reasons"]:
            lines.append(_("No guidance is involved: the risk alone needs a person."))
        if "membership" in delivery.path:
            lines.append(_("You are told as an admin. Please see that a quality lead decides it."))
    if "reason" in details:
        lines.append(_reason(delivery))
    lines += details.get("receipts", [])
    if "relayed_by" in details:
        lines.append(
            _("Passed on by %s. If you did not say it, tell an admin.") % details["relayed_by"]
        )
    lines = [plain(line, delivery.workspace_id or "") for line in lines]
    return {
        "heading": f"{delivery.subject}: {delivery}",
        "workspace": str(delivery.workspace),
        "lines": [_one_line(line) for line in lines + details.get("findings", [])],
        "url": settings.METIS_BASE_URL + delivery.path,
    }


def _reason(delivery: Delivery) -> str:
    """The outbox holds it in English, as webhooks get it. A worker's is put into their language."""
    reason = delivery.details["reason"]
    if is_english() or not delivery.is_for_a_worker:
        return f"{reason}."
    if delivery.kind == Kind.ABSORBED and "procedure" in delivery.details:
        said = _("Your know-how changed the procedure %(procedure)s.")
        return said % {"procedure": delivery.details["procedure"]}
    if delivery.kind == Kind.REVIEW_DECIDED:
        return f"{Outcome(delivery.details['outcome']).label}."
    return _("Open the link to see what it was.")


def _one_line(text: str) -> str:
    """Removes line breaks, so that an agent's text cannot pose as a header or a line of ours."""
    return "".join(filter(str.isprintable, " ".join(text.split())))


# Handing one mail to the mail server, and telling a passing failure from a final one.


def send_message(message: EmailMessage) -> None:
    """Only a refusal of the address is final. Any other says nothing against this mail."""
    try:
        with get_connection() as server:
            if session := getattr(server, "connection", None):  # EMAIL_TIMEOUT was for getting in
                session.sock.settimeout(attempts.REPLY_SECONDS)
            server.send_messages([message])
    except SMTPRecipientsRefused as error:
        ((code, reply),) = error.recipients.values()
        status = _status_in(reply)
        # 530 and 5.7 are about who is sending: a sign-in that is missing, or relaying denied.
        is_final = code >= 500 and code != 530 and not status.startswith("5.7.")
        raise (Refused if is_final else NotSent)(_refusal("the recipient", code, status)) from None
    except SMTPDataError as error:
        status = _status_in(error.smtp_error)
        raise NotSent(_refusal("the message", error.smtp_code, status)) from None
    except SMTPResponseException as error:  # before any recipient was named
        failure = SiteRefused if error.smtp_code >= 500 else Unreachable
        why = _text(error.smtp_error)
        raise failure(_refusal("this site's mail", error.smtp_code, why)) from None
    except OSError as error:
        cause = f"{type(error).__name__}: {error}"
        raise Unreachable(f"The mail could not be handed over ({cause}).") from None


def _refusal(what: str, code: int, reply: str) -> str:
    return f"The mail server refused {what}: {code} {reply}".rstrip()


def _status_in(reply: bytes | str) -> str:
    """Only a code such as 5.1.1 is kept, since the words after it could name a worker."""
    found = re.match(r"\d\.\d{1,3}\.\d{1,3}\b", _text(reply))
    return found[0] if found else ""


def _text(reply: bytes | str) -> str:
    return reply.decode(errors="replace") if isinstance(reply, bytes) else reply


# Where mail goes when no mail server is set: one file a message, in `METIS_HOME/mail/`.


class FolderBackend(BaseEmailBackend):
    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        folder = settings.METIS_HOME / "mail"
        folder.mkdir(exist_ok=True)
        for message in email_messages:
            name = f"{timezone.now():%Y%m%d-%H%M%S-%f}-{secrets.token_hex(3)}.eml"
            draft = folder.with_name(f".{name}")  # so that a reader never meets half a message
            draft.write_bytes(message.message().as_bytes())
            draft.replace(folder / name)
        return len(email_messages)
