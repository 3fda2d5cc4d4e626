"""The review queue, and the page where a reviewer decides."""

from typing import Any

from django.contrib import admin, messages
from django.db.models import Count, OuterRef, QuerySet, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext_lazy as _

from audit.console import scope
from audit.console.pages import ConsoleAdmin, OpenFilter, WorkspaceFilter, page_url
from audit.models import Policy
from audit.people import signatures
from audit.people.roles import Role
from audit.refusals import StaleView
from fragments import recurrence
from fragments.lifecycle import access, whispers
from review import reviews, voting
from review.admin.vote_form import AS_IT_STANDS, DIMENSIONS, VoteForm
from review.approval import differences, repeats
from review.approval.overlaps import with_proposal
from review.models import STANDING, Review, Vote


@admin.register(Review)
class ReviewAdmin(ConsoleAdmin):
    purpose = _("Fragments that wait for the Mission Group, oldest first.")
    when_empty = _("No review is waiting. One opens when a worker confirms or contests a fragment.")
    actions_on_one = ("count",)
    list_display = ["about", "title", "cause", "progress", "opened_at", "workspace"]
    list_display_links = ["about", "title"]
    list_filter = [OpenFilter, WorkspaceFilter, "cause"]
    list_select_related = ["fragment__revision", "proposal", "workspace"]
    ordering = ["pk"]
    search_fields = ["fragment__revision__title", "fragment__revision__account"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        votes = Vote.objects.filter(STANDING, review=OuterRef("pk")).values("review")
        count = Subquery(votes.annotate(count=Count("pk")).values("count"))
        rows: QuerySet = super().get_queryset(request).annotate(approval_count=count)
        return rows

    @admin.display(description=_("fragment"))
    def about(self, row: Review) -> str:
        return row.fragment.ref

    @admin.display(description=_("title"))
    def title(self, row: Review) -> str:
        return row.on_the_table.title

    @admin.display(description=_("so far"))
    def progress(self, row: Any) -> Any:
        if row.closed_at:
            return row.get_outcome_display() or _("Ended undecided")
        return _("Approvals: %(count)s") % {"count": row.approval_count or 0}

    def detail(self, request: HttpRequest, row: Review) -> HttpResponse:
        if request.method == "POST":
            self.require(request, row, Role.REVIEWER)
        form, missed = VoteForm(request, row), None
        try:
            voted = form.attempt(lambda: self._vote(request, row, form))
        except StaleView:
            voted, row = None, self.get_queryset(request).get(pk=row.pk)
            if self._is_a_repeat(request, row, form):
                messages.success(request, _("Your vote has been cast already."))
                return redirect(page_url(row))
            seen = row.fragment.revisions.filter(number=form.cleaned_data["seen_revision"]).first()
            missed = differences.compare(seen or row.fragment.current, row.on_the_table)
            form = VoteForm(request, row, bound=False, initial=form.worth_keeping())
        if voted:
            messages.success(request, voted.note)
            return redirect(page_url(row))
        return self._page(request, row, form, missed)

    def count(self, request: HttpRequest, row: Review) -> HttpResponse:
        self.require(request, row, Role.REVIEWER)
        if request.method != "POST":
            return redirect(page_url(row))
        actor, case_of = scope.actor_in(request, row.workspace), request.POST.get("case_of")
        counted = recurrence.count_as_case(actor, fragment_id=row.fragment.ref, case_of=case_of)
        return self.done(request, counted.note, row)

    def _vote(self, request: HttpRequest, review: Review, form: VoteForm) -> voting.Voted:
        actor = scope.actor_in(request, review.workspace)
        if form.approves:
            actor = signatures.signed(request, actor, form.cleaned_data.get("password"))
        return voting.cast(actor, fragment_id=review.fragment.ref, **form.arguments())

    def _is_a_repeat(self, request: HttpRequest, review: Review, form: VoteForm) -> bool:
        typed = form.cleaned_data
        return repeats.is_cast_already(
            scope.actor_in(request, review.workspace),
            review,
            form.arguments(),
            approved_as_shown=typed["seen_revision"] if typed["verdict"] == AS_IT_STANDS else None,
        )

    def _page(
        self, request: HttpRequest, review: Review, form: VoteForm, missed: Any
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
            f"{fragment.ref}: {revision.title}" if revision.title else fragment.ref,
            review=review,
            fragment=fragment,
            revision=revision,
            differences=differences.compare(fragment.current, revision) if is_open else [],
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
        )


def _assessments(vote: Vote) -> list[str]:
    return [
        f"{DIMENSIONS.get(n, f'{n}:')} {said.capitalize()}" for n, said in vote.assessments.items()
    ]
