"""The admin site. It admits by role in a workspace, and never by staff or superuser status."""

from typing import Any

from django.contrib import admin
from django.contrib.auth.views import redirect_to_login
from django.db import models
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

APP_ORDER = ["review", "retrieval", "fragments", "audit", "metis_site"]


class ConsoleSite(admin.AdminSite):
    site_header = site_title = _("Metis")
    index_title = _("Waiting for me")
    site_url = None

    def register(self, model_or_iterable: Any, admin_class: Any = None, **options: Any) -> None:
        """Leave out libraries' own pages, such as groups, which know nothing of workspaces."""
        if isinstance(model_or_iterable, models.base.ModelBase):
            model_or_iterable = [model_or_iterable]
        ours = [model for model in model_or_iterable if model._meta.app_label in APP_ORDER]
        super().register(ours, admin_class, **options)

    def has_permission(self, request: HttpRequest) -> bool:
        from audit.console.scope import has_console  # models cannot load as early as this module

        return has_console(request)

    def login(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        if request.user.is_authenticated:
            return redirect("front_door")
        return redirect_to_login(request.GET.get("next", "/"))

    def get_app_list(self, request: HttpRequest, app_label: str | None = None) -> list[Any]:
        apps = super().get_app_list(request, app_label)
        registered = list(self._registry)
        for app in apps:
            app["models"].sort(key=lambda page: registered.index(page["model"]))
        return sorted(apps, key=lambda app: APP_ORDER.index(app["app_label"]))
