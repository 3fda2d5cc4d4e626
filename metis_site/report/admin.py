"""The report in the console, and its download."""

from datetime import timedelta

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.http import content_disposition_header
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import VerbForm, day
from audit.doors.pages import ConsolePage, register_page
from audit.people.roles import READERS
from metis_site.report import figures, page, today
from retrieval.admin.trial import trial_query
from retrieval.escalations import OVERSEERS

USUAL_DAYS = 90


class PeriodForm(VerbForm):
    first_day = day(_("From"))
    last_day = day(_("To"))


@register_page
class ReportPage(ConsolePage):
    name, route, title = "report", "metis_site/report/", _("Report")
    seen_by = OVERSEERS

    def get(self, request: HttpRequest) -> HttpResponse:
        workspace = scope.here(request)
        last = timezone.localdate()
        usual = {"first_day": last - timedelta(USUAL_DAYS - 1), "last_day": last}
        form = PeriodForm(request, data=usual | request.GET.dict())
        actor = scope.actor_in(request, workspace)
        report = form.attempt(lambda: figures.make_report(actor, **form.given(*usual)))
        if report and "download" in request.GET:
            name = f"metis-report-{workspace.pk}-{report.first_day}-to-{report.last_day}.html"
            headers = {"Content-Disposition": content_disposition_header(True, name)}
            return HttpResponse(page.as_file(report), headers=headers)
        shown = page.context(report) if report else {}
        now = today.of_workspace(workspace.pk)
        now["gaps"] = [
            (gap, trial_query(workspace, {**gap.situation, "risk_class": "low"}))
            for gap in now["gaps"]
        ]
        shown |= {"today": now, "may_read": scope.holds(request, workspace.pk, *READERS)}
        return self.show("report/console.html", form=form, workspace=workspace, **shown)
