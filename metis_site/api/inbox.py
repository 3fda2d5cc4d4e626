"""`GET /v1/me/inbox`: what waits for the caller, in every workspace that is open to them."""

from typing import Any

from pydantic import Field

from audit.doors.verbs import Result, Route, verb
from audit.people.actors import Actor
from audit.people.callers import Caller
from audit.people.roles import Role
from fragments import capture, changes, states
from fragments.lifecycle import access
from fragments.quorum.submission import Listed
from retrieval import escalations
from review import reviews

MOST = 100  # of each kind, from each workspace


class Place(Result):
    id: str
    name: str


class Whisper(capture.PendingWhisper):
    workspace: Place


class Review(reviews.OpenReview):
    workspace: Place
    your_approval: bool


class Escalation(escalations.EscalationStatus):
    workspace: Place


class Change(Listed):
    workspace: Place


class Contribution(Result):
    workspace: Place
    fragment_id: str
    title: str
    content: str
    category: str
    state: str
    validation_state: str
    authority_layer: str


class Inbox(Result):
    uri: str
    display_name: str
    whispers: list[Whisper] = Field(description="Questions to you.")
    reviews: list[Review] = Field(description="Open reviews on which you may vote.")
    escalations: list[Escalation] = Field(description="Open escalations that you may decide.")
    changes: list[Change] = Field(description="Changes that wait for the quorum.")
    contributions: list[Contribution] = Field(description="Your own fragments, newest first.")
    truncated: list[str] = Field(description="The lists that have more, under their own routes.")


@verb
def read_inbox(caller: Caller, /) -> Inbox:
    """What waits for you, and where your own fragments stand. Reading it records nothing."""
    lists: dict[str, list[Any]] = {name: [] for name in _KINDS}
    truncated = set()
    for workspace in caller.workspaces():
        actor = Actor(workspace, caller.participant, caller.channel)
        place = {"id": workspace.pk, "name": workspace.name}
        for name, (role, read) in _KINDS.items():
            found = read(actor) if actor.holds(role) else []
            lists[name] += [{**one, "workspace": place} for one in found[:MOST]]
            truncated |= {name} if len(found) > MOST else set()
    person = caller.participant
    return Inbox(
        uri=person.uri, display_name=person.display_name, truncated=sorted(truncated), **lists
    )


def _whispers(actor: Actor) -> list[dict[str, Any]]:
    return [*map(dict, capture.list_pending_whispers(actor, worker=actor.uri, limit=MOST + 1))]


def _reviews(actor: Actor) -> list[dict[str, Any]]:
    rows = access.contributed_by(actor.participant).filter(workspace=actor.workspace)
    own = {fragment.ref for fragment in rows.filter(reviews__closed_at=None).only("number")}
    return [
        {**dict(one), "your_approval": actor.uri in one.approved_by}
        for one in reviews.list_reviews(actor, limit=min(MOST + 1 + len(own), 1_000))
        if one.fragment_id not in own
    ]


def _escalations(actor: Actor) -> list[dict[str, Any]]:
    return [*map(dict, escalations.list_escalations(actor, open_only=True, limit=MOST + 1))]


def _changes(actor: Actor) -> list[dict[str, Any]]:
    return [*map(dict, changes.list_changes(actor, limit=MOST + 1))]


def _contributions(actor: Actor) -> list[dict[str, Any]]:
    rows = access.contributed_by(actor.participant).filter(workspace=actor.workspace)
    newest = rows.select_related("revision").order_by("-number")[: MOST + 1]
    return [
        {
            "fragment_id": fragment.ref,
            "title": fragment.current.title,
            "content": fragment.current.account,
            "category": fragment.current.category,
            "state": fragment.state,
            "validation_state": states.validation_state(states.State(fragment.state)),
            "authority_layer": fragment.layer,
        }
        for fragment in newest
    ]


_KINDS = {
    "whispers": (Role.WORKER, _whispers),
    "reviews": (Role.REVIEWER, _reviews),
    "escalations": (Role.ESCALATION, _escalations),
    "changes": (Role.REVIEWER, _changes),
    "contributions": (Role.WORKER, _contributions),
}

ROUTES = [Route("GET", "/me/inbox", read_inbox, "What waits for you")]
