"""The button on the first-run checklist that sends an admin a test mail."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from audit.console import scope
from audit.console.plain_pages import ConsolePage, register_page
from audit.people.roles import Role
from metis_site.notifications.failures import NotSent
from metis_site.ops import first_run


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
