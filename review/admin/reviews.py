"""The review queue, and the page where a reviewer decides."""

from datetime import timedelta
from typing import Any

from django.contrib import admin, messages
from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone
from django.utils.formats import date_format
from django.utils.translation import gettext_lazy as _

from audit.doors import history, scope
from audit.doors.pages import ConsoleAdmin, page_url
from audit.doors.panels import LISTED, Task, Waiting, panel, waiting
from audit.models import Entry, Policy
from audit.people.roles import READERS, Role
from audit.refusals import StaleView
from fragments import recurrence, states
from fragments.lifecycle import access, whispers
from fragments.models import Fragment, Revision
from fragments.models.fragment import PLACES, heading
from review import briefing, events, reviews, voting
from review.admin.vote_form import AS_IT_STANDS, DIMENSIONS, ON_TERMS, VoteForm
from review.approval import proposals
from review.approval.overlaps import with_proposal
from review.change_requests.models import Standing
from review.models import APPROVALS, Contest, LegalHold, Review, Vote
from review.queue.admin import ALL, CARRIED, CLOSED, TABS, Queue
from review.queue.waiting import Row


@admin.register(Review)
class ReviewAdmin(ConsoleAdmin):
    actions_on_one = ("count",)

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        rows = super().get_queryset(request)
        return rows.select_related("fragment__revision", "proposal", "workspace")

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        """Not the stock list, which can neither group like rows nor filter through the register."""
        scope.enter_with(request, *self.seen_by)
        queue = Queue(request, request.GET)
        page = Paginator(queue.rows, self.list_per_page).get_page(request.GET.get("p"))
        counts = {tab: queue.reviews(tab).count() for tab in queue.tabs if tab not in (CLOSED, ALL)}
        return self.show(
            request,
            "review/queue.html",
            _("Reviews"),
            queue=queue,
            page=page,
            tabs=[(tab, TABS[tab], queue.url(show=tab), counts.get(tab)) for tab in queue.tabs],
            filters=queue.form(),
            may_set_aside=any(row.may_set_aside for row in page),
        )

    def detail(self, request: HttpRequest, row: Review) -> HttpResponse:
        if request.method == "POST":
            self.require(request, row, Role.REVIEWER)
        form, missed, queue = VoteForm(request, row), None, Queue.carried_by(request)
        ahead = queue.after(row)  # before the vote, which takes this review out of the queue
        clashes: dict[Any, str] = {}
        try:
            voted = form.attempt(lambda: self._vote(request, row, form))
        except StaleView:
            voted, row = None, self.get_queryset(request).get(pk=row.pk)
            if self._is_a_repeat(request, row, form):
                messages.success(request, _("Your vote has been cast already."))
                return self._go_on(request, row, queue, ahead)
            seen = row.fragment.revisions.filter(number=form.cleaned_data["seen_revision"]).first()
            seen = seen or row.fragment.current
            missed = proposals.compare_revisions(seen, row.on_the_table)
            kept, clashes = form.worth_keeping(seen, row)
            form = VoteForm(request, row, bound=False, initial=kept)
        if voted:
            messages.success(request, voted.note)
            return self._go_on(request, row, queue, ahead)
        place = {"queue": queue, "ahead": len(ahead), "next_url": ahead and queue.url_of(ahead[0])}
        return self._page(request, row, form, missed, clashes=clashes, **place)

    def count(self, request: HttpRequest, row: Review) -> HttpResponse:
        self.require(request, row, Role.REVIEWER)
        if request.method != "POST":
            return redirect(page_url(row))
        actor, case_of = scope.actor_in(request, row.workspace), request.POST.get("case_of")
        counted = recurrence.count_as_case(actor, fragment_id=row.fragment.ref, case_of=case_of)
        return self.done(request, counted.note, row)

    def _go_on(
        self, request: HttpRequest, review: Review, queue: Queue, ahead: list[Row]
    ) -> HttpResponse:
        if following := queue.first_still_waiting(ahead):
            messages.info(request, _("This is the next review: %s.") % following.ref)
            return redirect(queue.url_of(following))
        if CARRIED not in request.GET and not queue.chosen:
            return redirect(page_url(review))
        messages.info(request, _("Nothing else here needs your vote."))
        return redirect(queue.url())

    def _vote(self, request: HttpRequest, review: Review, form: VoteForm) -> voting.Voted | None:
        actor, ref = scope.actor_in(request, review.workspace), review.fragment.ref
        if form.cleaned_data["verdict"] == ON_TERMS:
            for _fragment, content in voting.would_propose(actor, ref, form.arguments()):
                if form.has_unseen_breaks(briefing.newly_broken(review, content)):
                    return None
        if form.approves:
            actor = form.signed(actor)
        return voting.cast(actor, fragment_id=ref, **form.arguments())

    def _is_a_repeat(self, request: HttpRequest, review: Review, form: VoteForm) -> bool:
        typed = form.cleaned_data
        return voting.is_cast_already(
            scope.actor_in(request, review.workspace),
            review,
            form.arguments(),
            approved_as_shown=typed["seen_revision"] if typed["verdict"] == AS_IT_STANDS else None,
        )

    def _page(
        self, request: HttpRequest, review: Review, form: VoteForm, missed: Any, **place: Any
    ) -> HttpResponse:
        fragment, revision = review.fragment, review.on_the_table
        actor = scope.actor_in(request, review.workspace)
        is_open = review.closed_at is None
        overlapping = form.unseen or (with_proposal(fragment, form.base) if is_open else None)
        form.show_overlaps(overlapping.refs if overlapping else [])
        votes = (
            Vote.objects.filter(review__fragment=fragment).select_related("review").order_by("pk")
        )
        return self.show(
            request,
            "review/review.html",
            f"{fragment.ref}: {revision.heading}",
            review=review,
            fragment=fragment,
            revision=revision,
            differences=proposals.compare_revisions(fragment.current, revision) if is_open else [],
            awaits_worker=is_open and whispers.open_about(fragment).exists(),
            overlaps=overlapping,
            resembling=recurrence.resembling(fragment) if is_open else [],
            counted_as=getattr(fragment, "counted_as", None),
            linked_changes=review.linked_changes.order_by("pk"),
            contests=fragment.contests.order_by("-pk"),
            votes=[(vote, _assessments(vote)) for vote in votes],
            approvals=review.approvals().count(),
            quorum=Policy.of(review.workspace_id).quorum,
            form=form,
            is_own=access.is_contributor(actor.participant, fragment),
            may_act=is_open and reviews.may_judge(actor, fragment),
            may_reopen=not is_open and reviews.may_reopen(actor, fragment),
            is_stale=missed is not None,
            missed=missed,
            voided=proposals.last_voided(review, actor.participant),
            **place,
        )


def _assessments(vote: Vote) -> list[str]:
    return [
        f"{DIMENSIONS.get(n, f'{n}:')} {said.capitalize()}" for n, said in vote.assessments.items()
    ]


# What reviews add to Home, to a fragment's page and to its dossier.

HORIZON = timedelta(days=30)


@waiting(_("Reviews"), "admin:review_review_changelist", order=20)
def waiting_reviews(request: HttpRequest) -> Waiting:
    queue = Queue(request)
    return queue.reviews(queue.show).count(), [
        Task(
            row.workspace_id,
            queue.url_of(row),
            f"{row.ref}: {heading(row.account, {name: row.where.of(name) for name in PLACES})}",
            _("%(some)s of %(all)s approvals") % {"some": row.approvals, "all": row.needed},
            row.why,
            is_urgent=row.is_alarming,
        )
        for row in queue.rows[:LISTED]
    ]


@waiting(_("Contests"), "admin:review_contest_changelist", order=30)
def open_contests(request: HttpRequest) -> Waiting:
    mine = scope.workspace_ids(request, *READERS)
    rows = Contest.objects.filter(workspace__in=mine, review__isnull=False, review__closed_at=None)
    return rows.count(), [
        Task(
            one.workspace_id,
            page_url(one),
            f"{one.fragment.ref}: {one.get_action_display()}",
            one.rationale,
        )
        for one in rows.select_related("fragment").order_by("pk")[:LISTED]
    ]


@waiting(_("Review dates coming up"), "admin:fragments_fragment_changelist", order=70)
def due_soon(request: HttpRequest) -> Waiting:
    rows = Fragment.objects.filter(
        workspace__in=scope.workspace_ids(request, *READERS),
        state__in=[*states.IN_USE, states.State.EXPIRED],
        usable_until__lte=timezone.now() + HORIZON,
    )
    return rows.count(), [
        Task(
            one.workspace_id,
            page_url(one),
            f"{one.ref}: {one.current.heading}",
            badge=date_format(timezone.localdate(one.usable_until)),
            is_urgent=not one.in_use,
        )
        for one in rows.select_related("revision").order_by("usable_until")[:LISTED]
    ]


@panel("erasure", "my/hold_panel.html", order=10)
def workspaces_on_hold(request: HttpRequest) -> dict[str, Any]:
    """For the pages that promise a worker an erasure, which a hold on everything postpones."""
    holds = LegalHold.objects.filter(fragment=None, released_at=None)
    theirs = holds.filter(workspace__membership__participant=scope.person(request))
    return {"names": theirs.values_list("workspace__name", flat=True).distinct()}


_ENDINGS = (
    *(events.FRAGMENT_RETIRED, events.FRAGMENT_SUPERSEDED, events.FRAGMENT_WITHDRAWN),
    *(events.FRAGMENT_EXPIRED, events.FRAGMENT_SET_ASIDE),
)


@panel("fragment.top", "review/ending_panel.html", order=10)
def ending_of(request: HttpRequest, fragment: Fragment) -> dict[str, Any] | None:
    """Why it is out of use, in the chain's words, and what took its place."""
    if fragment.in_use or fragment.state == states.State.CONFIRMED:
        return None
    about = Entry.objects.filter(Entry.about(fragment.ref), workspace=fragment.workspace_id)
    last = list(about.filter(action__in=[one.name for one in _ENDINGS]).order_by("-seq")[:1])
    deciding = Vote.objects.filter(review__fragment=fragment, outcome=fragment.state)
    replacing = Review.objects.filter(proposal__supersedes=fragment, outcome__in=APPROVALS)
    return {
        "fragment": fragment,
        "endings": zip(last, history.entry_as_html(request, last), strict=True),
        "vote": deciding.order_by("pk").last(),
        "successors": Fragment.objects.filter(pk__in=replacing.values("fragment")),
        "absorbing": fragment.change_requests.filter(standing=Standing.ABSORBED),
    }


@panel("fragment.main", "review/fragment_panel.html", order=10)
@panel("dossier", "review/fragment_panel.html", order=10)
def reviews_of(request: HttpRequest, fragment: Fragment) -> dict[str, Any]:
    is_reviewer = scope.holds(request, fragment.workspace_id, Role.REVIEWER)
    return {
        "fragment": fragment,
        "reviews": fragment.reviews.prefetch_related("linked_changes").order_by("-pk"),
        "open_review": reviews.find_open(fragment),
        "contests": fragment.contests.order_by("-pk"),
        "may_act": is_reviewer and not fragment.is_final,
    }


@panel("dossier.revision", "review/signatures.html", order=10)
def signatures_on(revision: Revision) -> dict[str, Any]:
    return {"votes": revision.votes.order_by("pk")}
