"""Console pages for finding patterns in a log, and for where to ask."""

from typing import Any

from django import forms
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.forms import LinesField, VerbForm
from audit.doors.pages import ConsolePage, register_page
from fragments.discovery.logs import MOST_BYTES_READ_WHOLE
from fragments.discovery.patterns import ASKERS
from fragments.models import Pattern, Question
from metis_site.insight import logs, topics

TOPICS_SHOWN = 25


class SeveralFiles(forms.FileField):
    """Gives each file's name and content."""

    class Widget(forms.FileInput):
        allow_multiple_selected = True

    widget = Widget

    def clean(self, data: Any, initial: Any = None) -> list[tuple[str, bytes]]:
        if sum(file.size for file in data or ()) > MOST_BYTES_READ_WHOLE:
            said = _("The limit here is %s MB. The site's operator can read a larger log.")
            raise forms.ValidationError(said % (MOST_BYTES_READ_WHOLE // 10**6))
        files = map(super().clean, data or [None])
        return [(file.name, file.read()) for file in files if file]


class LogForm(VerbForm):
    file = SeveralFiles(
        label=_("The log"),
        help_text=_("One or more files of a historian's export, or of a table of jobs."),
    )
    events = SeveralFiles(label=_("An operator journal or alarm log"), required=False)
    action = forms.CharField(
        label=_("The action"),
        required=False,
        help_text=_(
            "Such as Speed SP falls, or Mode=manual. Leave it empty to choose among the tags."
        ),
    )
    before = forms.CharField(
        label=_("How long before it to look"),
        required=False,
        help_text=_(
            "Such as 90 s or 5 min. Left empty, a few are tried. 0 reads each row as a job."
        ),
    )
    include = LinesField(
        label=_("Columns to include"),
        help_text=_(
            "One on each line: columns of words or codes that name nobody, such as Material. "
            "Their values may then be shown and kept."
        ),
    )
    ignore = LinesField(
        label=_("Columns to ignore"),
        help_text=_(
            "One on each line: any that follow from the action, or could point to a person."
        ),
    )
    procedure = forms.CharField(label=_("The procedure that it departs from"), required=False)
    sheet = forms.CharField(label=_("The sheet, if there are several"), required=False)
    long = forms.CharField(
        label=_("The columns of time, tag and value"),
        required=False,
        help_text=_("As TIME,TAG,VALUE. Only for a row for each tag, under unusual headings."),
    )


class DismissalForm(VerbForm):
    dismiss = forms.CharField(widget=forms.HiddenInput)
    reason = forms.CharField(label=_("Why is it not worth asking?"))


@register_page
class TopicsPage(ConsolePage):
    name, route, title = "where_to_ask", "fragments/where-to-ask/", _("Where to ask")
    seen_by = ASKERS

    def get(self, request: HttpRequest) -> HttpResponse:
        workspace = scope.here(request)
        dismissed = "dismissed" in request.GET
        found = topics.list_topics(scope.actor_in(request, workspace), dismissed=dismissed)
        page = Paginator(found, TOPICS_SHOWN).get_page(request.GET.get("page"))
        patterns = _by_ref(Pattern, workspace.pk, [topic.pattern_id for topic in page])
        questions = _by_ref(Question, workspace.pk, [topic.question_id for topic in page])
        return self.show(
            "discovery/topics.html",
            workspace=workspace,
            dismissed=dismissed,
            page=page,
            rows=[(t, patterns.get(t.pattern_id), questions.get(t.question_id)) for t in page],
        )

    def post(self, request: HttpRequest) -> HttpResponse:
        actor, sent = scope.actor_in(request, scope.here(request)), request.POST
        if "restore" in sent:
            topic = topics.restore_topic(actor, topic_id=sent["restore"])
            messages.success(request, _("Back on the list: %s") % topic.title)
            return redirect(request.get_full_path())
        form = DismissalForm(request)
        form.keep_workspace()
        if dismissed := form.attempt(
            lambda: topics.dismiss_topic(actor, topic_id=sent["dismiss"], **form.given("reason"))
        ):
            messages.success(request, _("Dismissed: %s") % dismissed.title)
            return redirect(request.get_full_path())
        return self.show("console/form.html", form=form, button=_("Dismiss it"))


@register_page
class DiscoverPage(ConsolePage):
    name, route, title = "discover", "fragments/discover/", _("Find patterns in a log")
    seen_by = ASKERS

    def get(self, request: HttpRequest) -> HttpResponse:
        sent = request.POST.copy()
        sent["action"] = sent.get("chosen") or sent.get("action", "")  # a tag's button
        form = LogForm(request, data=sent if request.POST else None, files=request.FILES or None)
        form.keep_workspace()

        def read(verb: Any, *more: str) -> Any:
            given = form.given("events", "long", "include", "sheet", *more)
            return verb(form.actor, files=form.cleaned_data["file"], **given)

        if not sent["action"]:
            tags = form.attempt(lambda: read(logs.list_tags))
            return self.show("discovery/discover.html", form=form, tags=tags)
        found = form.attempt(lambda: read(logs.discover, "action", "before", "ignore", "procedure"))
        refs = [one.pattern_id for one in found.patterns] if found else []
        rows = _by_ref(Pattern, form.cleaned_data["workspace"].pk, refs) if refs else {}
        return self.show(
            "discovery/discover.html", form=form, found=found, patterns=[*map(rows.get, refs)]
        )

    post = get


def _by_ref(model: Any, workspace_id: str, refs: list[str | None]) -> dict[str | None, Any]:
    numbers = [model.number_in(ref) for ref in refs if ref]
    return {
        row.ref: row for row in model.objects.filter(workspace=workspace_id, number__in=numbers)
    }
