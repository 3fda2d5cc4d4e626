"""What came of a worker's contributions and objections. Each person sees only their own."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from django.db.models import Count, Prefetch, QuerySet
from django.utils.translation import gettext_lazy as _

from audit.models import Participant
from fragments.lifecycle import colleagues, revisions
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
    reasons: list[str]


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
    related = ("review", "fragment__revision", "fragment__consent__pseudonym")
    return theirs.exclude(action=ContestAction.WITHDRAW).select_related(*related).order_by("-pk")


def objections(raised: Iterable[Contest], person: Participant) -> list[Objection]:
    contests = list(raised)
    decided = _decided_reviews([contest.fragment for contest in contests])
    found = []
    for contest in contests:
        decision, reasons = _result(contest, decided[contest.fragment_id])
        shown = [_unquoted(one, contest.fragment, person) for one in reasons if one]
        found.append(Objection(contest, decision, shown))
    return found


def _result(contest: Contest, decided: list[Review]) -> tuple[Any, list[str]]:
    fragment = contest.fragment
    if contest.review is None:
        return _("It was out of use already, so there was nothing to decide."), []
    if contest.review.closed_at is None:
        return _("Reviewers have not decided yet."), []
    if contest.review not in decided:
        return _ENDED.get(fragment.state, _("It is no longer in use.")), [fragment.closing_note]
    *earlier, review = decided[: decided.index(contest.review) + 1]
    reasons = [vote.summary for vote in review.votes.all()]
    if review.outcome not in APPROVALS:
        return _DECIDED[review.outcome], reasons
    approved = [one for one in earlier if one.outcome in APPROVALS]
    if not approved:
        return _("Reviewers approved it."), reasons
    if _terms(approved[-1]) == _terms(review):
        return _("Reviewers kept it as it was."), reasons
    return _("Reviewers changed it, and approved the new version."), reasons


def _terms(review: Review) -> tuple[Any, ...]:
    approved = review.on_the_table
    return approved.account, approved.conditions, approved.use_constraints, approved.layer


def _unquoted(reason: str, fragment: Fragment, reader: Participant) -> Any:
    """A reviewer's reason must not hand an objector the words that a colleague keeps from them."""
    consent = fragment.given_consent
    if consent is None or consent.pseudonym.participant_id == reader.pk:
        return reason
    wordings = set(fragment.revisions.exclude(account="").values_list("account", flat=True))
    quoted = {(fragment.pk, words) for words in wordings if revisions.repeats(reason, words)}
    if quoted and not quoted <= colleagues.in_force([fragment]).keys():
        return _("This reason is not shown, because it quotes a colleague's words.")
    return reason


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
