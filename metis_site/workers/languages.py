"""Which language a person reads: the one that they chose, or else their browser's."""

from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

from django.conf import settings
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import translation
from django.utils.cache import patch_vary_headers
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from audit.doors.language import ENGLISH, in_language
from audit.models import Participant
from audit.refusals import InvalidInput

# Every other path is in English, whatever the browser asks for.
TRANSLATED_PATHS = ("/my/", "/accounts/", "/join/", "/tablet/")


def language_of(person: Participant | None) -> str:
    """The language of a person's notices. One that the plant has since removed is passed over."""
    known = (person.language, person.browser_language) if person else ()
    return next(filter(_is_offered, known), ENGLISH)


def language_for(request: HttpRequest) -> str:
    """The language of a page. Who is signed in is known only after `TabletMiddleware`."""
    if not request.path.startswith(TRANSLATED_PATHS):
        return ENGLISH
    with suppress(OperationalError, InterfaceError):  # the view will meet it, and say so
        if _is_offered(chosen := getattr(request.user, "language", "")):
            return chosen
    return translation.get_language_from_request(request)


def note_slip(person: Participant, language: str) -> None:
    """Until their own browser is heard from, it is the best guess at what they read."""
    _store(person, browser_language="" if language == ENGLISH else language)


def of_the_slip(request: HttpRequest, person: Participant) -> AbstractContextManager[None]:
    """It counts as a choice made before signing in, unless the reader has made one."""
    if not request.user.is_authenticated and (printed := language_of(person)) != ENGLISH:
        request.COOKIES.setdefault(settings.LANGUAGE_COOKIE_NAME, printed)
    return in_language(language_for(request))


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
        _keep_until_sign_in(request, response, chosen)
    return response


class LanguageMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if not request.path.startswith(TRANSLATED_PATHS):
            return self.get_response(request)
        vars(request)["languages"] = settings.LANGUAGES
        with in_language(language := language_for(request)):
            response = self.get_response(request)
        response.headers.setdefault("Content-Language", language)
        patch_vary_headers(response, ["Accept-Language"])
        if response.status_code < 400:
            with suppress(OperationalError, InterfaceError):  # the next page will try again
                _remember(request, response)
        return response


def _remember(request: HttpRequest, response: HttpResponse) -> None:
    person, chosen = request.user, request.COOKIES.get(settings.LANGUAGE_COOKIE_NAME, "")
    if not isinstance(person, Participant):
        if _is_offered(chosen) and settings.LANGUAGE_COOKIE_NAME not in response.cookies:
            _keep_until_sign_in(request, response, chosen)
    elif chosen:
        # It was chosen before signing in, and must not wait for the browser's next user.
        response.delete_cookie(settings.LANGUAGE_COOKIE_NAME, samesite="Lax")
        if _is_offered(chosen) and not person.language:
            _store(person, language=chosen)
    elif "Accept-Language" in request.headers and not hasattr(request, "tablet"):
        asked_for = translation.get_language_from_request(request)
        _store(person, browser_language="" if asked_for == ENGLISH else asked_for)


def _keep_until_sign_in(request: HttpRequest, response: HttpResponse, language: str) -> None:
    """A tablet forgets the choice of someone who walks away, as soon as it would sign them out."""
    response.set_cookie(
        settings.LANGUAGE_COOKIE_NAME,
        language,
        getattr(request, "idle_seconds", settings.LANGUAGE_COOKIE_AGE),
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )


def _store(person: Participant, **values: str) -> None:
    if any(getattr(person, name) != value for name, value in values.items()):
        Participant.objects.filter(pk=person.pk).update(**values)


def _is_offered(language: str) -> bool:
    return language in dict(settings.LANGUAGES)
