"""What a worker can see and do. It shows them their own words, and nobody else's."""

from typing import Any

from django.contrib import messages
from django.contrib.auth.decorators import login_required
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.utils.translation import gettext as _
from django.views.decorators.cache import never_cache

from audit.console import scope
from audit.console.forms import VerbForm
from audit.people.roles import Role
from fragments import answering, capture, library, storing
from fragments.lifecycle import access, whispers
from fragments.models import Fragment, Whisper
from fragments.models.capture import Purpose, Response
from metis_site.worker_pages.forms import AnswerForm, OfferForm
from metis_site.worker_pages.holdings import held_about
from retrieval import recall
from review import contests, erasure, reviews
from review.forms import ContestForm
from review.models import Contest

RELAYED_SHOWN = 20


@login_required
@never_cache
def home(request: HttpRequest) -> HttpResponse:
    me = scope.person(request)
    own = access.contributed_by(me).select_related("revision", "consent__revision", "workspace")
    page = _page(request, erasure.with_pending(own, me).order_by("-pk"))
    uses = recall.times_served(page)
    for fragment in page:
        fragment.uses = uses.get(fragment.pk, 0)
    context = {
        "whispers": whispers.waiting_for(me),
        "fragments": page,
        "relayed_answers": access.relayed_for(me, Whisper)[:RELAYED_SHOWN],
        "relayed_contests": access.relayed_for(me, Contest)[:RELAYED_SHOWN],
        "is_worker": bool(scope.workspace_ids(request, Role.WORKER)),
    }
    return _show(request, "home", _("My know-how"), **context)


@login_required
@never_cache
def whisper(request: HttpRequest, pk: int) -> HttpResponse:
    row = get_object_or_404(Whisper, pk=pk, pseudonym__participant=scope.person(request))
    if not whispers.waiting_for(scope.person(request)).filter(pk=pk).exists():
        said = _("That question was closed already, so nothing more was changed.")
        if row.consented and row.fragment:
            said += " " + _("What you agreed to then is kept. You can withdraw it below.")
        messages.warning(request, said)
        return redirect("my:home")
    actor = scope.actor_in(request, row.workspace)
    if "dismiss" in request.POST:
        answering.answer_whisper(
            actor, whisper_id=row.ref, response=Response.DISMISS, consent="declined"
        )
        if row.purpose == Purpose.RE_ELICITATION:
            return _done(
                request, _("Thank you. It will not be used, unless you agree another time.")
            )
        return _done(request, _("Thank you. Nothing new was kept."))
    form = AnswerForm(request, initial={"corrected_text": row.wording})
    if row.purpose != Purpose.CAPTURE:
        del form.fields["attribution"]  # chosen when they first consented
    if form.attempt(
        lambda: answering.answer_whisper(actor, whisper_id=row.ref, **form.arguments(row.wording))
    ):
        return _done(request, _("Thank you. It is kept, and you can withdraw it at any time."))
    return _show(
        request,
        "whisper",
        row.question,
        form=form,
        asked=capture.as_pending(row),
        earlier=row.about.agreed.account if row.purpose == Purpose.REWORDING else "",
        sent_back=reviews.sent_back(row),
    )


@login_required
def offer(request: HttpRequest) -> HttpResponse:
    workspaces = scope.workspaces(request, Role.WORKER)
    if not workspaces:
        raise PermissionDenied
    form = OfferForm(request)
    form.choose_workspace(workspaces)
    if form.attempt(
        lambda: storing.offer_know_how(
            scope.actor_in(request, form.cleaned_data["workspace"]), **form.arguments()
        )
    ):
        return _done(request, _("Thank you. It is kept, and you can withdraw it at any time."))
    return _show(request, "offer", _("Share something you know"), form=form)


@login_required
def in_use(request: HttpRequest) -> HttpResponse:
    mine = scope.workspace_ids(request, Role.WORKER)
    fragments = library.servable_in(*mine).select_related("revision", "consent", "workspace")
    # The index's own order: Controlled first, and within a layer much as they were promoted.
    ordered = fragments.order_by("-state", "-usable_until", "-pk")
    page = _page(request, ordered, count=library.count_servable(*mine))
    page.object_list = list(library.unaltered(page.object_list))
    return _show(request, "in_use", _("Guidance in use"), fragments=page)


@login_required
@never_cache
def contest(request: HttpRequest, pk: int) -> HttpResponse:
    own = access.contributed_by(scope.person(request))
    used = library.servable_in(*scope.workspace_ids(request, Role.WORKER))
    fragment = get_object_or_404(Fragment, Q(pk__in=own) | Q(pk__in=used), pk=pk)
    form, actor = ContestForm(request), scope.actor_in(request, fragment.workspace)
    if result := form.attempt(
        lambda: contests.contest_fragment(
            actor, fragment_id=fragment.ref, **form.given(*form.fields)
        )
    ):
        return _done(request, result.note)
    words = fragment.agreed.account if own.filter(pk=pk).exists() else ""
    title = _("Tell the reviewers")
    return _show(request, "contest", title, form=form, fragment=fragment, words=words)


@login_required
@never_cache
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    fragment = get_object_or_404(access.contributed_by(scope.person(request)), pk=pk)
    form, actor = VerbForm(request), scope.actor_in(request, fragment.workspace)
    if result := form.attempt(lambda: contests.withdraw(actor, fragment_id=fragment.ref)):
        return _done(request, result.note)
    return _show(request, "withdraw", _("Withdraw this?"), form=form, fragment=fragment)


@login_required
@never_cache
def erase(request: HttpRequest, pk: int) -> HttpResponse:
    fragment = get_object_or_404(access.contributed_by(scope.person(request)), pk=pk)
    form, actor = VerbForm(request), scope.actor_in(request, fragment.workspace)
    if result := form.attempt(lambda: erasure.erase_fragment(actor, fragment_id=fragment.ref)):
        return _done(request, result.note)
    return _show(request, "erase", _("Erase this?"), form=form, fragment=fragment)


@login_required
def erase_everything(request: HttpRequest) -> HttpResponse:
    me, form = scope.person(request), VerbForm(request)
    workspaces = erasure.workspaces_holding(me)
    results = form.attempt(
        lambda: [erasure.erase_person(scope.actor_in(request, w), uri=me.uri) for w in workspaces]
    )
    if results is None:
        title = _("Erase all that you have shared?")
        return _show(request, "erase", title, form=form, mixes_names=erasure.would_link_names(me))
    notes = [result.note for result in sorted(results, key=lambda result: result.erased)]
    return _done(request, notes[0] if notes else _("There was nothing to erase."))


@login_required
@never_cache
def download(request: HttpRequest) -> HttpResponse:
    return JsonResponse(
        held_about(scope.person(request)),
        json_dumps_params={"indent": 2, "ensure_ascii": False},
        headers={"Content-Disposition": 'attachment; filename="metis-about-me.json"'},
    )


def _page(request: HttpRequest, rows: Any, count: int | None = None) -> Any:
    paginator = Paginator(rows, 20)
    if count is not None:
        paginator.count = count
    return paginator.get_page(request.GET.get("page"))


def _show(request: HttpRequest, name: str, title: str, **context: Any) -> HttpResponse:
    return render(request, f"my/{name}.html", {"title": title, **context})


def _done(request: HttpRequest, message: str) -> HttpResponse:
    messages.success(request, message)
    return redirect("my:home")
