"""Which of a workspace's rules a change to its vocabulary or its register would loosen."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, product

from django.db.models import Model

from audit.refusals import quoted
from fragments.conditions import fields, widening
from fragments.conditions.meanings import Harm, Rule, Served
from fragments.conditions.sentences import label
from fragments.conditions.vocabulary import normalise
from fragments.conditions.widening import Change, Finding, Naming
from fragments.models import Asset, ClosedField, Fragment, GateKey, Mention, Term
from fragments.quorum.kinds import Effect
from fragments.records.register import in_batches
from fragments.states import State

RuleSource = Callable[[str], Iterable[Rule]]  # from a workspace's id

NAMES_SHOWN = 5
_HARMS = {
    Harm.CONDITIONS: "would be served where it is not now",
    Harm.EXCLUSION: "would be let through where one of its exclusions now stops it",
    Harm.FLOOR: "would no longer raise the risk where it does now",
    Harm.STOP: "would no longer hold the work where it does now",
}


def _within_reach(workspace_id: str, change: Change) -> list[int]:
    """The fragments in use that a change could loosen. It may find too much, never too little."""
    reached = change.meanings.reached()
    found: set[int] = set()
    keys = [Mention.key_of(name, value) for name, values in reached.items() for value in values]
    naming = Mention.objects.filter(workspace=workspace_id, in_use__in=[True])
    for some in in_batches(keys):
        found.update(naming.filter(key__in=some).values_list("fragment", flat=True))
    if machines := change.relocated():
        indexed = GateKey.objects.filter(workspace=workspace_id)
        for some in in_batches(GateKey.keys_for({"equipment_id": machines})["equipment_id"]):
            found.update(indexed.filter(equipment_id__in=some).values_list("fragment", flat=True))
    if change.meanings.differ:
        # No index finds these: an exclusion compares loosely, and a term can mean a reading.
        parts = [
            fields.EXCLUSIONS,
            *([fields.ENVIRONMENT] if reached.keys() - fields.NAMED else []),
        ]
        in_use = Fragment.objects.in_use().filter(workspace=workspace_id)
        unindexed = in_use.filter(revision__conditions__has_any_keys=parts)
        found.update(unindexed.values_list("pk", flat=True))
    return sorted(found)


def _fragments_in_use(workspace_id: str, change: Change) -> Iterator[Rule]:
    for some in in_batches(_within_reach(workspace_id, change)):
        in_use = Fragment.objects.in_use().filter(pk__in=some).order_by("pk")
        for number, state, conditions in in_use.values_list(
            "number", "state", "revision__conditions"
        ):
            ref = f"{Fragment.prefix}-{number:05d}"
            yield from Served.of(ref, conditions, is_controlled=state == State.CONTROLLED)


_sources: list[RuleSource] = []

# A change to a row of one of these models makes an earlier analysis stale.
WATCHED: set[type[Model]] = {Asset, ClosedField, Fragment, Term}


def protect(source: RuleSource, *, read_from: Iterable[type[Model]]) -> None:
    """For the apps above: one reviewer may not loosen these rules either."""
    _sources.append(source)
    WATCHED.update(read_from)


def effects(workspace_id: str, before: Naming, after: Naming) -> list[Effect]:
    change = Change(before, after)
    rules = chain(_fragments_in_use(workspace_id, change), *(one(workspace_id) for one in _sources))
    found = map(_effect, widening.findings(rules, change))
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


# Which fragments a change to the vocabulary or the asset register would touch.

LISTED = 50
COUNTED_MOST = 1_000


@dataclass(frozen=True)
class Impact:
    count: int
    listed: list[Fragment]
    is_capped: bool  # there are more than `count`


def touched(workspace_id: str, affected: Mapping[str, set[str]]) -> Impact:
    """Those that name an affected value, in a condition or an exclusion. In use ones come first."""
    keys = [Mention.key_of(name, value) for name, values in affected.items() for value in values]
    found: dict[int, bool] = {}
    for in_use, some in product((True, False), in_batches(keys)):
        # A lookup by `in`, since SQLite takes no index for a bare boolean.
        naming = Mention.objects.filter(workspace=workspace_id, in_use__in=[in_use], key__in=some)
        for pk in naming.values_list("fragment", flat=True).iterator():
            if len(found) > COUNTED_MOST:
                break
            found[pk] = in_use
    first = sorted(found, key=lambda pk: (not found[pk], pk))[:LISTED]
    rows = Fragment.objects.select_related("revision").in_bulk(first)
    return Impact(
        min(len(found), COUNTED_MOST), [rows[pk] for pk in first], len(found) > COUNTED_MOST
    )
