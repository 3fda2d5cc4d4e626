"""Handing one mail to the mail server, and telling a passing failure from a final one."""

import re
from smtplib import SMTPDataError, SMTPRecipientsRefused, SMTPResponseException

from django.core.mail import EmailMessage

from metis_site.notifications.failures import NotSent, Refused, Unreachable


def hand_over(message: EmailMessage) -> None:
    try:
        message.send()
    except SMTPRecipientsRefused as error:
        ((code, reply),) = error.recipients.values()
        raise _failure("the recipient", code, _status_in(reply)) from None
    except SMTPDataError as error:
        raise _failure("the message", error.smtp_code, _status_in(error.smtp_error)) from None
    except SMTPResponseException as error:  # before any recipient was named
        raise _failure("this site's mail", error.smtp_code, _text(error.smtp_error)) from None
    except OSError as error:
        cause = f"{type(error).__name__}: {error}"
        raise Unreachable(f"The mail could not be handed over ({cause}).") from None


def _failure(what: str, code: int, reply: str) -> NotSent:
    failure = Refused if 500 <= code < 600 else NotSent
    return failure(f"The mail server refused {what}: {code} {reply}".rstrip())


def _status_in(reply: bytes | str) -> str:
    """Only a code such as 5.1.1 is kept, since the words after it could name a worker."""
    found = re.match(r"\d\.\d{1,3}\.\d{1,3}\b", _text(reply))
    return found[0] if found else ""


def _text(reply: bytes | str) -> str:
    return reply.decode(errors="replace") if isinstance(reply, bytes) else reply
