"""What a reviewer needs to have read before voting, for the doors that have no review page."""

from collections.abc import Callable

from audit.doors.arguments import Id
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import READERS
from audit.refusals import NotFound
from fragments import recurrence
from fragments.conditions.sentences import sentences
from fragments.lifecycle import access
from fragments.models import Fragment
from review import reviews
from review.approval import overlaps, proposals
from review.models import ContestAction, Review

# The apps above add what they know of a review's fragment.
NOTES: list[Callable[[Review], list[str]]] = []
# They also say what approving a fragment on some terms would break.
BREAKS: list[Callable[[Fragment, proposals.Content], list[str]]] = []


class Objection(Result):
    contest_id: str
    action: ContestAction
    rationale: str
    proposed_correction: str


class Briefing(Result):
    fragment_id: str
    version: str
    terms: dict[str, str]
    changed_from: dict[str, str]
    contests: list[Objection]
    approvals: list[str]
    overlaps: overlaps.Overlaps
    resembles: list[str]
    notes: list[str]


@verb
def show_review(actor: Actor, /, *, fragment_id: Id) -> Briefing:
    """The terms on the table, and what they were wherever the proposal changes them."""
    actor.require(*READERS)
    fragment = access.find_fragment(actor, fragment_id)
    review = reviews.find_open(fragment)
    if review is None:
        raise NotFound(f"{fragment.ref} is not in review; list the open reviews.")
    terms = proposals.differences_in_words(review.on_the_table)
    earlier = proposals.differences_in_words(fragment.current)
    contests = fragment.contests.order_by("number")
    return Briefing(
        fragment_id=fragment.ref,
        version=review.version_id,
        terms=terms,
        changed_from={name: was for name, was in earlier.items() if was != terms[name]},
        contests=[Objection.from_row(one, contest_id=one.ref) for one in contests],
        approvals=[f"{vote.signed_name}: {vote.summary}" for vote in review.approvals()],
        overlaps=overlaps.with_proposal(fragment, proposals.starting_point(fragment, review)),
        resembles=[one.ref for one in recurrence.resembling(fragment)],
        notes=[
            *_voided_notes(actor, review),
            *_own_notes(review),
            *(note for notes_on in NOTES for note in notes_on(review)),
        ],
    )


def newly_broken(review: Review, content: proposals.Content) -> list[str]:
    """What an amendment would break, beyond what the terms on the table would."""

    def broken_by(terms: proposals.Content) -> list[str]:
        return [line for breaks in BREAKS for line in breaks(review.fragment, terms)]

    already = broken_by(review.on_the_table.content)
    return [line for line in broken_by(content) if line not in already]


def _voided_notes(actor: Actor, review: Review) -> list[str]:
    if not (voided := proposals.last_voided(review, actor.participant)):
        return []
    vote, now = voided.vote, proposals.differences_in_words(review.on_the_table)
    whose = "Your approval" if voided.is_own else f"The approval of {vote.signed_name}"
    return [f"{whose} was voided, because {vote.get_void_reason_display()}."] + [
        f"Since that approval, {name} changed from “{was}” to “{now[name]}”."
        for name, was in proposals.differences_in_words(vote.revision).items()
        if was != now[name]
    ]


def _own_notes(review: Review) -> list[str]:
    notes = [*review.reason.splitlines(), *map(str, review.linked_changes.order_by("pk"))]
    replies = review.fragment.whispers.exclude(remark="").order_by("pk")
    notes += [f"The worker added: {whisper.remark}" for whisper in replies]
    for draft in review.fragment.drafts.filter(revision=review.fragment.agreed):
        if parts := [*filter(None, [draft.summary, draft.category]), *sentences(draft.conditions)]:
            notes.append(f"A draft by the model {draft.model}, unchecked: {' | '.join(parts)}")
    return notes
