"""A reviewer's vote. Promotion takes a quorum; one reviewer can take a fragment out of use."""

from collections.abc import Mapping
from datetime import date, timedelta
from typing import Annotated, Any, Literal

from pydantic import Field

from audit.chain import clock, integrity
from audit.chain.recording import METIS, Recording, recording
from audit.doors.arguments import LIST_LIMIT, Account, Id, Name, Note
from audit.doors.verbs import Result, declared_input, parse, verb
from audit.models import Policy
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import Channel, Role
from audit.refusals import Conflict, InvalidInput, NotAllowed, Refusal, StaleView
from fragments import recurrence
from fragments.conditions.validation import ConditionsInput
from fragments.lifecycle import access, whispers
from fragments.models import Fragment, Revision
from fragments.models.capture import Purpose
from fragments.states import Layer, State
from fragments.taxonomy import CategoryInput
from review import events, reviews
from review.approval import promotion, proposals, referrals, tally
from review.approval.overlaps import (
    Overlaps,
    UnseenOverlap,
    foreseen,
    refuse_if_never_served,
    with_proposal,
)
from review.approval.proposals import Content
from review.models import APPROVALS, Cause, Outcome, Review, VoidReason, Vote
from review.sharing.models import Copy

_STATE_AFTER = {
    Outcome.HELD: State.HELD,
    Outcome.REJECTED: State.REJECTED,
    Outcome.RE_ELICIT: State.RE_ELICITING,
}


class Voted(Result):
    fragment_id: str
    review_id: str
    outcome: Outcome
    decided: bool
    state: State
    authority_layer: Layer
    approvals: int
    quorum: int
    overlaps: Overlaps | None = None
    note: str


@verb
def cast(
    actor: Actor,
    /,
    *,
    fragment_id: Id,
    outcome: Outcome,
    summary: Annotated[Note, Field(description="The reason for the vote.")],
    note_to_objectors: Annotated[
        Note | None, Field(description="All that those who objected are told, but the outcome.")
    ] = None,
    dimension_assessments: Annotated[dict[Name, Note], Field(max_length=LIST_LIMIT)] | None = None,
    use_constraints: proposals.Constraints | None = None,
    change_control: proposals.ChangeControl | None = None,
    title: Name | None = None,
    account: Annotated[Account | None, Field(description="Goes back to the worker.")] = None,
    category: CategoryInput | None = None,
    conditions: ConditionsInput | None = None,
    review_date: Annotated[date | None, Field(description="Earlier than the policy's.")] = None,
    near_miss_escalates: bool | None = None,
    supersedes: Id | None = None,
    unset: list[Literal["review_date", "supersedes"]] | None = None,
    keep: Annotated[
        bool, Field(description="Approve the version in use, in place of a proposed amendment.")
    ] = False,
    seen: Annotated[Id | None, Field(description="The review's `version`, as you read it.")] = None,
    overlap: Annotated[
        list[Id] | None,
        Field(max_length=LIST_LIMIT, description="Those that you accept it may be served with."),
    ] = None,
) -> Voted:
    """Vote on a fragment. What an approval leaves out stays as proposed."""
    given = {
        "use_constraints": use_constraints,
        "change_control": change_control,
        "title": title,
        "account": account,
        "category": category,
        "conditions": conditions,
        "review_date": review_date,
        "near_miss_escalates": near_miss_escalates,
        "supersedes": supersedes,
        "unset": unset,
        "keep": keep,
        "outcome": outcome,
    }
    _catch_up(actor)
    with foreseen(_intended(actor, fragment_id, given)), recording(actor) as record:
        actor.require_on_record(Role.REVIEWER)
        fragment = access.find_fragment(actor, fragment_id)
        referrals.make_now(record, fragment)
        review = _admit(actor, fragment, seen)
        vote = Vote(
            workspace=actor.workspace,
            reviewer=actor.participant,
            signed_name=actor.name,
            outcome=outcome,
            summary=summary,
            note_to_objectors=note_to_objectors or "",
            assessments=dimension_assessments or {},
            channel=actor.channel,
            signed=actor.signed,
            cast_at=record.now,
        )
        if outcome not in APPROVALS:
            if terms := [name for name in (*Revision.CONTENT, "keep") if given.get(name)]:
                raise InvalidInput(f"would be lost with {outcome}; leave it out.", field=terms[0])
            return _result(_object(record, fragment, vote), outcome, [])
        _require_signature(actor)
        base, content = proposals.starting_point(fragment, review), _wanted(actor, fragment, given)
        _check(record, fragment, review, content)
        refuse_if_never_served(fragment, content)
        overlaps = with_proposal(fragment, content)
        must_have_read = actor.channel == Channel.CONSOLE or overlap is not None
        if must_have_read and not set(overlaps.refs) <= set(overlap or ()):
            raise UnseenOverlap(overlaps)
        vote.overlaps = overlaps.refs
        review, notes = _approve(record, fragment, vote, base, content, overlaps)
        return _result(review, outcome, notes, overlaps if overlaps.listed else None)


def cast_together(actor: Actor, fragment_ids: list[str], terms: Mapping[str, Any]) -> list[Voted]:
    """The same vote on several fragments. If one is refused, none is cast."""
    intended = [one for ref in fragment_ids for one in would_propose(actor, ref, terms)]
    _catch_up(actor)
    with foreseen(intended), recording(actor):
        return [cast(actor, fragment_id=ref, **terms) for ref in fragment_ids]


def _catch_up(actor: Actor) -> None:
    """In transactions of their own, so that a refused vote does not undo them."""
    whispers.catch_up(actor.workspace)
    referrals.catch_up(actor.workspace)


def would_propose(
    actor: Actor, fragment_id: str, terms: Mapping[str, Any]
) -> list[tuple[Fragment, Content]]:
    """What `cast` would put on the table with these arguments. Empty if it would put nothing."""
    vote = parse(declared_input(cast), {**terms, "fragment_id": fragment_id})
    return _intended(actor, fragment_id, dict(vote))


def _intended(
    actor: Actor, fragment_id: str, given: Mapping[str, Any]
) -> list[tuple[Fragment, Content]]:
    """Read with no lock. Any refusal is left to the vote itself."""
    if given["outcome"] not in APPROVALS:
        return []
    try:
        actor.require(Role.REVIEWER)
        fragment = access.find_fragment(actor, fragment_id)
        _admit(actor, fragment, given.get("seen"))
        content = _wanted(actor, fragment, given)
        proposals.check(fragment, content, clock.now(actor.workspace.pk))
    except Refusal:
        return []
    return [(fragment, content)]


def _wanted(actor: Actor, fragment: Fragment, given: Mapping[str, Any]) -> Content:
    """What an approval makes of the terms on the table, or of those in use."""
    if given["keep"]:
        base = proposals.version_in_use(fragment)
    else:
        base = proposals.starting_point(fragment, reviews.find_open(fragment))
    layer = Layer(given["outcome"].removeprefix("promoted_to_"))
    return proposals.amended(base, terms_in(actor, given) | {"layer": layer}, given["unset"] or [])


def terms_in(actor: Actor, arguments: Mapping[str, Any]) -> dict[str, Any]:
    """The arguments of a vote that change the proposal, in the form that a revision holds."""
    terms = {name: value for name, value in arguments.items() if name in Revision.CONTENT}
    if terms["use_constraints"] is not None:
        terms["use_constraints"] = [*map(dict, terms["use_constraints"])]
    if terms["supersedes"]:
        terms["supersedes"] = access.find_fragment(actor, terms["supersedes"])
    return terms


def _admit(actor: Actor, fragment: Fragment, seen: str | None) -> Review | None:
    access.refuse_own(actor, fragment)
    if share := Copy.share_of(fragment):
        access.refuse_own(actor, share.fragment)
    review = reviews.find_open(fragment)
    if seen and seen != (review and review.version_id):
        raise StaleView(f"The review of {fragment.ref} changed after you opened it; read it again.")
    if fragment.is_final:
        raise Conflict(f"{fragment.ref} is {fragment.state} for good, and takes no votes.")
    if fragment.state == State.REJECTED and not review:
        raise Conflict(f"{fragment.ref} was rejected; open a new review to reconsider it.")
    return review


def _require_signature(actor: Actor) -> None:
    needed = actor.channel == Channel.CONSOLE or Policy.of(actor.workspace.pk).signed_votes_only
    if needed and not actor.signed:
        raise NotAllowed("An approval must be signed here; give it in the console.")


def _check(record: Recording, fragment: Fragment, review: Review | None, content: Content) -> None:
    if fragment.state == State.RE_ELICITING:
        raise Conflict(f"{fragment.ref} is back with its worker; wait for their answer.")
    if review and review.was_changed_out_of_band:
        raise Conflict(f"{review.ref} was changed outside Metis; hold the fragment to start again.")
    if integrity.altered([Policy.of(record.workspace_id), *(review.approvals() if review else ())]):
        raise Conflict(
            "The policy or an approval was changed outside Metis; run `metis audit verify`."
        )
    if review is None:
        _refuse_late_approval(record, fragment, content)
    proposals.check(fragment, content, record.now)


def _approve(
    record: Recording,
    fragment: Fragment,
    vote: Vote,
    base: Content,
    content: Content,
    overlaps: Overlaps,
) -> tuple[Review, list[str]]:
    review = reviews.ensure_open(record, fragment, Cause.REVIEWER, sender=vote.reviewer.uri)
    promotion.drop_departed(record, review)

    notes = []
    changed = proposals.differences(base, content)
    if changed and review.approvals().exists():
        notes.append("You amended the proposal, which voids the earlier approvals.")
    elif promotion.drop_uninformed(record, review, overlaps.in_use):
        notes.append("An earlier approval had not seen all that this overlaps, so it is void.")
    if changed or not review.proposal:
        proposals.put_forward(record, review, content)
    elif review.approvals().filter(reviewer=vote.reviewer).exists():
        if review.approvals().count() < Policy.of(record.workspace_id).quorum:
            raise Conflict(f"You have approved {fragment.ref} already; it needs another reviewer.")
        # The quorum was lowered to meet the approvals, and this repeat has them counted afresh.
        tally.void(
            record, review, VoidReason.REPEATED, review.approvals().filter(reviewer=vote.reviewer)
        )
    if weighty := _weighty_changes(fragment, content):
        notes.append(f"The proposal changes {', '.join(weighty)}.")
    tally.count_approval(record, review, vote.reviewer.uri)
    _record_vote(record, review, vote)
    promotion.promote_if_ready(record, review)
    return review, notes


def _weighty_changes(fragment: Fragment, content: dict[str, Any]) -> list[str]:
    """What an approver who has not read the proposal would most regret."""
    changed = proposals.differences(fragment.current.content, content)
    named = [f"the {name}" for name in ("account", "conditions") if name in changed]
    return named + ([f"{content['supersedes']} to superseded"] if content["supersedes"] else [])


def _refuse_late_approval(record: Recording, fragment: Fragment, content: dict[str, Any]) -> None:
    """An approval that arrives just after the quorum must not start a renewal by accident."""
    notice = timedelta(days=Policy.of(record.workspace_id).renewal_notice_days)
    if not (fragment.in_use and fragment.review_due_at):
        return
    changed = set(proposals.differences(fragment.current.content, content))
    changed -= {
        name for name in ("review_date", "change_control", "supersedes") if not content[name]
    }
    if not changed and record.now < fragment.review_due_at - notice:
        raise Conflict(f"{fragment.ref} is in use on those terms; open a review to renew it early.")


def _object(record: Recording, fragment: Fragment, vote: Vote) -> Review:
    if vote.outcome == Outcome.RE_ELICIT and not reviews.has_a_worker(fragment):
        raise Conflict(f"{fragment.ref} has no worker to ask; hold or reject it instead.")
    if fragment.state == _STATE_AFTER[Outcome(vote.outcome)] and not reviews.find_open(fragment):
        standing = fragment.get_state_display().lower()
        raise Conflict(f"{fragment.ref} is {standing} already, so this vote would change nothing.")
    review = reviews.ensure_open(record, fragment, Cause.REVIEWER, sender=vote.reviewer.uri)
    tally.void(record, review, VoidReason.CLOSED)
    tally.count_objection(record, review, vote.reviewer.uri, str(vote.outcome))
    _record_vote(record, review, vote)
    whispers.cancel_open(record, fragment)
    if vote.outcome == Outcome.REJECTED:
        recurrence.drop_case(record, fragment)
    reviews.close(record, review, vote.outcome)
    fragment.state = _STATE_AFTER[Outcome(vote.outcome)]
    fragment.save()
    record.event(
        events.FRAGMENT_SET_ASIDE,
        fragment.ref,
        sender=METIS,
        review=review.ref,
        outcome=vote.outcome,
    )
    if vote.outcome == Outcome.RE_ELICIT:
        whispers.go_back_to_worker(
            record, fragment, Purpose.RE_ELICITATION, fragment.agreed.account
        )
    return review


def _record_vote(record: Recording, review: Review, vote: Vote) -> None:
    vote.review, vote.revision = review, review.on_the_table
    vote.save()
    review.save()
    record.event(
        events.REVIEW_VOTED,
        review.fragment.ref,
        review=review.ref,
        revision=vote.revision.number,
        name=vote.signed_name,
        meaning=str(vote.outcome),
        channel=str(vote.channel),
        signed=vote.signed,
        overlaps=vote.overlaps or None,
    )


def _result(
    review: Review, outcome: Outcome, notes: list[str], overlaps: Overlaps | None = None
) -> Voted:
    fragment, quorum = review.fragment, Policy.of(review.workspace_id).quorum
    approvals = review.approvals().count()
    if review.closed_at:
        notes.append(f"{fragment.ref} is decided. {fragment.get_state_display()}.")
    else:
        notes.append(f"{fragment.ref} has {approvals} of {quorum} approvals.")
        if whispers.open_about(fragment).exists():
            notes.append("The new wording waits for the worker's agreement.")
        if holders(review.workspace_id, Role.REVIEWER).count() < quorum:
            notes.append("The workspace has too few reviewers to reach that; an admin can add one.")
    if overlaps:
        notes.append(overlaps.sentence)
    if outcome in APPROVALS and review.fragment.contested and not review.contests.exists():
        notes.append("It is in doubt; read its review.")
    if outcome in APPROVALS and (contests := review.contests.count()):
        notes.append(f"Contests in this review: {contests}.")
    if outcome in APPROVALS and review.category_is_a_guess:
        notes.append(
            f"Its category, {review.on_the_table.get_category_display()}, is only a guess."
        )
    return Voted(
        fragment_id=fragment.ref,
        review_id=review.ref,
        outcome=outcome,
        decided=review.closed_at is not None,
        state=fragment.state,
        authority_layer=fragment.layer,
        approvals=approvals,
        quorum=quorum,
        overlaps=overlaps,
        note=" ".join(notes),
    )


# Tells a vote that was sent twice from a new vote on a page that has gone stale.


def is_cast_already(
    actor: Actor, review: Review, arguments: dict[str, Any], *, approved_as_shown: int | None
) -> bool:
    """Whether a vote with these arguments to `voting.cast` is on record, and still counts.

    `approved_as_shown` is the number of the revision on the page, if the vote approves it as it is.
    """
    sent = dict(parse(declared_input(cast), {"fragment_id": review.fragment.ref, **arguments}))
    vote = review.votes.filter(
        reviewer=actor.participant, voided_at=None, out_of_band=False
    ).first()
    if vote is None or review.fragment.reviews.filter(number__gt=review.number).exists():
        return False
    note, assessments = sent["note_to_objectors"] or "", sent["dimension_assessments"] or {}
    said = (sent["outcome"], sent["summary"], note, assessments)
    if said != (vote.outcome, vote.summary, vote.note_to_objectors, vote.assessments):
        return False
    if vote.outcome not in APPROVALS:
        return True
    replaced = vote.revision.supersedes
    if sent["supersedes"] and (
        not replaced or replaced.number != replaced.number_in(sent["supersedes"])
    ):
        return False
    base = review.fragment.revisions.filter(number=approved_as_shown or 0).first() or vote.revision
    wanted = proposals.amended(base.content, terms_in(actor, sent), sent["unset"] or [])
    return not proposals.differences(vote.revision.content, wanted)
