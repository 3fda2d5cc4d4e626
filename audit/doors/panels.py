"""Panels that one app adds to another's page, and the tags that every page may use.

A page offers a place with `{% panels "home" %}`, and knows nothing of what fills it. So no
template has to load the tags of an app above its own.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from django import template
from django.http import HttpRequest
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils.html import format_html_join

from audit.doors import pages, scope
from audit.doors.plain_words import for_a_page, name_in, plain
from audit.people import signatures

Fill = TypeVar("Fill", bound=Callable[..., dict[str, Any] | None])

register = template.Library()
register.filter("page_url", pages.page_url)
register.filter("elsewhere", scope.elsewhere)
register.filter("has_console", scope.has_console)
register.filter("plain", plain)
register.filter("for_a_page", for_a_page)
register.filter("name_in", name_in)


@register.filter
def typed_prose(request: HttpRequest) -> list[str]:
    """What was written in a console form, for a page that stands in for it. None of it is kept."""
    if not request.path.startswith(reverse("admin:index")):
        return []
    sent = (values for name, values in request.POST.lists() if name not in signatures.FIELDS)
    return [text for values in sent for text in values if len(text.split()) > 1]


@dataclass(frozen=True)
class Panel:
    template_name: str
    fill: Callable[..., dict[str, Any] | None]
    order: int

    def render(self, page: template.Context) -> str:
        wanted = inspect.signature(self.fill).parameters
        values = self.fill(**{name: page[name] for name in wanted if name in page})
        if values is None:
            return ""
        return render_to_string(self.template_name, values, page["request"])


PANELS: dict[str, list[Panel]] = defaultdict(list)


def panel(place: str, template_name: str, *, order: int) -> Callable[[Fill], Fill]:
    """Shows a template at a place, lowest order first.

    The function's parameters name what it needs from the page's context, such as `request` or
    `fragment`. It returns the template's context, or None to show nothing.
    """

    def add(fill: Fill) -> Fill:
        PANELS[place].append(Panel(template_name, fill, order))
        PANELS[place].sort(key=lambda one: one.order)
        return fill

    return add


@register.simple_tag(takes_context=True)
def panels(context: template.Context, place: str) -> str:
    drawn = (one.render(context) for one in PANELS[place])
    return format_html_join("\n", "{}", ((html,) for html in drawn if html))


# What waits for a person on Home. It is from all of their workspaces, so that nothing is missed.

LISTED = 8


class Task(NamedTuple):
    workspace_id: str
    url: str
    title: Any
    detail: Any = ""
    badge: Any = ""
    is_urgent: bool = False


Waiting = tuple[int, Sequence[Task]]  # how many there are, and the first of them
FindWaiting = Callable[[HttpRequest], Waiting]


def waiting(heading: Any, list_name: str, *, order: int) -> Callable[[FindWaiting], FindWaiting]:
    """Lists tasks on Home, if there are any. `list_name` reverses to the page that has them all."""

    def add(find: FindWaiting) -> FindWaiting:
        @panel("home.waiting", "console/waiting.html", order=order)
        def fill(request: HttpRequest) -> dict[str, Any] | None:
            count, tasks = find(request)
            placed = [(task, scope.elsewhere(request, task.workspace_id)) for task in tasks]
            shown = {"heading": heading, "list_name": list_name, "count": count, "tasks": placed}
            return shown if tasks else None

        return find

    return add
