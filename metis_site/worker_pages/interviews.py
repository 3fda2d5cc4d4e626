"""A worker's interviews, and the drafts that wait for them."""

from collections import defaultdict
from typing import Any

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils.translation import gettext as _

from audit.chain.recording import recording
from audit.console import scope
from audit.inputs.language import in_english
from audit.models import Participant
from audit.people.roles import Role
from fragments.admin.interview_steps import conduct
from fragments.discovery import interviews
from fragments.discovery.interviews import script
from fragments.discovery.interviews.access import given_by
from fragments.discovery.interviews.drafts import waiting_for
from fragments.models import Fragment, Interview, InterviewDraft, SharedDraft
from metis_site.worker_pages import unsent
from metis_site.worker_pages.draft_form import DraftForm
from metis_site.worker_pages.forms import WorkerForm
from metis_site.worker_pages.pages import KEPT_BY_A_HOLD, done, show, worker_page


@worker_page
def start(request: HttpRequest) -> HttpResponse:
    workspaces = scope.workspaces(request, Role.WORKER)
    if not workspaces:
        raise PermissionDenied
    form = WorkerForm(request)
    form.choose_workspace(workspaces)
    if begun := form.attempt(
        lambda: interviews.start(scope.actor_in(request, form.cleaned_data["workspace"]))
    ):
        row = Interview.with_ref(form.cleaned_data["workspace"].pk, begun.interview_id).get()
        return redirect("my:interview", row.pk)
    context = {"title": _("Talk through a hard case"), "form": form}
    return render(request, "my/start_interview.html", context)


@worker_page
def interview(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(given_by(scope.person(request)), pk=pk)
    if row.is_transcript:
        context = {"title": _("What you said in an interview"), "interview": row}
        return render(request, "my/transcript.html", context)
    waiting = waiting_for(scope.person(request)).filter(interview=row).first()
    if waiting and request.method == "GET":
        return redirect("my:draft", waiting.pk)
    step = conduct(request, row, leave_to="my:home")
    if isinstance(step, HttpResponse):
        return step
    return show(request, "interview", _("Your interview"), **step)


@worker_page
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(given_by(scope.person(request)), pk=pk)
    form, actor = WorkerForm(request), scope.actor_in(request, row.workspace)
    if closed := form.attempt(lambda: interviews.discard(actor, interview_id=row.ref)):
        said = _("The interview is erased. What you shared from it stays.")
        return done(request, said if closed.erased else KEPT_BY_A_HOLD)
    context = {"title": _("Erase this interview?"), "frame": "plain.html", "form": form}
    return render(request, "interviews/discard.html", context | {"back": reverse("my:home")})


@worker_page
def draft(request: HttpRequest, pk: int) -> HttpResponse:
    me = scope.person(request)
    row = get_object_or_404(InterviewDraft, pk=pk, interview__in=given_by(me))
    waiting = waiting_for(me).filter(interview=row.interview_id)
    if not waiting.filter(pk=pk).exists():
        answered = _("You have answered that draft, so nothing more was changed.")
        shared = SharedDraft.objects.filter(draft=row).first()
        kept = shared.fragment.agreed.account if shared else ""
        if (
            unsent.typed_in(request.POST)
            and request.POST.get("account", "").split() != kept.split()
        ):
            return unsent.hand_back(request, answered)
        messages.warning(request, answered)
        return redirect("my:home")
    form, actor = DraftForm(request, row), scope.actor_in(request, row.workspace)

    def share() -> Fragment:
        with recording(actor):
            fragment = interviews.confirm_draft(actor, draft_id=row.ref, **form.arguments())
            form.settle_readers(actor, fragment.ref)
        return fragment

    if "dismiss" in request.POST:
        is_erased = interviews.dismiss_draft(actor, draft_id=row.ref).erased
        said = _("The draft is erased, and nothing of it was shared.")
        messages.success(request, said if is_erased else KEPT_BY_A_HOLD)
    elif form.attempt(share):
        messages.success(request, _("Thank you. It is kept, and you can withdraw it at any time."))
    else:
        context = {
            "form": form,
            "interview": row.interview,
            "incident": row.interview.answers.get(script.INCIDENT.name),
            "headings": _headings(row),
            "others": waiting.count() - 1,
        }
        return show(request, "draft", _("Is this what you mean?"), **context)
    following = waiting.filter(pk__gt=pk).first()
    return redirect("my:draft", following.pk) if following else redirect("my:home")


def _headings(row: InterviewDraft) -> list[tuple[str, str]]:
    """A draft's headings are kept in English. Nobody should agree to one that they cannot read."""
    asked = script.drafted(row.interview.answers)
    with in_english():
        kept = [str(question.heading) for question in asked]
    pairs = zip(kept, (str(question.heading) for question in asked), strict=True)
    return [(one, read) for one, read in pairs if one != read and f"{one}: " in row.account]


urlpatterns = [
    path("interviews/new/", start, name="start_interview"),
    path("interviews/<int:pk>/", interview, name="interview"),
    path("interviews/<int:pk>/erase/", discard, name="discard_interview"),
    path("drafts/<int:pk>/", draft, name="draft"),
]


def listed_for(me: Participant) -> dict[str, Any]:
    """The interviews on a worker's own page."""
    unconfirmed = defaultdict(list)
    for draft in waiting_for(me):
        unconfirmed[draft.interview_id].append(draft)
    given = given_by(me).defer("turns").select_related("interviewer", "workspace").order_by("-pk")
    listed = [(interview, unconfirmed[interview.pk]) for interview in given]
    return {
        "to_do": [(one, waiting) for one, waiting in listed if waiting or _is_under_way(one)],
        "kept": [one for one, waiting in listed if not (waiting or _is_under_way(one))],
    }


def _is_under_way(interview: Any) -> bool:
    return not (interview.is_transcript or interview.finished_at)
