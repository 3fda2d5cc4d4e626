"""A worker's interviews, and the drafts that wait for them."""

from collections import defaultdict
from typing import Any

from django import forms
from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from audit.chain.recording import recording
from audit.doors import scope
from audit.doors.language import in_english
from audit.models import Participant
from audit.people.roles import Role
from fragments.conditions import fields
from fragments.conditions.matching import flattened, nested
from fragments.discovery import interviews
from fragments.discovery.interviews import waiting_for
from fragments.interviewing import script
from fragments.interviewing.access import given_by
from fragments.interviewing.steps import step_page
from fragments.models import Fragment, Interview, InterviewDraft, SharedDraft
from fragments.tags import in_sentences
from metis_site.workers import pages
from metis_site.workers.forms import OfferForm, WorkerForm
from metis_site.workers.pages import KEPT_BY_A_HOLD, done, show, worker_page


class DraftForm(OfferForm):
    """A condition that has no box of its own is a sentence, to leave ticked or not."""

    kept = forms.MultipleChoiceField(
        label=_("Keep these limits?"),
        help_text=_("Untick any that is wrong. Reviewers check them, and may add more."),
        widget=forms.CheckboxSelectMultiple,
        required=False,
    )

    def __init__(self, request: HttpRequest, draft: InterviewDraft) -> None:
        super().__init__(request, [draft.workspace_id])
        flat = flattened(draft.context)
        boxed = {f.name: flat.pop(f.name) for f in self.where if isinstance(flat.get(f.name), str)}
        for name in flat.keys() & {field.name for field in self.where}:
            del self.fields[name]  # it has several values, which one box cannot show
        self.limits: list[dict[str, Any]] = [
            *({name: value} for name, value in flat.items()),
            *({fields.EXCLUSIONS: [one]} for one in draft.context.get(fields.EXCLUSIONS, ())),
            *({name: draft.context[name]} for name in fields.DATES if name in draft.context),
        ]
        choices = [(str(n), in_sentences(nested(one))[0]) for n, one in enumerate(self.limits)]
        self.fields["kept"].choices = choices  # type: ignore[attr-defined]
        account = self.fields["account"]
        account.label, account.widget.attrs["rows"] = _("The words"), 10
        account.help_text = _("Change anything that is not how you would say it.")
        drafted = {
            "account": draft.account,
            "work_as_imagined": draft.work_as_imagined,
            "category": draft.category,
            "kept": list(dict(choices)),
        }
        self.start_from(boxed | drafted)

    def arguments(self) -> dict[str, Any]:
        offered = super().arguments()
        conditions = offered["context"]
        for limit in (self.limits[int(place)] for place in self.cleaned_data["kept"]):
            if fields.EXCLUSIONS in limit:
                conditions.setdefault(fields.EXCLUSIONS, []).extend(limit[fields.EXCLUSIONS])
            else:
                conditions |= limit
        return offered | {
            "context": nested(conditions),
            "work_as_imagined": self.cleaned_data["work_as_imagined"],
            "consent": "granted",
        }


@worker_page
def start(request: HttpRequest) -> HttpResponse:
    workspaces = scope.workspaces(request, Role.WORKER)
    if not workspaces:
        raise PermissionDenied
    form = WorkerForm(request)
    form.choose_workspace(workspaces)
    if begun := form.submit(interviews.start):
        row = Interview.with_ref(form.cleaned_data["workspace"].pk, begun.interview_id).get()
        return redirect("my:interview", row.pk)
    context = {"title": gettext("Talk through a hard case"), "form": form}
    return render(request, "my/start_interview.html", context)


@worker_page
def interview(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(given_by(scope.person(request)), pk=pk)
    if row.is_transcript:
        context = {"title": gettext("What you said in an interview"), "interview": row}
        return render(request, "my/transcript.html", context)
    waiting = waiting_for(scope.person(request)).filter(interview=row).first()
    if waiting and request.method == "GET":
        return redirect("my:draft", waiting.pk)
    step = step_page(request, row, leave_to="my:home")
    if isinstance(step, HttpResponse):
        return step
    return show(request, "interview", gettext("Your interview"), **step)


@worker_page
def discard(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(given_by(scope.person(request)), pk=pk)
    form, actor = WorkerForm(request), scope.actor_in(request, row.workspace)
    if closed := form.attempt(lambda: interviews.discard(actor, interview_id=row.ref)):
        said = gettext("The interview is erased. What you shared from it stays.")
        return done(request, said if closed.erased else KEPT_BY_A_HOLD)
    context = {"title": gettext("Erase this interview?"), "frame": "plain.html", "form": form}
    return render(request, "interviews/discard.html", context | {"back": reverse("my:home")})


@worker_page
def draft(request: HttpRequest, pk: int) -> HttpResponse:
    me = scope.person(request)
    row = get_object_or_404(InterviewDraft, pk=pk, interview__in=given_by(me))
    waiting = waiting_for(me).filter(interview=row.interview_id)
    if not waiting.filter(pk=pk).exists():
        answered = gettext("You have answered that draft, so nothing more was changed.")
        shared = SharedDraft.objects.filter(draft=row).first()
        kept = shared.fragment.agreed.account if shared else ""
        if pages.typed_in(request.POST) and request.POST.get("account", "").split() != kept.split():
            return pages.restore_typed_words(request, answered)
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
        said = gettext("The draft is erased, and nothing of it was shared.")
        messages.success(request, said if is_erased else KEPT_BY_A_HOLD)
    elif form.attempt(share):
        messages.success(
            request, gettext("Thank you. It is kept, and you can withdraw it at any time.")
        )
    else:
        context = {
            "form": form,
            "interview": row.interview,
            "incident": row.interview.answers.get(script.INCIDENT.name),
            "headings": _headings(row),
            "others": waiting.count() - 1,
        }
        return show(request, "draft", gettext("Is this what you mean?"), **context)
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
