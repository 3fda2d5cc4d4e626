"""What a stop covers: its scope, under every name and with every part that it has had.

Invariant: a situation is covered unless it is clearly about something else, and a change to the
register or the vocabulary never takes a name, a part or a place out of a stop's reach.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fragments.conditions import spelling
from fragments.conditions.fields import IDENTITY, NAMED, RISK_CLASSES
from fragments.conditions.matching import (
    Conditions,
    Match,
    Situation,
    Tests,
    Wanted,
    flattened,
    nested,
)
from fragments.conditions.placeholders import is_placeholder
from fragments.conditions.sentences import clauses
from fragments.conditions.vocabulary import Text, as_list, normalise
from fragments.lookup import free_text
from fragments.lookup.known_names import KnownNames
from fragments.models import Asset
from fragments.terms import vocabulary_of
from retrieval.escalation.situations import MACHINE, PLACE, TRIGGER

SCOPE_FIELDS = (*IDENTITY, TRIGGER)  # those that `whole_machine` may give
_SHOWN = 5


@dataclass(frozen=True)
class Reach:
    """Stored as a JSON object."""

    context: dict[str, Any]
    unregistered: list[str]  # the scope's ids that the register lacks, which may be misspelt

    def doubts(self, situation: Situation) -> list[str] | None:
        """None if it is not covered. Otherwise the fields, if any, that could still rule it out."""
        tests = dict(self._tests)
        if tests.keys().isdisjoint(PLACE) and _is_about_another_thing(tests, situation):
            return None
        found = {}
        if MACHINE in tests:
            found[MACHINE] = self._names_the_machine(tests.pop(MACHINE), situation)
        if found.get(MACHINE) is Match.YES:  # where the situation puts it is beside the point
            tests = {name: wanted for name, wanted in tests.items() if name not in PLACE}
        found |= {name: situation.suspect(name, wanted) for name, wanted in tests.items()}
        if Match.NO in found.values():
            return None
        settled_by_the_id = PLACE[1:] if MACHINE in found else ()
        return [n for n in found if found[n] is Match.UNKNOWN and n not in settled_by_the_id]

    def _names_the_machine(self, ids: Wanted, situation: Situation) -> Match:
        if not self._outlines.isdisjoint(map(spelling.outline, situation.covering(MACHINE))):
            return Match.YES
        # Two machines that the register has are two machines, however alike their ids look.
        if situation.names_known_machines:
            ids = frozenset(Text.all_of(self.unregistered))
        return situation.suspect(MACHINE, ids)

    @cached_property
    def _tests(self) -> Tests:
        return Conditions.of(self.context).tests

    @cached_property
    def _outlines(self) -> set[tuple[str, ...]]:
        return {spelling.outline(normalise(one)) for one in as_list(self.context[MACHINE])}


def _is_about_another_thing(tests: Tests, situation: Situation) -> bool:
    """A stop on a lot or a trigger would otherwise hold every machine whose agent names neither."""
    given = situation.values.keys()
    return given.isdisjoint(tests) and not given.isdisjoint(IDENTITY)


class Register:
    """Works out the reach of any number of stops from one workspace's names, as they are now."""

    def __init__(self, workspace_id: str) -> None:
        self._assets = Asset.objects.filter(workspace=workspace_id)
        self._vocabulary = vocabulary_of(workspace_id)

    def reach(self, scope: Mapping[str, Any], so_far: Reach | None = None) -> Reach:
        stored = flattened(so_far.context if so_far else scope)
        flat = {name: as_list(value) for name, value in stored.items()}
        roots = {one: self._registered([one]) for one in as_list(scope.get(MACHINE, []))}
        for words in (one for one, rows in roots.items() if not rows):
            # A lead in a hurry may type what the machine is called, and not its id.
            described = self._assets.filter(description__iexact=words.strip()).order_by("key")
            flat[MACHINE] = [*flat[MACHINE], *described.values_list("equipment_id", flat=True)]
        machines = self._with_parts(flat.get(MACHINE, []))
        for name in PLACE:
            # A place rules a call out only where it is known for every machine that was named.
            is_known = [any(getattr(row, name) for row in rows) for rows in roots.values()]
            if machines and (name in flat or all(is_known)):
                places = (getattr(row, name) for row in machines)
                flat[name] = [*flat.get(name, ()), *filter(None, places)]
        if "risk_class" in flat:
            flat["risk_class"] = [*RISK_CLASSES[min(map(RISK_CLASSES.index, flat["risk_class"])) :]]
        for name in flat.keys() & set(NAMED):
            flat[name] = self._spellings(name, flat[name])
        return Reach(nested(flat), [one for one, rows in roots.items() if not rows])

    def _spellings(self, name: str, values: Iterable[str]) -> list[str]:
        """The values, with their aliases and their kinds. What was there keeps its place."""
        terms, found = self._vocabulary[name], dict[str, str]()
        for value in values:
            found.setdefault(normalise(value), value)
        kinds = {kind for value in found for kind in terms.kinds(value)}
        return [*found.values(), *sorted(terms.spellings(kinds) - found.keys())]

    def _stems(self, ids: Iterable[str]) -> set[str]:
        return {Asset.stem_of(normalise(one)) for one in self._spellings(MACHINE, ids)}

    def _registered(self, ids: Iterable[str]) -> list[Asset]:
        return list(self._assets.filter(stem__in=self._stems(ids)).order_by("key"))

    def _with_parts(self, ids: list[str]) -> list[Asset]:
        """A parent need not be registered itself."""
        found = {row.key: row for row in self._registered(ids)}
        while ids:
            parts = [row for stem in sorted(self._stems(ids)) for row in self._parts.get(stem, ())]
            ids = [row.equipment_id for row in parts if row.key not in found]
            found |= {row.key: row for row in parts}
        return list(found.values())

    @cached_property
    def _parts(self) -> dict[str, list[Asset]]:
        parts = defaultdict(list)
        for row in self._assets.exclude(parent="").only("key", "parent", *PLACE).order_by("key"):
            parts[Asset.stem_of(normalise(row.parent))].append(row)
        return parts


def whole_machine(known: KnownNames, context: Mapping[str, Any]) -> dict[str, Any]:
    """The scope of a stop on what a situation is about, whatever its trigger and its risk."""

    def names_something(name: str, value: str) -> bool:
        is_vague = is_placeholder(name, normalise(value), known.vocabulary[name])
        return not (is_vague or free_text.is_free(known, name, value))  # a scope goes on the chain

    stated = {
        name: values[0] if len(values) == 1 else values
        for name in SCOPE_FIELDS
        if (values := [one for one in as_list(context.get(name, [])) if names_something(name, one)])
    }
    for names in (PLACE, IDENTITY, [TRIGGER]):
        if scope := {name: stated[name] for name in names if name in stated}:
            return scope
    return {}


def in_words(scope: Mapping[str, Any]) -> str:
    """It follows "where". The place of a named machine is left out."""
    left_out = PLACE[1:] if MACHINE in scope else ()
    flat = {name: value for name, value in flattened(scope).items() if name not in left_out}
    risks = as_list(flat.pop("risk_class", []))
    said = clauses({name: _shortened(as_list(value)) for name, value in flat.items()})
    if risks:
        said.append(f"the risk is {min(risks, key=RISK_CLASSES.index)} or higher")
    return " and ".join(said) or "no equipment is named"


def _shortened(values: list[Any]) -> list[Any]:
    rest = len(values) - _SHOWN
    return [*values[:_SHOWN], f"{rest} more"] if rest > 0 else values
