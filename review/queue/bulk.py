"""Holding or rejecting several fragments with one reason. Approval stays one at a time."""

from typing import Annotated, Literal

from pydantic import Field

from audit.doors.arguments import Id, Note
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import InvalidInput, NotFound, Refusal, StaleView, quoted
from fragments.lifecycle import access
from review import voting
from review.models import Outcome, Review

MOST = 100


class SetAside(Result):
    fragment_ids: list[str]
    left_alone: Annotated[dict[str, str], Field(description="Why, for any that changed meanwhile.")]
    note: str


@verb
def set_aside(
    actor: Actor,
    /,
    *,
    seen: Annotated[
        list[Id],
        Field(
            min_length=1, max_length=MOST, description="Each review's `version`, as you read it."
        ),
    ],
    outcome: Literal["held", "rejected"],
    summary: Annotated[Note, Field(description="The reason, which each worker can read.")],
) -> SetAside:
    """Hold or reject several fragments. If any review has changed since, no vote is cast."""
    actor.require(Role.REVIEWER)
    done, left_alone = [], {}
    # Each vote takes the workspace's lock by itself, so retrievals never wait for them all.
    for review in _unchanged(actor, list(dict.fromkeys(seen))):
        ref = review.fragment.ref
        try:
            voting.cast(
                actor,
                fragment_id=ref,
                outcome=Outcome(outcome),
                summary=summary,
                seen=review.version_id,
            )
        except Refusal as refusal:
            left_alone[ref] = str(refusal)
        else:
            done.append(ref)
    notes = [f"{Outcome(outcome).label}: {', '.join(done) or 'none'}.", *left_alone.values()]
    return SetAside(fragment_ids=done, left_alone=left_alone, note=" ".join(notes))


def _unchanged(actor: Actor, versions: list[str]) -> list[Review]:
    numbers = {version: Review.number_in(version.partition(".")[0]) for version in versions}
    stored = Review.objects.filter(workspace=actor.workspace, number__in=numbers.values())
    found = {one.number: one for one in stored.select_related("fragment__consent__pseudonym")}
    changed = []
    for version, number in numbers.items():
        if not number or "." not in version:
            raise InvalidInput(
                f"has {quoted(version)}; give a review's version, such as RV-00007.1.", field="seen"
            )
        if number not in found:
            raise NotFound(f"There is no review {quoted(version)}; list the open reviews.")
        review = found[number]
        access.refuse_own(actor, review.fragment)
        if review.closed_at or review.version_id != version.upper():
            changed.append(review.fragment.ref)
    if changed:
        raise StaleView(
            f"No vote was cast, because the review of {', '.join(changed)} changed after you read "
            "it; read it again."
        )
    return [found[number] for number in numbers.values()]
