"""The admin site. It admits by role in a workspace, and never by staff or superuser status."""

from functools import wraps
from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.core.exceptions import PermissionDenied
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import path, reverse
from django.utils.translation import gettext_lazy as _

APPS = ["review", "retrieval", "fragments", "audit", "metis_site"]


class ConsoleSite(admin.AdminSite):
    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Leave out libraries' own pages, such as groups, which know nothing of workspaces."""
        if isinstance(model_or_iterable, models.base.ModelBase):
            model_or_iterable = [model_or_iterable]
        ours = [model for model in model_or_iterable if model._meta.app_label in APPS]
        super().register(ours, admin_class, **options)

    def has_permission(self, request: HttpRequest) -> bool:
        from audit.doors.scope import has_console  # models cannot load as early as this module

        return has_console(request)

    def admin_view(self, view: Any, cacheable: bool = False) -> Any:
        """Whoever sends a form after losing their role or their session must hear of it."""
        guarded = super().admin_view(view, cacheable)

        @wraps(guarded)
        def answered(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
            is_logout = request.path == reverse("admin:logout")
            if request.method == "POST" and not (is_logout or self.has_permission(request)):
                if request.user.is_authenticated:
                    raise PermissionDenied
                said = _("Nothing was saved, because you were signed out.")
                return TemplateResponse(request, "refused.html", {"sentence": said}, status=403)
            response: HttpResponse = guarded(request, *args, **kwargs)
            return response

        return answered

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.user.is_authenticated:
            return redirect("front_door")
        return redirect_to_login(request.GET.get("next", "/"))

    def get_urls(self) -> list[Any]:
        from audit.doors.pages import PAGES

        views: list[Any] = [(page, self.admin_view(page.as_view())) for page in PAGES]
        return [path(page.route, view, name=page.name) for page, view in views] + super().get_urls()

    def each_context(self, request: HttpRequest) -> dict[str, Any]:
        from metis_site.console import menu

        shown = menu.around(request) if self.has_permission(request) else None
        return {"menu": shown, "is_nav_sidebar_enabled": True}

    def index(self, request: HttpRequest, extra_context: Any = None) -> TemplateResponse:
        from audit.doors import scope

        scope.enter_with(request, *scope.CONSOLE_ROLES)
        context = self.each_context(request) | {"title": _("Waiting for me")}
        return TemplateResponse(request, "admin/index.html", context)

    def app_index(self, request: HttpRequest, app_label: str, extra_context: Any = None) -> Any:
        return redirect("admin:index")
