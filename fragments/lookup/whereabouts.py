"""Where conditions put a fragment, completed from the register, for lists that people search."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fragments.conditions.matching import flattened
from fragments.conditions.sentences import either
from fragments.conditions.values import as_list, normalise
from fragments.conditions.vocabulary import Vocabulary
from fragments.models import Asset
from fragments.terms import vocabulary_of


@dataclass(frozen=True)
class Whereabouts:
    values: Mapping[str, list[str]]  # by field, as the vocabulary writes them
    descriptions: list[str]  # of the machines, from the register
    vocabulary: Vocabulary

    def of(self, field: str) -> list[str]:
        return self.values.get(field, [])

    def is_within(self, field: str, wanted: str) -> bool:
        """Whether one of a field's values is the wanted term, or a kind of it."""
        terms = self.vocabulary[field]
        meant = terms.canonical(normalise(wanted))
        return any(meant in terms.lineage(normalise(value)) for value in self.of(field))

    @property
    def names(self) -> list[str]:
        """Each value under all its names, including aliases and broader terms."""
        found = list(self.descriptions)
        for field, values in self.values.items():
            terms = self.vocabulary[field]
            for value in values:
                found += terms.spellings(terms.lineage(normalise(value)))
        return found


def locate(workspace_id: str, all_conditions: Sequence[Mapping[str, Any]]) -> list[Whereabouts]:
    """One answer for each set of conditions, from a single look at the register."""
    vocabulary = vocabulary_of(workspace_id)
    ids = vocabulary["equipment_id"]
    written = [_written(conditions, vocabulary) for conditions in all_conditions]
    named = {normalise(one) for values in written for one in values.get("equipment_id", ())}
    register = defaultdict(list)
    for asset in Asset.objects.filter(workspace=workspace_id, key__in=ids.spellings(named)):
        register[ids.canonical(asset.key)].append(asset)

    found = []
    for values in written:
        machines = [a for one in values.get("equipment_id", ()) for a in register[normalise(one)]]
        for field in Asset.FILLS:
            places = [vocabulary[field].written(p) for a in machines if (p := getattr(a, field))]
            by_key = {normalise(place): place for place in (*values.get(field, ()), *places)}
            values[field] = list(by_key.values())
        described = [asset.description for asset in machines if asset.description]
        found.append(Whereabouts(values, described, vocabulary))
    return found


def _written(conditions: Mapping[str, Any], vocabulary: Vocabulary) -> dict[str, list[str]]:
    try:
        return {
            field: [vocabulary[field].written(either([value])) for value in as_list(given)]
            for field, given in flattened(conditions).items()
        }
    except (AttributeError, LookupError, TypeError, ValueError):
        return {}  # only a change outside Metis does this, and it must not take the list down
