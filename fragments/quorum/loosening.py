"""Which of a workspace's rules a change to its vocabulary or its register would loosen."""

from collections.abc import Callable, Iterable, Iterator

from django.db.models import Model

from audit.refusals import quoted
from fragments.conditions import widening
from fragments.conditions.rules import Harm, Rule, Served
from fragments.conditions.sentences import label
from fragments.conditions.values import normalise
from fragments.conditions.widening import Finding, Naming
from fragments.models import Asset, ClosedField, Fragment, Term
from fragments.quorum.kinds import Effect
from fragments.states import State

RuleSource = Callable[[str], Iterable[Rule]]  # from a workspace's id

NAMES_SHOWN = 5
_HARMS = {
    Harm.CONDITIONS: "would be served where it is not now",
    Harm.EXCLUSION: "would be let through where one of its exclusions now stops it",
    Harm.FLOOR: "would no longer raise the risk where it does now",
    Harm.STOP: "would no longer hold the work where it does now",
}


def _fragments_in_use(workspace_id: str) -> Iterator[Rule]:
    in_use = Fragment.objects.in_use().filter(workspace=workspace_id)
    rows = in_use.order_by("number").values_list("number", "state", "revision__conditions")
    for number, state, conditions in rows:
        ref = f"{Fragment.prefix}-{number:05d}"
        yield from Served.of(ref, conditions, is_controlled=state == State.CONTROLLED)


_sources: list[RuleSource] = [_fragments_in_use]

# A change to a row of one of these models makes an earlier analysis stale.
WATCHED: set[type[Model]] = {Asset, ClosedField, Fragment, Term}


def protect(source: RuleSource, *, read_from: Iterable[type[Model]]) -> None:
    """For the apps above: one reviewer may not loosen these rules either."""
    _sources.append(source)
    WATCHED.update(read_from)


def effects(workspace_id: str, before: Naming, after: Naming) -> list[Effect]:
    rules = (rule for source in _sources for rule in source(workspace_id))
    found = [_effect(finding) for finding in widening.findings(rules, before, after)]
    return list({effect.mark: effect for effect in found}.values())


def _effect(finding: Finding) -> Effect:
    rule, machines = finding.rule, sorted(finding.machines.values())
    how = [f"{rule.noun} {rule.ref} {_HARMS[finding.harm]}."]
    for name, values in finding.values.items():
        which = _some([quoted(value) for value in values]) or "a value that is no term"
        how.append(f"For {label(name)}, {which} would have a new meaning.")
    if machines:
        how.append(f"It concerns the equipment {_some(machines)}.")
    if finding.example is None:
        how.append("There is too much to compare to be sure of that, so it is assumed.")
    names = {normalise(value) for values in finding.values.values() for value in values}
    return Effect(
        subject=rule.ref,
        harm=finding.harm.value,
        how=" ".join(how),
        example=finding.example,
        names=frozenset(names | set(finding.machines)),
        extent=[rule.noun, rule.context, finding.harm, finding.values, finding.places],
    )


def _some(names: list[str]) -> str:
    rest = f" and {len(names) - NAMES_SHOWN:,} more" if len(names) > NAMES_SHOWN else ""
    return ", ".join(names[:NAMES_SHOWN]) + rest
