"""What a console page says when the change that it made waits for the quorum."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _

from audit.console.pages import page_url
from fragments.models import WaitingChange
from fragments.quorum.results import ChangeReport


def say_what_waits(request: HttpRequest, waiting: list[ChangeReport]) -> HttpResponse:
    """Goes to the page of the first change."""
    refs = [str(report.change_id) for report in waiting]
    said = _("%(changes)s is not in force yet: it waits for the quorum.")
    for ref in refs:
        messages.warning(request, said % {"changes": ref})
    return redirect(page_url(WaitingChange.with_ref(waiting[0].workspace_id, refs[0]).get()))
