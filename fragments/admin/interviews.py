"""The interviewer's pages. Each shows only the interviews that this person holds."""

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.forms import VerbForm
from audit.console.plain_pages import ConsolePage, register_page
from fragments.admin.interview_forms import PassageForm, StartForm, TranscriptForm
from fragments.admin.interview_steps import conduct
from fragments.discovery import interviews
from fragments.discovery.interviews.access import INTERVIEWERS, InterviewRecord, led_by
from fragments.models import Interview

TURNS_SHOWN = 50


class InterviewerPage(ConsolePage):
    seen_by = INTERVIEWERS

    def post(self, request: HttpRequest, **path: Any) -> HttpResponse:
        response: HttpResponse = self.get(request, **path)  # type: ignore[attr-defined]
        return response

    def interview(self, pk: int) -> Interview:
        return get_object_or_404(led_by(scope.person(self.request)), pk=pk)

    def open(self, form: StartForm, begun: InterviewRecord) -> HttpResponse:
        row = Interview.with_ref(form.cleaned_data["workspace"].pk, begun.interview_id).get()
        if row.interviewer is None:  # they named themselves
            return redirect("my:interview", row.pk)
        return redirect("admin:interview", row.pk)


@register_page
class StartPage(InterviewerPage):
    name, route, title = "start_interview", "fragments/interviews/", _("Interviews")

    def get(self, request: HttpRequest) -> HttpResponse:
        form = StartForm(request)
        if begun := form.attempt(
            lambda: interviews.start(
                scope.actor_in(request, form.cleaned_data["workspace"]),
                **form.given(*form.argument_names),
            )
        ):
            return self.open(form, begun)
        held = led_by(scope.person(request)).defer("turns").select_related("workspace")
        return self.show("interviews/start.html", form=form, interviews=held.order_by("-pk"))


@register_page
class TranscriptPage(InterviewerPage):
    name, route = "bring_transcript", "fragments/interviews/transcript/"

    def get(self, request: HttpRequest) -> HttpResponse:
        form = TranscriptForm(request)
        if begun := form.attempt(
            lambda: interviews.bring_in(
                scope.actor_in(request, form.cleaned_data["workspace"]), **form.arguments()
            )
        ):
            return self.open(form, begun)
        return self.show("interviews/bring_in.html", title=_("Bring in a transcript"), form=form)


@register_page
class InterviewPage(InterviewerPage):
    name, route = "interview", "fragments/interviews/<int:pk>/"

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        row = self.interview(pk)
        heading = {"title": _("Interview with %s") % row.worker.removeprefix("human:")}
        if row.is_transcript:
            return self._turns(row, **heading)
        step = conduct(request, row, leave_to="admin:start_interview")
        if isinstance(step, HttpResponse):
            return step
        return self.show("interviews/guided.html", **heading, **step)

    def _turns(self, row: Interview, **heading: Any) -> HttpResponse:
        actor = scope.actor_in(self.request, row.workspace)
        turns = interviews.list_turns(actor, interview_id=row.ref)
        suggested = [turn for turn in turns if turn.suggested]
        only_suggested = "suggested" in self.request.GET
        pages = Paginator(suggested if only_suggested else turns, TURNS_SHOWN)
        return self.show(
            "interviews/transcript.html",
            interview=row,
            page=pages.get_page(self.request.GET.get("page")),
            only_suggested=only_suggested,
            counts={"turns": len(turns), "suggested": len(suggested)},
            **heading,
        )


@register_page
class PassagePage(InterviewerPage):
    name, route = "mark_passage", "fragments/interviews/<int:pk>/mark/"

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        row = self.interview(pk)
        actor = scope.actor_in(request, row.workspace)
        turns = {str(one.turn): one for one in interviews.list_turns(actor, interview_id=row.ref)}
        if (turn := turns.get(request.GET.get("turn", "1"))) is None:
            raise Http404
        form = PassageForm(request, initial={"words": turn.said, "category": turn.suggested})
        listing = request.GET.copy()
        listing.pop("turn", None)
        back = f"{reverse('admin:interview', args=[pk])}?{listing.urlencode()}#turn-{turn.turn}"
        if form.attempt(
            lambda: interviews.mark_passage(
                actor, interview_id=row.ref, turn=turn.turn, **form.given(*form.fields)
            )
        ):
            messages.success(request, _("It has gone to the worker, to confirm or correct."))
            return redirect(back)
        near = [turns[str(n)] for n in range(turn.turn - 1, turn.turn + 3) if str(n) in turns]
        title = _("Mark a passage")
        return self.show(
            "interviews/passage.html", title=title, form=form, turn=turn, near=near, back=back
        )


@register_page
class DiscardPage(InterviewerPage):
    name, route = "discard_interview", "fragments/interviews/<int:pk>/erase/"

    def get(self, request: HttpRequest, pk: int) -> HttpResponse:
        row, form = self.interview(pk), VerbForm(request)
        actor = scope.actor_in(request, row.workspace)
        if erased := form.attempt(lambda: interviews.discard(actor, interview_id=row.ref)):
            messages.success(request, erased.note)
            return redirect("admin:start_interview")
        return self.show(
            "interviews/discard.html",
            title=_("Erase this interview?"),
            form=form,
            frame="console/page.html",
            back=reverse("admin:interview", args=[pk]),
        )
