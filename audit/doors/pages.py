"""The base of every console page: stock lists, and detail pages that only verbs can change."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, ClassVar, NoReturn, TypeVar

from django.contrib import admin, messages
from django.contrib.admin.views.main import ChangeList
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.shortcuts import redirect
from django.template.response import TemplateResponse
from django.urls import URLPattern, path, reverse
from django.utils.translation import gettext_lazy as _
from django.views import View

from audit.doors import scope
from audit.doors.forms import VerbForm
from audit.doors.plain_words import as_labels
from audit.people.roles import READERS, Role

COUNTED_MOST = 10_000


def page_url(row: Model, action: str = "change") -> str:
    return reverse(f"admin:{row._meta.app_label}_{row._meta.model_name}_{action}", args=[row.pk])


def labels_of(name: str, heading: Any) -> Any:
    """A list's column for a field that may hold a code, such as centrifugal_pump."""
    return admin.display(
        lambda _admin, row: as_labels(getattr(row, name)), description=heading, ordering=name
    )


class CappedPaginator(Paginator):
    """Counting a million rows would cost more than showing a page of them."""

    @cached_property
    def count(self) -> int:
        rows: Any = self.object_list
        return int(rows.order_by().values("pk")[:COUNTED_MOST].count())

    @property
    def is_capped(self) -> bool:
        return self.count == COUNTED_MOST


class WorkspaceList(ChangeList):
    """A list holds the rows of the chosen workspace."""

    def get_filters_params(self, params: Any = None) -> dict[str, Any]:
        return {n: v for n, v in super().get_filters_params(params).items() if n != "workspace"}

    def get_queryset(self, request: HttpRequest, exclude_parameters: Any = None) -> QuerySet:
        rows: QuerySet = super().get_queryset(request, exclude_parameters)
        return rows.filter(workspace=scope.here(request))


class OpenFilter(admin.SimpleListFilter):
    """A queue shows what is waiting unless asked for more."""

    title = _("state")
    parameter_name = "show"
    usual = _("Waiting")

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, Any]]:
        return [("closed", _("Closed")), ("all", _("All"))]

    def choices(self, changelist: Any) -> Iterator[Any]:
        waiting, *others = super().choices(changelist)
        yield {**waiting, "display": self.usual}
        yield from others

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if self.value() == "all":
            return queryset
        return queryset.filter(closed_at__isnull=self.value() != "closed")


class ConsoleAdmin(admin.ModelAdmin):
    """The stock add, change, delete and history views would write or read around the verbs.

    So none of them runs. A subclass gives `detail`, and may give `add` and `actions_on_one`.
    """

    seen_by: ClassVar[tuple[Role, ...]] = READERS
    added_by: ClassVar[tuple[Role, ...]] = ()
    actions_on_one: ClassVar[tuple[str, ...]] = ()  # methods, each served at <pk>/<name>/
    purpose: Any = ""
    when_empty: Any = ""

    actions = None
    change_list_template = "console/list.html"
    list_filter: ClassVar[Any] = []
    list_per_page = 50
    list_max_show_all = 0
    ordering = ["-pk"]
    paginator = CappedPaginator
    show_facets = admin.ShowFacets.NEVER
    show_full_result_count = False

    def detail(self, request: HttpRequest, row: Any) -> HttpResponse:
        raise Http404

    def add(self, request: HttpRequest) -> HttpResponse:
        raise Http404

    @admin.display(description=_("id"))
    def ref(self, row: Any) -> Any:
        return row.ref

    def prepare_rows(self, request: HttpRequest, rows: list[Any]) -> None:
        """A subclass may add to a list's rows what is cheaper to find for the whole page."""

    def get_changelist(self, request: HttpRequest, **kwargs: Any) -> type[ChangeList]:
        return WorkspaceList

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        self.prepare_rows(request, list(listing.result_list))  # which keeps the rows that it read
        return listing

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        rows = super().get_queryset(request)
        return rows.filter(workspace__in=scope.workspace_ids(request, *self.seen_by))

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet, search_term: str
    ) -> tuple[QuerySet, bool]:
        """SQLite keeps JSON with accents escaped, so a machine's name is sought that way too."""
        found, has_repeats = super().get_search_results(request, queryset, search_term)
        if not search_term.isascii():
            found |= super().get_search_results(request, queryset, json.dumps(search_term)[1:-1])[0]
        return found, has_repeats

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        """A typed URL could otherwise filter by any column, and so read it."""
        for offered in self.list_filter:
            name = getattr(offered, "parameter_name", offered)
            if lookup in (name, *(f"{name}__{how}" for how in ("exact", "gte", "lt", "isnull"))):
                return True
        return False

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return bool(scope.workspace_ids(request, *self.seen_by))

    def has_add_permission(self, request: HttpRequest) -> bool:
        return bool(scope.workspace_ids(request, *self.added_by))

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    def get_urls(self) -> list[URLPattern]:
        def route(pattern: str, view: Callable[..., HttpResponse], name: str) -> URLPattern:
            name = f"{self.opts.app_label}_{self.opts.model_name}_{name}"
            return path(pattern, self.admin_site.admin_view(view), name=name)

        on_one = {"change": self.detail} | {n: getattr(self, n) for n in self.actions_on_one}
        return [
            route("", self.changelist_view, "changelist"),
            route("add/", self._add, "add"),
            *(route(f"<int:pk>/{n}/", self._on_one(view), n) for n, view in on_one.items()),
        ]

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        scope.enter_with(request, *self.seen_by)
        context = {"title": None, "page": self}  # its tab names it
        return super().changelist_view(request, context | (extra_context or {}))

    def show(self, request: HttpRequest, template: str, title: Any, **context: Any) -> HttpResponse:
        shared = self.admin_site.each_context(request) | {"title": title}
        return TemplateResponse(request, template, shared | context)

    def show_form(
        self, request: HttpRequest, form: VerbForm, title: Any, button: Any, **context: Any
    ) -> HttpResponse:
        return self.show(request, "console/form.html", title, form=form, button=button, **context)

    def done(self, request: HttpRequest, message: Any, then: Model | None = None) -> HttpResponse:
        messages.success(request, message)
        listing = f"admin:{self.opts.app_label}_{self.opts.model_name}_changelist"
        return redirect(page_url(then) if then else listing)

    def require(self, request: HttpRequest, row: Any, *roles: Role) -> None:
        """Checks a role before a form is shown, so that nobody fills one in only to be refused."""
        if not scope.holds(request, row.workspace_id, *roles):
            raise PermissionDenied

    def _add(self, request: HttpRequest) -> HttpResponse:
        scope.enter_with(request, *self.added_by)
        return self.add(request)

    def _on_one(
        self, view: Callable[[HttpRequest, Any], HttpResponse]
    ) -> Callable[..., HttpResponse]:
        def scoped(request: HttpRequest, pk: int) -> HttpResponse:
            for row in self.get_queryset(request).filter(pk=pk):
                scope.enter(request, row.workspace_id)
                return view(request, row)
            raise Http404

        return scoped


# Console pages that are no list of rows, such as "Try the gate".

PAGES: list[type["ConsolePage"]] = []
Page = TypeVar("Page", bound=type["ConsolePage"])


def register_page(page: Page) -> Page:
    """Have the admin site serve a page. `metis_site/console/menu.py` gives it a tab."""
    PAGES.append(page)
    return page


class ConsolePage(View):
    name: ClassVar[str]  # reversed as admin:NAME
    route: ClassVar[str]  # under /admin/. A page under a tab's route belongs to that tab
    title: ClassVar[Any] = None
    seen_by: ClassVar[tuple[Role, ...]] = READERS

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not scope.workspace_ids(request, *self.seen_by):
            raise PermissionDenied
        if self.title:  # a page with none is about a row, and enters that row's workspace
            scope.enter_with(request, *self.seen_by)
        return super().dispatch(request, *args, **kwargs)

    def http_method_not_allowed(self, request: HttpRequest, *args: Any, **kwargs: Any) -> NoReturn:
        raise Http404  # as on the console's other pages

    def show(self, template: str, **context: Any) -> HttpResponse:
        shared = admin.site.each_context(self.request) | {"title": self.title}
        return TemplateResponse(self.request, template, shared | context)
