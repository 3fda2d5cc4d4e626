"""What all the worker's pages share, such as keeping typed words when a form is not taken."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import quote

from cryptography.fernet import Fernet, InvalidToken
from django import forms
from django.conf import settings
from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core import signing
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.cache import add_never_cache_headers
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from audit.doors import scope
from audit.doors.language import in_language
from audit.people.roles import Role
from metis_site.workers.languages import language_for

KEPT_BY_A_HOLD = _("It is closed. A legal hold postpones erasure, which follows when it ends.")

View = Callable[..., HttpResponse]


def worker_page(view: View) -> View:
    """No browser may keep one, since the next person to use it could press Back."""
    return never_cache(login_required(view))


def show(request: HttpRequest, name: str, title: str, **context: Any) -> HttpResponse:
    if "form" in context:
        mark_writer(request, context["form"])
    return render(request, f"my/{name}.html", {"title": title, **context})


def done(request: HttpRequest, message: Any) -> HttpResponse:
    messages.success(request, message)
    return redirect("my:home")


def paged(request: HttpRequest, rows: Any, count: int | None = None) -> Page:
    paginator = Paginator(rows, 20)
    if count is not None:
        paginator.count = count
    return paginator.get_page(request.GET.get("page"))


# Gives typed words back to their writer when a form could not be taken.
#
# Nobody has consented to these words being kept, and the next person at a shared browser must not
# see them. So each form says whom it was drawn for, and only that person gets them back. While they
# sign in again the words wait encrypted in the session, and the key is in a cookie alone.

WAITS_SECONDS = 3_600
# The boxes that hold a person's own words. Know-how comes before what is said about it.
KNOW_HOW = ("account", "corrected_text", "words", "proposed_correction")
PROSE = (*KNOW_HOW, "work_as_imagined", "free_text", "rationale")

_WRITER = "typed_by"
_HELD = "metis_unsent"  # names both the session's entry and the cookie
_SENT = "metis_sent"  # tells typed.js to forget its copy of a form


def mark_writer(request: HttpRequest, form: forms.Form) -> None:
    """Have a form say whom it was drawn for, in a way that nobody else can."""
    signed = signing.dumps(request.user.pk, salt=_WRITER)
    form.fields[_WRITER] = forms.CharField(widget=forms.HiddenInput, required=False, initial=signed)


def typed_in(data: QueryDict, names: tuple[str, ...] = PROSE) -> list[str]:
    """Someone who said no wants nothing back."""
    return [] if "dismiss" in data else [t for name in names if (t := data.get(name, "").strip())]


def restore_typed_words(request: HttpRequest, why: str, status: int = 409) -> HttpResponse:
    """The page for words that were sent to something which has closed. It stores nothing."""
    context = {
        "title": gettext("What you typed"),
        "why": why,
        "typed": typed_in(request.POST),
        "know_how": next(iter(typed_in(request.POST, KNOW_HOW)), ""),
        "is_worker": bool(scope.workspace_ids(request, Role.WORKER)),
    }
    response = render(request, "my/handed_back.html", context, status=status)
    add_never_cache_headers(response)
    return response


@never_cache
@login_required
def unsent(request: HttpRequest) -> HttpResponse:
    held = _held_for_this_person(request)
    if held is None or request.method == "POST":
        request.session.pop(_HELD, None)
        return redirect("my:home")
    data = QueryDict(held["form"])
    context = {
        "title": gettext("What you typed"),
        "typed": typed_in(data),
        "action": held["path"],
        "fields": [(name, value) for name, values in data.lists() for value in values],
    }
    return render(request, "my/unsent.html", context)


class UnsentWordsMiddleware:
    """It goes before any middleware that ends a session, so that it sees the result."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponse]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        response = self.get_response(request)
        if request.method != "POST" or not request.path.startswith(reverse("my:home")):
            return response
        if response.status_code not in (200, 302, 403, 404):  # the form may not even be readable
            return response
        if (writer := _writer(request.POST)) is None:
            return response
        if response.status_code == 302 and writer == request.user.pk:
            page, secure = quote(request.get_full_path(), safe=""), settings.SESSION_COOKIE_SECURE
            response.set_cookie(_SENT, page, secure=secure, samesite="Lax")
        if not typed_in(request.POST):
            return response
        if not request.user.is_authenticated:
            with in_language(language_for(request)):
                said = gettext("You were signed out. Sign in again to get back what you typed.")
            messages.warning(request, said)
            to_sign_in = response if response.status_code == 302 else redirect("my:unsent")
            return _hold(request, writer, to_sign_in)
        if writer != request.user.pk:
            return response
        if response.status_code == 403 and not getattr(request, "csrf_processing_done", False):
            return _hold(request, writer, redirect("my:unsent"))  # they signed in from another tab
        request.session.pop(_HELD, None)
        if response.status_code in (403, 404):
            with in_language(language_for(request)):
                why = gettext("That is no longer open to you, so this was not saved.")
                return restore_typed_words(request, why, response.status_code)
        return response

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponse | None:
        """Whichever way they sign in, and wherever that leads, their words come first."""
        is_ours = request.resolver_match and request.resolver_match.namespace == "my"
        if not (is_ours and request.method == "GET" and view is not unsent):
            return None
        return redirect("my:unsent") if _held_for_this_person(request) else None


def _writer(data: QueryDict) -> int | None:
    try:
        return int(signing.loads(data.get(_WRITER, ""), salt=_WRITER))
    except signing.BadSignature:
        return None


def _hold(request: HttpRequest, writer: int, response: HttpResponse) -> HttpResponse:
    form, key = request.POST.copy(), Fernet.generate_key()
    form.pop("csrfmiddlewaretoken", None)
    held = {"writer": writer, "path": request.get_full_path(), "form": form.urlencode()}
    request.session[_HELD] = Fernet(key).encrypt(json.dumps(held).encode()).decode()
    response.set_cookie(
        _HELD,
        key.decode(),
        max_age=WAITS_SECONDS,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Lax",
    )
    return response


def _held_for_this_person(request: HttpRequest) -> dict[str, Any] | None:
    """Words that have waited too long, or that someone else typed, are thrown away."""
    if _HELD not in request.session or not request.user.is_authenticated:
        return None
    try:
        opened = Fernet(request.COOKIES.get(_HELD, "")).decrypt(
            request.session[_HELD], ttl=WAITS_SECONDS
        )
    except (InvalidToken, ValueError):
        opened = b"{}"
    held: dict[str, Any] = json.loads(opened)
    if held.get("writer") == request.user.pk:
        return held
    del request.session[_HELD]
    return None
