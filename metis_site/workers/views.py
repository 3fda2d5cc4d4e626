"""A worker's own page, and what they can do with what they have shared."""

from django.core.exceptions import PermissionDenied
from django.db.models import Q
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404
from django.utils.translation import gettext as _

from audit.chain.recording import recording
from audit.doors import scope
from audit.people.roles import Role
from fragments import library, storing
from fragments.discovery import crew
from fragments.lifecycle import access, whispers
from fragments.models import Fragment, Whisper
from metis_site.workers import contributions, interviews
from metis_site.workers.download import held_about
from metis_site.workers.forms import MACHINE, ColleaguesForm, ObjectionForm, OfferForm, WorkerForm
from metis_site.workers.pages import done, paged, show, worker_page
from review import contests, erasure
from review.models import Contest
from review.sharing import shares

RELAYED_SHOWN = 20
OBJECTIONS_SHOWN = 3


@worker_page
def home(request: HttpRequest) -> HttpResponse:
    me = scope.person(request)
    own = access.contributed_by(me).select_related("revision", "consent__revision", "workspace")
    page = paged(request, erasure.with_pending(own, me).order_by("-pk"))
    raised = list(contributions.raised_by(me)[: OBJECTIONS_SHOWN + 1])
    objected = contributions.objections(raised[:OBJECTIONS_SHOWN])
    context = {
        "whispers": whispers.waiting_for(me),
        "offers": shares.waiting_for(me),
        "questions": crew.waiting_for(me),
        "interviews": interviews.listed_for(me),
        "page": page,
        "contributions": contributions.contributions(page),
        "objections": objected,
        "has_news": any(one.is_news for one in objected),
        "has_more_objections": len(raised) > OBJECTIONS_SHOWN,
        "relayed_answers": access.relayed_for(me, Whisper)[:RELAYED_SHOWN],
        "relayed_contests": access.relayed_for(me, Contest)[:RELAYED_SHOWN],
        "is_worker": bool(scope.workspace_ids(request, Role.WORKER)),
    }
    return show(request, "home", _("My know-how"), **context)


@worker_page
def objections(request: HttpRequest) -> HttpResponse:
    me = scope.person(request)
    page = paged(request, contributions.raised_by(me))
    listed = contributions.objections(page)
    return show(request, "objections", _("What you objected to"), page=page, objections=listed)


@worker_page
def offer(request: HttpRequest) -> HttpResponse:
    workspaces = scope.workspaces(request, Role.WORKER)
    if not workspaces:
        raise PermissionDenied
    form = OfferForm(request, [workspace.pk for workspace in workspaces])
    form.choose_workspace(workspaces)
    linked = {MACHINE: request.GET.get("machine")}  # from a machine's page
    if request.GET.get("workspace") in form.workspace_ids:
        linked["workspace"] = request.GET["workspace"]
    form.start_from(linked)

    def share() -> Fragment:
        actor = form.actor
        with recording(actor):
            fragment = storing.offer_know_how(actor, **form.arguments())
            form.settle_readers(actor, fragment.ref)
        return fragment

    if form.attempt(share):
        return done(request, _("Thank you. It is kept, and you can withdraw it at any time."))
    return show(request, "offer", _("Share something you know"), form=form)


@worker_page
def in_use(request: HttpRequest) -> HttpResponse:
    mine = scope.workspace_ids(request, Role.WORKER)
    fragments = library.servable_in(*mine).select_related("revision", "consent", "workspace")
    # The index's own order: Controlled first, and within a layer much as they were promoted.
    ordered = fragments.order_by("-state", "-usable_until", "-pk")
    page = paged(request, ordered, count=library.count_servable(*mine))
    page.object_list = list(library.unaltered(page.object_list))
    return show(request, "in_use", _("Guidance in use"), page=page, is_worker=bool(mine))


@worker_page
def colleagues(request: HttpRequest, pk: int) -> HttpResponse:
    fragment = _own(request, pk)
    form, actor = ColleaguesForm(request, fragment), scope.actor_in(request, fragment.workspace)
    if chosen := form.attempt(lambda: form.save(actor)):
        if chosen.colleagues_may_read:
            return done(request, _("Thank you. Colleagues can read it while it is in use."))
        return done(request, _("Colleagues cannot read it now."))
    return show(request, "colleagues", _("Who can read it"), form=form, fragment=fragment)


@worker_page
def contest(request: HttpRequest, pk: int) -> HttpResponse:
    own = access.contributed_by(scope.person(request))
    used = library.servable_in(*scope.workspace_ids(request, Role.WORKER))
    fragment = get_object_or_404(Fragment, Q(pk__in=own) | Q(pk__in=used), pk=pk)
    form, actor = ObjectionForm(request), scope.actor_in(request, fragment.workspace)
    if result := form.submit(contests.contest_fragment, actor, fragment_id=fragment.ref):
        if result.mission_group_task:
            return done(request, _("Thank you. Reviewers will decide, and this page will say how."))
        return done(request, _("It was out of use already, so there was nothing to decide."))
    title, is_own = _("Tell the reviewers"), own.filter(pk=pk).exists()
    return show(request, "contest", title, form=form, fragment=fragment, is_own=is_own)


@worker_page
def withdraw(request: HttpRequest, pk: int) -> HttpResponse:
    fragment = _own(request, pk)
    form, actor = WorkerForm(request), scope.actor_in(request, fragment.workspace)
    if form.attempt(lambda: contests.withdraw(actor, fragment_id=fragment.ref)):
        said = _("Withdrawn. No agent will be given it again, and no colleague can read it.")
        return done(request, said)
    return show(request, "withdraw", _("Withdraw this?"), form=form, fragment=fragment)


@worker_page
def erase(request: HttpRequest, pk: int) -> HttpResponse:
    fragment = _own(request, pk)
    form, actor = WorkerForm(request), scope.actor_in(request, fragment.workspace)
    if result := form.attempt(lambda: erasure.erase_fragment(actor, fragment_id=fragment.ref)):
        return done(request, _erasure_note(result.erased))
    return show(request, "erase", _("Erase this?"), form=form, fragment=fragment)


@worker_page
def erase_everything(request: HttpRequest) -> HttpResponse:
    me, form = scope.person(request), WorkerForm(request)
    workspaces = erasure.workspaces_holding(me)
    erased = form.attempt(
        lambda: [erasure.erase_person(scope.actor_in(request, w), uri=me.uri) for w in workspaces]
    )
    if erased is None:
        title = _("Erase all that you have shared?")
        warnings = {
            "mixes_names": erasure.would_link_names(me),
            "tells_interviewer": erasure.would_tell_an_interviewer(me),
        }
        return show(request, "erase", title, form=form, **warnings)
    if not erased:
        return done(request, _("There was nothing to erase."))
    return done(request, _erasure_note(all(result.erased for result in erased)))


@worker_page
def download(request: HttpRequest) -> HttpResponse:
    return JsonResponse(
        held_about(scope.person(request)),
        json_dumps_params={"indent": 2, "ensure_ascii": False},
        headers={"Content-Disposition": 'attachment; filename="metis-about-me.json"'},
    )


def _erasure_note(is_erased: bool) -> str:
    if is_erased:
        return _("Withdrawn and erased. The words cannot be brought back.")
    return _("Withdrawn. A legal hold postpones erasure, which follows when it ends.")


def _own(request: HttpRequest, pk: int) -> Fragment:
    return get_object_or_404(access.contributed_by(scope.person(request)), pk=pk)
