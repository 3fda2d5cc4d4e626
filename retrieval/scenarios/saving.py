"""Saving, listing and removing scenarios. They change nothing that is served."""

from datetime import datetime
from typing import Annotated, Any

from pydantic import Field

from audit.chain import integrity
from audit.chain.recording import Recording, recording
from audit.doors.arguments import Id, Name
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, NotFound, quoted
from fragments.conditions.validation import SituationInput
from fragments.models import Fragment
from retrieval import events
from retrieval.broker import RoleInput
from retrieval.escalations import OVERSEERS
from retrieval.scenarios.models import Scenario
from retrieval.scenarios.running import Escalates, ScenarioInput, Served

MOST_SAVED = 500
_UNDER_ONE_LOCK = 25  # few enough that a retrieval never waits long for the chain

Replace = Annotated[bool, Field(description="Replace a saved scenario that has the same name.")]


class SavedScenario(Result):
    scenario_id: str
    name: str
    context: dict[str, Any]
    role: str | None
    served: list[str]
    escalates: bool | None
    saved_by: str
    saved_at: datetime

    @classmethod
    def of(cls, row: Scenario) -> "SavedScenario":
        return cls.from_row(
            row, scenario_id=row.ref, role=row.role or None, saved_by=row.saved_by.uri
        )


@verb
def save_scenario(
    actor: Actor,
    /,
    *,
    name: Name,
    context: SituationInput,
    served: Served,
    escalates: Escalates = None,
    role: RoleInput = None,
    replace: Replace = False,
) -> SavedScenario:
    """Keep a situation, with the answer that the gate must keep giving."""
    given = ScenarioInput(name=name, context=context, role=role, served=served, escalates=escalates)
    return save_scenarios(actor, scenarios=[given], replace=replace)[0]


@verb
def save_scenarios(
    actor: Actor,
    /,
    *,
    scenarios: Annotated[list[ScenarioInput], Field(max_length=MOST_SAVED)],
    replace: Replace = False,
) -> list[SavedScenario]:
    """The same for several. All are checked before any is saved, and a repeat changes nothing."""
    actor.require(Role.REVIEWER)
    _check_fragments(actor, scenarios)
    _check_names(actor, scenarios, replace)
    saved: list[Scenario] = []
    for start in range(0, len(scenarios), _UNDER_ONE_LOCK):
        some = scenarios[start : start + _UNDER_ONE_LOCK]
        with recording(actor) as record:
            actor.require(Role.REVIEWER)
            kept = _check_names(actor, some, replace)
            saved += [_save(record, actor, one, kept.get(one.name)) for one in some]
    return [SavedScenario.of(row) for row in saved]


@verb
def list_scenarios(actor: Actor, /) -> list[SavedScenario]:
    """The saved scenarios, oldest first."""
    actor.require(*OVERSEERS)
    kept = Scenario.kept_in(actor.workspace.pk).select_related("saved_by")
    return [SavedScenario.of(row) for row in kept]


@verb
def remove_scenario(actor: Actor, /, *, scenario_id: Id) -> SavedScenario:
    """Stop running a scenario. The chain keeps who removed it."""
    with recording(actor) as record:
        actor.require(Role.REVIEWER)
        row = Scenario.with_ref(actor.workspace.pk, scenario_id).filter(Scenario.KEPT).first()
        if row is None:
            raise NotFound(f"There is no scenario {quoted(scenario_id)}; see `metis gate list`.")
        _remove(record, row)
    return SavedScenario.of(row)


def _check_fragments(actor: Actor, scenarios: list[ScenarioInput]) -> None:
    named = {Fragment.number_in(ref) for one in scenarios for ref in one.served}
    known = Fragment.objects.filter(workspace=actor.workspace, number__in=named)
    if unknown := named.difference(known.values_list("number", flat=True)):
        ref = Fragment(number=min(unknown)).ref
        raise InvalidInput(f"has {ref}, but there is no such fragment.", field="served")


def _check_names(
    actor: Actor, scenarios: list[ScenarioInput], replace: bool
) -> dict[str, Scenario]:
    """Returns the saved scenarios that have these names."""
    names = [one.name for one in scenarios]
    every = Scenario.kept_in(actor.workspace.pk)
    kept = {row.name: row for row in every.filter(name__in=names).select_related("saved_by")}
    for one in scenarios:
        if names.count(one.name) > 1:
            raise InvalidInput(f"{quoted(one.name)} is given twice; rename one.", field="name")
        if (row := kept.get(one.name)) and not replace and not _is_same(row, one):
            raise Conflict(
                f"{quoted(one.name)} is taken by {row.ref}; choose another, or replace that one.",
                field="name",
            )
    if every.count() + len(names) - len(kept) > MOST_SAVED:
        raise Conflict(f"At most {MOST_SAVED} scenarios can be saved; run the rest from a file.")
    return kept


def _columns(given: ScenarioInput) -> dict[str, Any]:
    return dict(given) | {"role": given.role or ""}


def _is_same(row: Scenario, given: ScenarioInput) -> bool:
    return all(getattr(row, name) == value for name, value in _columns(given).items())


def _save(
    record: Recording, actor: Actor, given: ScenarioInput, earlier: Scenario | None
) -> Scenario:
    """A replacement gets a new id, so that an id on a printed record always means one thing."""
    if earlier and _is_same(earlier, given) and not _was_altered(earlier):
        return earlier
    if earlier:
        _remove(record, earlier)
    row: Scenario = Scenario.objects.create(
        workspace=actor.workspace,
        saved_by=actor.participant,
        saved_at=record.now,
        **_columns(given),
    )
    record.event(
        events.SCENARIO_SAVED,
        row.ref,
        expects=row.served,
        escalates=row.escalates,
        replaces=earlier.ref if earlier else None,
    )
    return row


def _remove(record: Recording, row: Scenario) -> None:
    was_altered = _was_altered(row)
    record.note_change(row)  # or an altered scenario could never be removed
    row.removed_at, row.out_of_band = record.now, False
    row.save()
    record.event(events.SCENARIO_REMOVED, row.ref, was_altered=was_altered or None)


def _was_altered(row: Scenario) -> bool:
    return row.out_of_band or bool(integrity.altered([row]))
