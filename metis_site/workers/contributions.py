"""What came of a worker's contributions and objections. Each person sees only their own."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Prefetch, QuerySet
from django.utils.translation import gettext_lazy as _

from audit.models import Participant
from fragments.lifecycle import colleagues
from fragments.models import ColleagueConsent, Fragment
from fragments.states import State
from retrieval import recall
from retrieval.models import Effect, OutcomeReport
from review.change_requests.models import ChangeRequest, Standing
from review.models import APPROVALS, Contest, ContestAction, Outcome, Review, Vote

_DECIDED: dict[str, Any] = {
    Outcome.HELD: _("Reviewers took it out of use until someone looks again."),
    Outcome.REJECTED: _("Reviewers rejected it, so it is not in use."),
    Outcome.RE_ELICIT: _("Reviewers took it out of use, and asked its contributor again."),
}
_ENDED: dict[str, Any] = {
    State.WITHDRAWN: _("Its contributor withdrew it, so it is no longer in use."),
    State.RETIRED: _("Reviewers retired it, so it is no longer in use."),
    State.SUPERSEDED: _("Reviewers replaced it with newer guidance."),
}


@dataclass(frozen=True)
class Contribution:
    fragment: Fragment
    uses: int
    helped: int
    changed_procedure: str | None
    reasons: list[Vote]  # the votes that last decided it
    consent: ColleagueConsent | None  # for colleagues to read its first wording
    has_unopened_words: bool  # colleagues were let read one wording, and there is another


@dataclass(frozen=True)
class Objection:
    contest: Contest
    decision: str
    notes: list[str]  # what reviewers wrote for those who objected


def contributions(theirs: Iterable[Fragment]) -> list[Contribution]:
    fragments = list(theirs)
    uses, consents = recall.times_served(fragments), colleagues.in_force(fragments)
    reports = OutcomeReport.objects.filter(fragment__in=fragments, effect=Effect.HELPED)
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
                changed_procedure=absorbed.get(fragment.pk),
                reasons=[vote for review in last for vote in review.votes.all()],
                consent=given[0],
                has_unopened_words=not all(given) and any(pk == fragment.pk for pk, _ in consents),
            )
        )
    return found


def raised_by(person: Participant) -> QuerySet[Contest]:
    theirs = Contest.objects.filter(pseudonym__participant=person)
    related = ("review", "fragment__revision")
    return theirs.exclude(action=ContestAction.WITHDRAW).select_related(*related).order_by("-pk")


def objections(raised: Iterable[Contest]) -> list[Objection]:
    contests = list(raised)
    decided = _decided_reviews([contest.fragment for contest in contests])
    return [_objection(contest, decided[contest.fragment_id]) for contest in contests]


def _objection(contest: Contest, decided: list[Review]) -> Objection:
    """A reviewer's reason may quote what a colleague keeps private, so it is never included."""
    votes = [vote for review in decided if review == contest.review for vote in review.votes.all()]
    notes = [vote.note_to_objectors for vote in votes if vote.note_to_objectors]
    return Objection(contest, _decision(contest, decided), notes)


def _decision(contest: Contest, decided: list[Review]) -> Any:
    if contest.review is None:
        return _("It was out of use already, so there was nothing to decide.")
    if contest.review.closed_at is None:
        return _("Reviewers have not decided yet.")
    if contest.review not in decided:
        return _ENDED.get(contest.fragment.state, _("It is no longer in use."))
    *earlier, review = decided[: decided.index(contest.review) + 1]
    if review.outcome not in APPROVALS:
        return _DECIDED[review.outcome]
    approved = [one for one in earlier if one.outcome in APPROVALS]
    if not approved:
        return _("Reviewers approved it.")
    if _terms(approved[-1]) == _terms(review):
        return _("Reviewers kept it as it was.")
    return _("Reviewers changed it, and approved the new version.")


def _terms(review: Review) -> tuple[Any, ...]:
    approved = review.on_the_table
    return approved.account, approved.conditions, approved.use_constraints, approved.layer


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
