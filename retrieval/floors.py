"""Risk floors: the plant's own word on how risky a situation is, whatever an agent says."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from audit.chain import integrity
from audit.chain.recording import recording
from audit.doors.arguments import Id
from audit.doors.verbs import Result, verb
from audit.models import Policy
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import READERS, Channel, Role
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound, quoted
from fragments.conditions.matching import Conditions
from fragments.conditions.validation import ConditionsInput
from fragments.lookup import completions
from retrieval import events
from retrieval.closures import tampering
from retrieval.models import RiskFloor
from retrieval.scenarios import previews

MOST_FLOORS = 500

RiskClass = Literal["low", "moderate", "high", "critical"]


class FloorStatus(Result):
    floor_id: str
    conditions: dict[str, Any]
    at_least: RiskClass
    in_force: bool
    added_by: str
    added_at: datetime
    removal_approved_by: list[str]
    approvals_needed: Annotated[int, Field(description="How many more would remove it.")]
    breaks: Annotated[
        list[str], Field(description="The saved scenarios that this addition or removal breaks.")
    ] = []
    warnings: list[str] = []

    @property
    def standing(self) -> str:
        if not self.in_force:
            return f"{self.floor_id} is removed."
        more = f"{self.approvals_needed} more approval{'s' * (self.approvals_needed > 1)}"
        return f"{self.floor_id} is in force. Removing it takes {more} by reviewers."


@verb
def add_floor(actor: Actor, /, *, conditions: ConditionsInput, at_least: RiskClass) -> FloorStatus:
    """Have the gate treat these situations as at least this risky. One reviewer is enough."""
    if "risk_class" in Conditions.of(conditions).mentioned:
        raise InvalidInput(
            "has risk_class, which is the agent's own word; leave it out of a floor.",
            field="conditions",
        )
    actor.require(Role.REVIEWER)
    preview = previews.of_adding_floor(actor.workspace.pk, conditions, at_least)
    with recording(actor) as record:
        actor.require_on_record(Role.REVIEWER)
        in_force = RiskFloor.objects.filter(RiskFloor.IN_FORCE, workspace=actor.workspace)
        for floor in in_force.filter(at_least=at_least):
            if floor.conditions == conditions:
                return status_of(floor)
        if in_force.count() >= MOST_FLOORS:
            raise Conflict(f"There are {MOST_FLOORS} risk floors, which is the limit; merge some.")
        floor = RiskFloor.objects.create(
            workspace=actor.workspace,
            conditions=conditions,
            at_least=at_least,
            added_by=actor.participant,
            added_at=record.now,
        )
        record.event(events.RISK_FLOOR_ADDED, floor.ref, at_least=at_least)
    warnings = warnings_of(actor.workspace.pk, conditions)
    return status_of(floor).model_copy(update={"breaks": preview.lines, "warnings": warnings})


def warnings_of(workspace_id: str, conditions: dict[str, Any]) -> list[str]:
    if not Conditions.of(conditions).tests:
        return ["It names no machine or other condition, so it holds in the whole plant."]
    return completions.warnings(workspace_id, conditions)


@verb
def list_floors(actor: Actor, /, *, in_force_only: bool = True) -> list[FloorStatus]:
    """Oldest first."""
    actor.require(Role.ESCALATION, *READERS)
    floors = RiskFloor.objects.filter(workspace=actor.workspace).select_related("added_by")
    wanted = floors.filter(RiskFloor.IN_FORCE) if in_force_only else floors
    reviewers, quorum = _electorate(actor.workspace.pk)
    return [_described(floor, reviewers, quorum) for floor in wanted.order_by("number")]


@verb
def remove_floor(actor: Actor, /, *, floor_id: Id) -> FloorStatus:
    """Approve a floor's removal. It stays in force until a quorum of reviewers has done so."""
    actor.require(Role.REVIEWER)
    tampering.close_if_found(actor.workspace)  # before this approval vouches for an altered floor
    ref = RiskFloor(number=RiskFloor.number_in(floor_id)).ref
    preview = previews.of_removing_floor(actor.workspace.pk, ref)
    with recording(actor) as record:
        actor.require_on_record(Role.REVIEWER)
        signed_only = Policy.of(actor.workspace.pk).signed_votes_only
        if (signed_only or actor.channel == Channel.CONSOLE) and not actor.signed:
            raise NotAllowed("An approval must be signed here; give it in the console.")
        floor = _in_force(actor, floor_id)
        reviewers, quorum = _electorate(actor.workspace.pk)
        earlier = _approvals(floor, reviewers)
        approvals = sorted({*earlier, actor.uri})
        is_removed = len(approvals) >= quorum
        if is_removed or approvals != earlier:
            was_altered = _was_altered(floor)
            record.note_change(floor)  # or an altered floor could never be removed
            floor.removal_approved_by, floor.out_of_band = approvals, False
            floor.removed_at = record.now if is_removed else None
            floor.save()
            record.event(
                events.RISK_FLOOR_REMOVED if is_removed else events.RISK_FLOOR_REMOVAL_APPROVED,
                floor.ref,
                reviewers=approvals,
                signed=actor.signed,
                was_altered=was_altered or None,
            )
    return status_of(floor).model_copy(update={"breaks": preview.lines})


@verb
def keep_floor(actor: Actor, /, *, floor_id: Id) -> FloorStatus:
    """Object to a floor's removal, which voids the approvals so far."""
    with recording(actor) as record:
        actor.require_on_record(Role.REVIEWER)
        floor = _in_force(actor, floor_id)
        if floor.removal_approved_by:
            floor.removal_approved_by = []
            floor.save()
            record.event(events.RISK_FLOOR_KEPT, floor.ref)
    return status_of(floor)


def _in_force(actor: Actor, floor_id: str) -> RiskFloor:
    floor = RiskFloor.with_ref(actor.workspace.pk, floor_id).first()
    if floor is None:
        raise NotFound(f"There is no risk floor {quoted(floor_id)}; see `metis risk-floor list`.")
    if not floor.is_in_force:
        raise Conflict(f"{floor.ref} has been removed already.")
    return floor


def _electorate(workspace_id: str) -> tuple[set[str], int]:
    reviewers = holders(workspace_id, Role.REVIEWER).values_list("uri", flat=True)
    return set(reviewers), Policy.of(workspace_id).quorum


def _approvals(floor: RiskFloor, reviewers: set[str]) -> list[str]:
    """The approvals of a removal that count: recorded by a verb, and by current reviewers."""
    if not floor.removal_approved_by or _was_altered(floor):
        return []
    return [uri for uri in floor.removal_approved_by if uri in reviewers]


def _was_altered(floor: RiskFloor) -> bool:
    return floor.out_of_band or bool(integrity.altered([floor]))


def status_of(floor: RiskFloor) -> FloorStatus:
    return _described(floor, *_electorate(floor.workspace_id))


def _described(floor: RiskFloor, reviewers: set[str], quorum: int) -> FloorStatus:
    approvals = _approvals(floor, reviewers) if floor.is_in_force else floor.removal_approved_by
    return FloorStatus.from_row(
        floor,
        floor_id=floor.ref,
        in_force=floor.is_in_force,
        added_by=floor.added_by.uri,
        removal_approved_by=approvals,
        approvals_needed=max(quorum - len(approvals), 1) if floor.is_in_force else 0,
    )
