"""What came of a worker's contributions and objections. Each person sees only their own."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from django.db.models import Count, OuterRef, Prefetch, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from audit.models import Participant
from fragments.lifecycle import colleagues
from fragments.models import ColleagueConsent, Fragment, Revision
from fragments.states import State
from retrieval import recall
from retrieval.models import Effect, OutcomeReport
from review.change_requests.models import ChangeRequest, Standing
from review.models import APPROVALS, Contest, ContestAction, Review, Vote
from review.sharing.models import Share

NEWS_LASTS = timedelta(days=7)  # by time, since Metis keeps no record of what a worker has read

_OUT_OF_USE: dict[str, Any] = {
    State.HELD: _("Reviewers took it out of use until someone looks again."),
    State.REJECTED: _("Reviewers rejected it, so it is not in use."),
    State.RE_ELICITING: _("Reviewers took it out of use, and asked its contributor again."),
    State.WITHDRAWN: _("Its contributor withdrew it, so it is no longer in use."),
    State.RETIRED: _("Reviewers retired it, so it is no longer in use."),
    State.SUPERSEDED: _("Reviewers replaced it with newer guidance."),
}


@dataclass(frozen=True)
class Contribution:
    fragment: Fragment
    uses: int
    helped: int
    elsewhere: list[tuple[Share, int, int]]  # each with its copy's uses, and how often it helped
    changed_procedure: str | None
    reasons: list[Vote]  # the votes that last decided it
    consent: ColleagueConsent | None  # for colleagues to read its first wording
    has_unopened_words: bool  # colleagues were let read one wording, and there is another


@dataclass(frozen=True)
class Objection:
    contest: Contest
    about: Revision  # as it was when they objected
    standing: str  # as it is now
    is_waiting: bool
    is_news: bool
    notes: list[str]  # what reviewers wrote for those who objected


def contributions(theirs: Iterable[Fragment]) -> list[Contribution]:
    fragments = list(theirs)
    shared = Share.objects.filter(fragment__in=fragments).select_related(
        "recipient", "copy__fragment"
    )
    copies = {share: share.copied for share in shared.order_by("pk") if share.copied}
    counted = [*fragments, *copies.values()]
    uses, consents = recall.times_served(counted), colleagues.in_force(fragments)
    reports = OutcomeReport.objects.filter(fragment__in=counted, effect=Effect.HELPED)
    helped = dict(reports.exclude(accepted=False).values_list("fragment").annotate(Count("pk")))
    absorbed, decided = _absorbed(fragments), _decided_reviews(fragments)
    found = []
    for fragment in fragments:
        given = [consents.get((fragment.pk, one.account)) for one in fragment.wordings]
        last = [] if fragment.is_final else decided[fragment.pk][-1:]
        found.append(
            Contribution(
                fragment=fragment,
                uses=uses.get(fragment.pk, 0),
                helped=helped.get(fragment.pk, 0),
                elsewhere=[
                    (share, uses.get(copy.pk, 0), helped.get(copy.pk, 0))
                    for share, copy in copies.items()
                    if share.fragment_id == fragment.pk
                ],
                changed_procedure=absorbed.get(fragment.pk),
                reasons=[vote for review in last for vote in review.votes.all()],
                consent=given[0],
                has_unopened_words=not all(given) and any(pk == fragment.pk for pk, _ in consents),
            )
        )
    return found


def raised_by(person: Participant) -> QuerySet[Contest]:
    """Those with the latest news come first. `changed_at` is when that was."""
    closed = Review.objects.filter(fragment=OuterRef("fragment"), closed_at__isnull=False)
    same = Fragment.history.filter(id=OuterRef("fragment"), state=OuterRef("fragment__state"))
    times = (
        closed.order_by("-closed_at").values("closed_at"),
        same.order_by("history_date").values("history_date"),
    )
    changed_at = Greatest(
        *(Coalesce(Subquery(time[:1]), "raised_at") for time in times), "raised_at"
    )
    theirs = Contest.objects.filter(pseudonym__participant=person).annotate(changed_at=changed_at)
    objected = theirs.exclude(action=ContestAction.WITHDRAW).order_by("-changed_at", "-pk")
    return objected.select_related("review", "fragment__revision")


def objections(raised: Iterable[Contest]) -> list[Objection]:
    contests = list(raised)
    fragments = [contest.fragment for contest in contests]
    decided = _decided_reviews(fragments)
    in_use = Fragment.objects.servable().in_bulk([fragment.pk for fragment in fragments])
    return [
        _objection(one, decided[one.fragment_id], one.fragment_id in in_use) for one in contests
    ]


def _objection(contest: Any, decided: list[Review], is_in_use: bool) -> Objection:
    """A reviewer's reason may quote what a colleague keeps private, so it is never included."""
    fragment = contest.fragment
    votes = [vote for review in decided if review == contest.review for vote in review.votes.all()]
    approved = [
        review.on_the_table
        for review in decided
        if review.outcome in APPROVALS and review.closed_at and review.closed_at < contest.raised_at
    ]
    about = approved[-1] if approved else fragment.current
    if not is_in_use:
        standing = _OUT_OF_USE.get(fragment.state, _("It is not in use."))
    elif not approved:
        standing = _("Reviewers approved it.")
    elif _terms(about) == _terms(fragment.current):
        standing = _("It is in use, as it was when you objected.")
    else:
        standing = _("It is in use, and has been changed since you objected.")
    return Objection(
        contest,
        about,
        standing,
        is_waiting=bool(contest.review and not contest.review.closed_at),
        is_news=contest.changed_at > max(contest.raised_at, timezone.now() - NEWS_LASTS),
        notes=[vote.note_to_objectors for vote in votes if vote.note_to_objectors],
    )


def _terms(revision: Revision) -> tuple[Any, ...]:
    return revision.account, revision.conditions, revision.use_constraints, revision.layer


def _decided_reviews(fragments: list[Fragment]) -> dict[int, list[Review]]:
    """Each fragment's decided reviews, oldest first, with only the votes that decided them."""
    deciding = Vote.objects.filter(voided_at=None, out_of_band=False).exclude(summary="")
    reviews = Review.objects.filter(fragment__in=fragments).exclude(outcome="").order_by("pk")
    found = defaultdict(list)
    for review in reviews.select_related("proposal").prefetch_related(
        Prefetch("votes", deciding.order_by("pk"))
    ):
        found[review.fragment_id].append(review)
    return found


def _absorbed(fragments: list[Fragment]) -> dict[int, str]:
    """The procedure that took in each absorbed fragment."""
    taken_in = ChangeRequest.objects.filter(fragment__in=fragments, standing=Standing.ABSORBED)
    return {request.fragment_id: str(request.procedure) for request in taken_in}
