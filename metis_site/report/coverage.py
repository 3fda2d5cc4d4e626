"""Which machines a fragment covers, and which of those that matter most have know-how in use."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from fragments.conditions.matching import Conditions, Match, Situation
from fragments.conditions.vocabulary import Vocabulary, as_list, normalise
from fragments.models import Asset, Fragment
from fragments.models.vocabulary import Criticality
from fragments.states import State
from fragments.terms import vocabulary_of
from metis_site.report.results import Coverage

ASSETS_LISTED = 50
LEVELS = (Criticality.CRITICAL.value, Criticality.HIGH.value)

_ID, _FAMILY = "equipment_id", "equipment_family"
PLACE = (_ID, *Asset.FILLS)


@dataclass
class Reach:
    """A fragment's conditions. Most are never needed, so they are parsed only when they are."""

    written: dict[str, Any]
    is_controlled: bool

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions.of(self.written)

    def covers(self, asset: Situation) -> bool:
        """A field that the register leaves blank is for the agent to give, so it rules out none."""
        tests = self.conditions.tests
        return (
            not self.conditions.faults
            and all(
                asset.match(name, tests[name], parents=not self.is_controlled) is Match.YES
                for name in asset.values
                if name in tests
            )
            and all(asset.match_exclusion(x) is not Match.YES for x in self.conditions.exclusions)
        )


def place_of(asset: dict[str, str], vocabulary: Vocabulary) -> Situation:
    return Situation.of({name: asset[name] for name in PLACE if asset[name]}, vocabulary)


def asset_coverage(workspace_id: str) -> dict[str, Coverage]:
    rows = Asset.objects.filter(workspace=workspace_id, criticality__in=LEVELS).order_by("key")
    assets = list(rows.values("criticality", *PLACE))
    scopes, vocabulary = _by_machine(workspace_id) if assets else {}, vocabulary_of(workspace_id)

    def covered_by(asset: dict[str, str]) -> str | None:
        situation = place_of(asset, vocabulary)
        for name in (_ID, _FAMILY):
            named = (s for value in situation.covering(name) for s in scopes.get((name, value), ()))
            if any(scope.covers(situation) for scope in named):
                return name
        return None

    found: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for asset in assets:
        found[asset["criticality"], covered_by(asset)].append(asset[_ID])

    def coverage(level: str) -> Coverage:
        named, by_family, uncovered = (found[level, how] for how in (_ID, _FAMILY, None))
        return Coverage(
            assets=len(named) + len(by_family) + len(uncovered),
            covered=len(named) + len(by_family),
            by_name=len(named),
            by_family_only=len(by_family),
            uncovered=uncovered[:ASSETS_LISTED],
        )

    return {level: coverage(level) for level in LEVELS}


def _by_machine(workspace_id: str) -> dict[tuple[str, str], list[Reach]]:
    """Each fragment in use, under the machines that it names or else under their families."""
    in_use = Fragment.objects.servable().filter(workspace=workspace_id)
    index = defaultdict(list)
    for state, written in in_use.values_list("state", "revision__conditions").iterator():
        scope = Reach(written, state == State.CONTROLLED)
        for key in _keys(written):
            index[key].append(scope)
    return index


def _keys(written: dict[str, Any]) -> Iterator[tuple[str, str]]:
    name = _ID if _ID in written else _FAMILY
    return ((name, normalise(value)) for value in as_list(written.get(name, [])))
