"""A signature by someone with no password: the form waits while they prove themselves again.

On their return it is posted once more, with a proof in the session that fits that form alone.
"""

import logging
import time
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render

from audit.models import Participant
from metis_site.accounts.signon import links

logger = logging.getLogger(__name__)

CLOCK_SKEW_SECONDS = 10
PROOF_SECONDS = 120

_PROOF = "signature"


class ProviderSigning:
    def __init__(self) -> None:
        self.authenticates_again: bool = settings.METIS_OIDC["settings"]["authenticates_again"]

    def knows(self, person: Participant) -> bool:
        return links.of(person).exists()

    def confirm(self, request: HttpRequest) -> None:
        from metis_site.accounts.signon.provider import (
            redirect_to_provider,  # commands need no HTTP client
        )

        form, proof = _form_in(request), request.session.pop(_PROOF, None)
        if not (proof and proof["form"] == form and time.time() < proof["until"]):
            waiting = {"form": form, "asked_at": time.time()}
            raise ImmediateHttpResponse(redirect_to_provider(request, signing=waiting))


def finish_signing(
    request: HttpRequest, waiting: dict[str, Any], person: Participant | None, token: dict[str, Any]
) -> HttpResponse:
    if person != request.user:
        return unsigned(request, waiting, "You signed in at the provider as someone else")
    # Asking is not enough: a provider may ignore it, and a browser can change what was asked.
    proved_at = token.get("auth_time")
    if not isinstance(proved_at, int | float):
        logger.error(
            "Nobody can sign until the provider puts auth_time in its ID tokens. If it cannot, "
            "set METIS_OIDC_SIGNING=second_factor."
        )
        return unsigned(request, waiting, "The provider did not say when you last signed in")
    if proved_at < waiting["asked_at"] - CLOCK_SKEW_SECONDS:
        logger.warning(
            "A signature was refused, as its auth_time is %d seconds before it was asked for. If "
            "that happens to everyone, check the clock, or set METIS_OIDC_SIGNING=second_factor.",
            waiting["asked_at"] - proved_at,
        )
        return unsigned(request, waiting, "The provider did not ask you to sign in again")
    request.session[_PROOF] = {"form": waiting["form"], "until": time.time() + PROOF_SECONDS}
    return render(request, "signon/signing.html", waiting["form"])


def unsigned(request: HttpRequest, waiting: dict[str, Any], cause: str) -> HttpResponse:
    """What they typed is still on the page, to send again."""
    return render(request, "signon/signing.html", {**waiting["form"], "cause": cause}, status=403)


def _form_in(request: HttpRequest) -> dict[str, Any]:
    fields = [
        # Line ends as one kind, since a browser rewrites them when it sends the form again.
        [name, [value.replace("\r\n", "\n").replace("\r", "\n") for value in values]]
        for name, values in request.POST.lists()
        if name not in ("csrfmiddlewaretoken", "password")
    ]
    return {"path": request.get_full_path(), "fields": fields}
