"""Panels that one app adds to another's page, and the tags that every page may use.

A page offers a place with `{% panels "home" %}`, and knows nothing of what fills it. So no
template has to load the tags of an app above its own.
"""

import inspect
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from django import template
from django.template.loader import render_to_string
from django.utils.html import format_html_join

from audit.doors import pages, scope
from audit.models import Participant

Fill = TypeVar("Fill", bound=Callable[..., dict[str, Any] | None])

register = template.Library()
register.filter("page_url", pages.page_url)
register.filter("has_console", scope.has_console)
register.filter("name_in", Participant.name_in)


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
    return format_html_join("\n", "{}", ((one.render(context),) for one in PANELS[place]))
