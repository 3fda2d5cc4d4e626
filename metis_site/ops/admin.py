"""What Home tells an admin about the site: the first-run checklist, and a clock in doubt."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from audit.doors import scope
from audit.doors.pages import ConsolePage, register_page
from audit.doors.panels import panel
from audit.models import Chain
from audit.people.roles import Role
from metis_site.notifications.attempts import NotSent
from metis_site.ops import clock_leaps, first_run


@register_page
class MailTestPage(ConsolePage):
    name, route, seen_by = "test_mail", "metis_site/test-mail/", (Role.ADMIN,)

    def get(self, request: HttpRequest) -> HttpResponse:
        return redirect("admin:index")

    def post(self, request: HttpRequest) -> HttpResponse:
        person = scope.person(request)
        try:
            first_run.send_test_mail(person)
        except NotSent as failure:
            messages.error(request, _("The test was not sent. %s") % failure)
        else:
            said = _("The mail server accepted a test for %s. Check that it arrives.")
            messages.success(request, said % person.email)
        return redirect("admin:index")


@panel("home.waiting", "admin/first_run.html", order=80)
def first_run_checklist(request: HttpRequest) -> dict[str, Any] | None:
    workspace = scope.here(request)
    steps = first_run.steps(workspace.pk) if scope.holds(request, workspace.pk, Role.ADMIN) else []
    if (done := sum(step.is_done for step in steps)) == len(steps):
        return None
    return {
        "workspace": workspace,
        "steps": steps,
        "done": done,
        "may_load": scope.holds(request, workspace.pk, Role.REVIEWER),
        "has_a_mail_server": first_run.has_a_mail_server(),
    }


@panel("home.alarms", "timekeeping/home_panel.html", order=10)
def doubtful_clocks(request: HttpRequest) -> dict[str, Any]:
    mine = scope.workspace_ids(request, *scope.CONSOLE_ROLES)
    clocks = map(clock_leaps.status_of, Chain.objects.filter(pk__in=mine).order_by("pk"))
    return {"clocks": [status for status in clocks if status.advice]}
