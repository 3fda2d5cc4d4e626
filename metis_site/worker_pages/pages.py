"""What all the worker's pages share."""

from collections.abc import Callable
from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.translation import gettext_lazy as _
from django.views.decorators.cache import never_cache

from metis_site.worker_pages import unsent

KEPT_BY_A_HOLD = _("It is closed. A legal hold postpones erasure, which follows when it ends.")

View = Callable[..., HttpResponse]


def worker_page(view: View) -> View:
    """No browser may keep one, since the next person to use it could press Back."""
    return never_cache(login_required(view))


def show(request: HttpRequest, name: str, title: str, **context: Any) -> HttpResponse:
    if "form" in context:
        unsent.mark(request, context["form"])
    return render(request, f"my/{name}.html", {"title": title, **context})


def done(request: HttpRequest, message: Any) -> HttpResponse:
    messages.success(request, message)
    return redirect("my:home")


def paged(request: HttpRequest, rows: Any, count: int | None = None) -> Page:
    paginator = Paginator(rows, 20)
    if count is not None:
        paginator.count = count
    return paginator.get_page(request.GET.get("page"))
