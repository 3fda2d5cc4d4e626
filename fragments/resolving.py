"""Completes a situation from the vocabulary and the asset register, before the gate sees it."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet

from audit import prepared
from audit.refusals import InvalidInput, quoted
from fragments.conditions.matching import Situation, flattened, nested
from fragments.conditions.sentences import either
from fragments.conditions.values import as_list, normalise
from fragments.conditions.vocabulary import Terms, Vocabulary
from fragments.models import Asset
from fragments.terms import vocabulary_of


@dataclass(frozen=True)
class Resolved:
    context: dict[str, Any]
    situation: Situation
    filled_in: dict[str, str | list[str]]
    notes: list[str]


def resolve(workspace_id: str, context: dict[str, Any]) -> Resolved:
    vocabulary, given = vocabulary_of(workspace_id), flattened(context)
    flat = {name: _as_written(vocabulary[name], value) for name, value in given.items()}
    assets = _registered(workspace_id, vocabulary, as_list(flat.get("equipment_id", [])))
    filled = {}
    for name in Asset.FILLS:
        terms = vocabulary[name]
        known = sorted({terms.written(getattr(asset, name)) for asset in assets})
        if known and all(known) and (value := _reconciled(name, terms, known, flat)):
            filled[name] = value[0] if len(value) == 1 else value

    notes = [
        f"{name} {quoted(value)} is not a known term; did you mean {nearest}?"
        for name in given
        if not (name == "equipment_id" and assets)
        for value in as_list(given[name])[:3]
        if (nearest := vocabulary[name].nearest(normalise(value)))
    ]
    if filled:
        notes.append(f"The asset register filled in {', '.join(filled)}.")
    resolved = nested(flat | filled)
    return Resolved(resolved, Situation.of(resolved, vocabulary), filled, notes)


def _as_written(terms: Terms, value: str | list[str]) -> str | list[str]:
    return [*map(terms.written, value)] if isinstance(value, list) else terms.written(value)


def _registered(workspace_id: str, vocabulary: Vocabulary, ids: list[str]) -> list[Asset]:
    """The assets that a situation names, or none unless every one of them is in the register."""
    terms = vocabulary["equipment_id"]
    named = {normalise(one) for one in ids}
    found = _assets(workspace_id, list(terms.spellings(named)))
    return found if {terms.canonical(asset.key) for asset in found} == named else []


@prepared.select
def _assets(workspace_id: str, keys: list[str]) -> QuerySet[Asset]:
    return Asset.objects.filter(workspace_id=workspace_id, key__in=keys)


def _reconciled(name: str, terms: Terms, known: list[str], flat: dict[str, Any]) -> list[str]:
    """What the register adds to a field: nothing, if the situation says as much or more."""
    if name not in flat:
        return known
    given = as_list(flat[name])

    def is_kind_of(one: str, others: list[str]) -> bool:
        return not terms.lineage(normalise(one)).isdisjoint(map(normalise, others))

    as_exact = [one for one in given if is_kind_of(one, known)]
    if as_exact == given:
        return []
    if agreed := as_exact or [one for one in known if is_kind_of(one, given)]:
        return agreed
    raise InvalidInput(
        f"context has {name} {quoted(either(given))}, but the asset register has {either(known)} "
        "for that equipment; correct one of them."
    )
