"""A session on a shared tablet: the worker's pages only, short, and leaving nothing behind.

These rules follow the tablet, however the person signed in. A PIN makes no Django sign-in: only
this middleware knows whose session it is, so away from the tablet that session is nobody's.
"""

import time
from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import rotate_token
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.translation import get_language_from_request
from django.utils.translation import gettext as _

from audit.db.upkeep import database_unavailable
from audit.doors.language import in_language
from audit.models import Participant
from metis_site.entry import tablets
from metis_site.entry.models import Tablet
from metis_site.middleware import unavailable_page
from metis_site.workers.languages import language_for

COOKIE = "metis_tablet"
COOKIE_LASTS = timedelta(days=400)  # the most that browsers allow; each sign-in renews it

_VISIT, _BY_PIN = "tablet_visit", "tablet_pin"
_OPEN_NAMESPACES = ("my", "entry")
_OPEN_VIEWS = ("front_door", "login", "login_code", "logout", "set_language")


def tablet_of(request: HttpRequest) -> Tablet | None:
    return getattr(request, "tablet", None)


def sign_in_by_pin(request: HttpRequest, person: Participant) -> None:
    sign_out(request)
    rotate_token(request)
    request.session[_BY_PIN] = [person.pk, person.get_session_auth_hash()]
    request.user = person


def is_by_pin(request: HttpRequest) -> bool:
    return _BY_PIN in request.session


def sign_out(request: HttpRequest) -> None:
    auth.logout(request)
    _drop_messages(request)


def remember(response: HttpResponse, cookie: str) -> None:
    secure = settings.SESSION_COOKIE_SECURE
    response.set_cookie(COOKIE, cookie, COOKIE_LASTS, secure=secure, httponly=True, samesite="Lax")


class TabletMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            return self._respond(request)
        except (OperationalError, InterfaceError) as error:  # `RefusalMiddleware` sees only views'
            with in_language(get_language_from_request(request)):
                return unavailable_page(database_unavailable(error))

    def _respond(self, request: HttpRequest) -> HttpResponse:
        cookie = request.COOKIES.get(COOKIE)
        tablet = tablets.with_cookie(cookie) if cookie else None
        if tablet is None:
            return self._elsewhere(request)
        vars(request).update(tablet=tablet, idle_seconds=settings.METIS_TABLET_IDLE_SECONDS)
        response = self._on_the_tablet(request, tablet)
        if request.user.is_authenticated:
            request.session[_VISIT] = [tablet.pk, time.time()]
            request.session.set_expiry(0)
        add_never_cache_headers(response)
        return response

    def process_view(self, request: HttpRequest, *_view: Any) -> HttpResponse | None:
        match = request.resolver_match
        if not (match and tablet_of(request)):
            return None
        space = match.namespace.partition(":")[0]
        if match.view_name == "my:download":
            said = _("The file would stay on this shared tablet. Download it on another device.")
        elif space not in _OPEN_NAMESPACES and match.view_name not in _OPEN_VIEWS:
            said = _("A shared tablet shows only the worker's pages. Use another device for this.")
        elif match.view_name == "logout":
            _drop_messages(request)
            return None
        elif match.view_name == "login" and "password" not in request.GET:
            return _to_sign_in(request)
        elif space == "my" and request.method == "POST" and not request.user.is_authenticated:
            return _to_sign_in(request)  # what was typed must not wait for the next person
        else:
            return None
        return render(request, "refused.html", {"sentence": said}, status=403)

    def _elsewhere(self, request: HttpRequest) -> HttpResponse:
        """The tablet may have been revoked, or its cookie removed to get round these rules."""
        if settings.SESSION_COOKIE_NAME in request.COOKIES and _VISIT in request.session:
            sign_out(request)
            return redirect("entry:tablet")
        return self.get_response(request)

    def _on_the_tablet(self, request: HttpRequest, tablet: Tablet) -> HttpResponse:
        if is_by_pin(request) or request.user.is_authenticated:
            if (person := _still_there(request, tablet)) is None:
                sign_out(request)
                return redirect("entry:tablet")
            person.as_worker_only = True
            request.user = person
        response = self.get_response(request)
        failed_csrf = request.method == "POST" and "csrf_processing_done" not in vars(request)
        if response.status_code == 403 and failed_csrf:
            # It may be the last person's form, sent again from the browser's history.
            with in_language(language_for(request)):
                messages.warning(request, _("That page was out of date, so nothing was saved."))
            return redirect("my:home" if request.user.is_authenticated else "entry:tablet")
        return response


def _still_there(request: HttpRequest, tablet: Tablet) -> Participant | None:
    where, last_seen = request.session.get(_VISIT, (None, 0))
    if where != tablet.pk or abs(time.time() - last_seen) > settings.METIS_TABLET_IDLE_SECONDS:
        return None
    pk, password_mark = request.session.get(_BY_PIN, (request.user.pk, None))
    person = Participant.objects.filter(pk=pk, is_active=True).first()
    return person if person and password_mark in (None, person.get_session_auth_hash()) else None


def _to_sign_in(request: HttpRequest) -> HttpResponse:
    """It keeps `next`, so that a scanned label still leads to its machine."""
    query = {"next": request.GET["next"]} if "next" in request.GET else None
    return redirect(reverse("entry:tablet", query=query))


def _drop_messages(request: HttpRequest) -> None:
    """They wait in a cookie, and so would be shown to the next person."""
    list(messages.get_messages(request))
