"""The six-digit codes of an authenticator app (RFC 6238)."""

from urllib.parse import quote, urlencode, urlsplit

from allauth.mfa.totp.internal import auth
from django.conf import settings
from django.utils.crypto import constant_time_compare

from audit.people.models import Participant


def new_secret() -> str:
    return str(auth.generate_totp_secret())


def address_for(person: Participant, secret: str) -> str:
    """What the app reads from the QR code. The host tells a trial site from the real one."""
    issuer = f"Metis {urlsplit(settings.METIS_BASE_URL).hostname}".replace(":", "")
    name = person.uri.removeprefix("human:")
    query = urlencode({"secret": secret, "issuer": issuer}, quote_via=quote)
    return f"otpauth://totp/{quote(issuer)}:{quote(name, safe='@')}?{query}"


def step_of(secret: str, typed: str) -> int | None:
    """The half minute that a code belongs to, if that is this one or one next to it."""
    digits = "".join(typed.split())
    steps = [
        step
        for step in auth.yield_hotp_counters_from_time()
        if constant_time_compare(digits, auth.format_hotp_value(auth.hotp_value(secret, step)))
    ]
    return max(steps, default=None)
