"""Console pages that are no list of rows, such as "Try the gate"."""

from typing import Any, ClassVar, NoReturn, TypeVar

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.http import Http404, HttpRequest, HttpResponse
from django.http.response import HttpResponseBase
from django.template.response import TemplateResponse
from django.views import View

from audit.console import scope
from audit.models import Workspace
from audit.people.roles import READERS, Role

PAGES: list[type["ConsolePage"]] = []
Page = TypeVar("Page", bound=type["ConsolePage"])


def register_page(page: Page) -> Page:
    """Have the admin site serve a page and, if it has a title, list it in its app's menu."""
    PAGES.append(page)
    return page


class ConsolePage(View):
    name: ClassVar[str]  # reversed as admin:NAME
    route: ClassVar[str]  # under /admin/. It begins with the app whose menu lists the page
    title: ClassVar[Any] = None
    seen_by: ClassVar[tuple[Role, ...]] = READERS

    @classmethod
    def is_open_to(cls, request: HttpRequest) -> bool:
        return bool(scope.workspace_ids(request, *cls.seen_by))

    def dispatch(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponseBase:
        if not self.is_open_to(request):
            raise PermissionDenied
        return super().dispatch(request, *args, **kwargs)

    def http_method_not_allowed(self, request: HttpRequest, *args: Any, **kwargs: Any) -> NoReturn:
        raise Http404  # as on the console's other pages

    def show(self, template: str, **context: Any) -> HttpResponse:
        shared = admin.site.each_context(self.request) | {"title": self.title}
        return TemplateResponse(self.request, template, shared | context)

    def chosen_workspace(self) -> tuple[Workspace, list[Workspace]]:
        """The workspace whose tab is open, and all the workspaces that have a tab."""
        mine = list(scope.workspaces(self.request, *self.seen_by))
        for workspace in mine:
            if workspace.pk == self.request.GET.get("workspace", mine[0].pk):
                return workspace, mine
        raise Http404
