"""Finds the fragments that could apply in the same situation as some conditions."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from fragments.conditions.overlap import Register, Scope, Unsettled, shared_situation
from fragments.conditions.values import normalise
from fragments.conditions.vocabulary import Vocabulary
from fragments.lookup.likeness import likeness, stems
from fragments.models import Asset, Fragment, GateKey
from fragments.states import Layer
from fragments.terms import vocabulary_of

RANKED_TOGETHER = 500

# What a search has found for one scope, under all else that each comparison read: whether the two
# may overlap, and an example. A later search for that scope compares only the pairs that it lacks.
Settled = dict[tuple[Vocabulary, str], tuple[bool, dict[str, Any] | None]]


@dataclass(frozen=True)
class Neighbour:
    pk: int
    ref: str
    account: str
    likeness: float
    example: dict[str, Any] | None  # None where the exclusions were too tangled to settle


def servable_near(workspace_id: str, scope: Scope) -> QuerySet[Fragment]:
    """Narrowed by the gate's index. It may find too much, never too little."""
    vocabulary, related = vocabulary_of(workspace_id), {}
    for name, wanted in scope.conditions.identity.items():
        terms = vocabulary[name]
        kinds = {kind for value in wanted for kind in terms.kinds(str(value))}
        if len(kinds) <= 100:  # past that, the index would be no quicker than reading on
            related[name] = terms.spellings(t for kind in kinds for t in terms.lineage(kind))
    fitting = GateKey.fitting(GateKey.keys_for(related))
    keys = GateKey.objects.filter(fitting, workspace_id=workspace_id)
    return Fragment.objects.servable().filter(pk__in=keys.values("fragment"))


def among(
    others: QuerySet[Fragment],
    fragment: Fragment,
    scope: Scope,
    account: str,
    least_likeness: float = 0,
    settled: Settled | None = None,
) -> Iterator[Neighbour]:
    """Those that share a situation with the scope. Of each 500, the most alike come first."""
    vocabulary, own, now = vocabulary_of(fragment.workspace_id), stems(account), timezone.now()
    settled = {} if settled is None else settled
    columns = ("pk", "number", "revision__account", "revision__conditions", "revision__layer")
    sound = others.filter(out_of_band=False, revision__out_of_band=False).exclude(pk=fragment.pk)
    rows = rest = sound.order_by("-pk").values_list(*columns)
    while batch := list(rest[:RANKED_TOGETHER]):
        rest = rows.filter(pk__lt=batch[-1][0]) if len(batch) == RANKED_TOGETHER else rows.none()
        ranked = [
            (alike, pk, number, words, Scope(conditions, layer == Layer.CONTROLLED))
            for pk, number, words, conditions, layer in batch
            if (alike := likeness(own, stems(words))) >= least_likeness
        ]
        ranked.sort(key=lambda row: -row[0])
        register = _register(fragment.workspace_id, vocabulary, [scope, *(r[-1] for r in ranked)])
        own_places = repr(_places(scope, vocabulary, register))
        for alike, pk, number, words, other in ranked:
            read = (vocabulary, f"{other} {own_places} {_places(other, vocabulary, register)}")
            if read not in settled:
                settled[read] = True, None
                with suppress(Unsettled):
                    example = shared_situation(scope, other, vocabulary, register, now)
                    settled[read] = bool(example), example
            may_overlap, example = settled[read]
            if may_overlap:
                yield Neighbour(pk, Fragment(number=number).ref, words, alike, example)


def _machines(vocabulary: Vocabulary, scopes: list[Scope]) -> set[str]:
    terms = vocabulary["equipment_id"]
    named = {normalise(value) for scope in scopes for value in scope.written("equipment_id")}
    return {kind for value in named for kind in terms.kinds(value)}


def _places(scope: Scope, vocabulary: Vocabulary, register: Register) -> list[object]:
    return [(key, register.get(key)) for key in sorted(_machines(vocabulary, [scope]))]


def _register(workspace_id: str, vocabulary: Vocabulary, scopes: list[Scope]) -> Register:
    terms = vocabulary["equipment_id"]
    keys = terms.spellings(_machines(vocabulary, scopes))
    return {
        terms.canonical(asset.key): {n: place for n in Asset.FILLS if (place := getattr(asset, n))}
        for asset in Asset.objects.filter(workspace_id=workspace_id, key__in=keys)
    }
