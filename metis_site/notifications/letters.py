"""Notices as email, in text and HTML."""

import json
from typing import Any

from django.conf import settings
from django.core.mail import EmailMultiAlternatives
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.utils.translation import pgettext_lazy

from audit.inputs.language import is_english, speaking
from fragments.conditions.fields import RISK_CLASSES
from fragments.conditions.sentences import in_full
from metis_site.languages.choosing import language_of
from metis_site.notifications import account_mail, smtp
from metis_site.notifications.models import ABOUT_THE_ACCOUNT, Delivery, Kind
from retrieval.gate import Reason
from review.models import Outcome

FRAGMENTS_IN_A_SUMMARY = 3
_RISKS = {
    "low": pgettext_lazy("risk", "low"),
    "moderate": pgettext_lazy("risk", "moderate"),
    "high": pgettext_lazy("risk", "high"),
    "critical": pgettext_lazy("risk", "critical"),
}


def send(deliveries: list[Delivery]) -> None:
    """One mail to one person: a digest, if there are several."""
    first, person = deliveries[0], deliveries[0].recipient
    with speaking(language_of(person)):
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
    smtp.hand_over(message)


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
    lines += details.get("receipts", []) + details.get("findings", [])
    if "relayed_by" in details:
        lines.append(
            _("Passed on by %s. If you did not say it, tell an admin.") % details["relayed_by"]
        )
    return {
        "heading": f"{delivery.subject}: {delivery}",
        "workspace": str(delivery.workspace),
        "lines": [_one_line(line) for line in lines],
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
