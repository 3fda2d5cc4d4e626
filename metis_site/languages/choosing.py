"""Which language a person reads: the one that they chose, or else their browser's."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import translation
from django.utils.cache import patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from audit.inputs.language import ENGLISH, speaking, switch_to
from audit.models import Participant
from audit.refusals import InvalidInput

# Every other path is in English, whatever the browser asks for.
TRANSLATED_PATHS = ("/my/", "/accounts/", "/join/", "/tablet/")


def language_of(person: Participant | None, otherwise: str = "") -> str:
    """The language of a person's notices. One that the plant has since removed is passed over."""
    known = (person.language, person.browser_language) if person else ()
    return next(filter(_is_offered, (*known, otherwise)), ENGLISH)


@require_POST
def set_language(request: HttpRequest) -> HttpResponse:
    """An empty choice goes back to the browser's language."""
    chosen, back = request.POST.get("language", ""), request.POST.get("next", "")
    if chosen and not _is_offered(chosen):
        raise InvalidInput(translation.gettext("That language is not offered here."))
    is_here = back.startswith("/") and url_has_allowed_host_and_scheme(back, None)
    response = redirect(back if is_here else "front_door")
    if isinstance(request.user, Participant):
        _store(request.user, language=chosen)
    else:
        response.set_cookie(
            settings.LANGUAGE_COOKIE_NAME,
            chosen,
            settings.LANGUAGE_COOKIE_AGE,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
    return response


class LanguageMiddleware:
    """It goes before any middleware that says something to a worker."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not request.path.startswith(TRANSLATED_PATHS):
            return self.get_response(request)
        vars(request)["languages"] = settings.LANGUAGES
        asked_for = translation.get_language_from_request(request)
        with speaking(asked_for):
            response = self.get_response(request)
            response.headers.setdefault("Content-Language", translation.get_language())
        patch_vary_headers(response, ["Accept-Language"])
        if response.status_code < 400:
            with suppress(OperationalError, InterfaceError):  # the next page will try again
                _remember(request, response, asked_for)
        return response

    def process_view(self, request: HttpRequest, *_: Any) -> None:
        """Only now is it known who signed in on a tablet."""
        if hasattr(request, "languages"):
            with suppress(OperationalError, InterfaceError):  # the view will meet it, and say so
                if _is_offered(chosen := getattr(request.user, "language", "")):
                    switch_to(chosen)


def _remember(request: HttpRequest, response: HttpResponse, asked_for: str) -> None:
    person = getattr(request, "user", None)
    if not isinstance(person, Participant):
        return
    if (chosen := request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME)) is not None:
        # It was chosen before signing in, and must not wait for the browser's next user.
        response.delete_cookie(settings.LANGUAGE_COOKIE_NAME, samesite="Lax")
        if _is_offered(chosen) and not person.language:
            _store(person, language=chosen)
    elif "Accept-Language" in request.headers and not hasattr(request, "tablet"):
        _store(person, browser_language="" if asked_for == ENGLISH else asked_for)


def _store(person: Participant, **values: str) -> None:
    if any(getattr(person, name) != value for name, value in values.items()):
        Participant.objects.filter(pk=person.pk).update(**values)


def _is_offered(language: str) -> bool:
    return language in dict(settings.LANGUAGES)
