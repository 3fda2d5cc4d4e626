"""Fragments that are near each other, in where they apply or in how they read."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from fragments.conditions.matching import flattened
from fragments.conditions.overlap import Register, Scope, TooComplex, shared_situation
from fragments.conditions.sentences import either
from fragments.conditions.vocabulary import Vocabulary, as_list, normalise
from fragments.models import Asset, Fragment, GateKey, Revision
from fragments.states import Layer
from fragments.stores import embeddings
from fragments.terms import vocabulary_of

# Finds the fragments that could apply in the same situation as some conditions.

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


def revisions_of(fragments: QuerySet[Fragment]) -> QuerySet[Revision]:
    return Revision.objects.filter(pk__in=fragments.values("revision"))


def among(
    others: QuerySet[Revision],
    fragment: Fragment,
    scope: Scope,
    account: str,
    least_likeness: float = 0,
    settled: Settled | None = None,
) -> Iterator[Neighbour]:
    """Those that share a situation with the scope. Of each 500, the most alike come first."""
    vocabulary, own, now = vocabulary_of(fragment.workspace_id), stems(account), timezone.now()
    settled = {} if settled is None else settled
    columns = ("fragment", "fragment__number", "account", "conditions", "layer")
    sound = others.filter(out_of_band=False, fragment__out_of_band=False).exclude(fragment=fragment)
    rows = rest = sound.order_by("-fragment").values_list(*columns)
    while batch := list(rest[:RANKED_TOGETHER]):
        is_full = len(batch) == RANKED_TOGETHER
        rest = rows.filter(fragment__lt=batch[-1][0]) if is_full else rows.none()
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
                with suppress(TooComplex):
                    example = shared_situation(scope, other, vocabulary, register, now)
                    settled[read] = bool(example), example
            may_overlap, example = settled[read]
            if may_overlap:
                yield Neighbour(pk, Fragment(number=number).ref, words, alike, example)


def can_apply(workspace_id: str, scope: Scope) -> bool:
    """False only if, by the vocabulary and the register, the gate could serve it nowhere."""
    vocabulary = vocabulary_of(workspace_id)
    register = _register(workspace_id, vocabulary, [scope])
    try:
        return bool(shared_situation(scope, scope, vocabulary, register, timezone.now()))
    except TooComplex:
        return True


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


# How alike two accounts read. It only orders and suggests; people judge what they mean.

_STEM = 5
_COMMON = (
    "about after again all and any are before but can don for from get had has have how into its "
    "just may more must never not now off once only our out over should some than that the their "
    "them then there they this too until very was when where which while will with would you"
)
_IGNORED = frozenset(_COMMON.split())


def stems(text: str) -> frozenset[str]:
    words = (word for word in re.findall(r"\w{3,}", text.casefold()) if word not in _IGNORED)
    return frozenset(re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word)[:_STEM] for word in words)


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    """From 0, with no stem in common, to 1 (Dice's coefficient)."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)


# Where conditions put a fragment, completed from the register, for lists that people search.


@dataclass(frozen=True)
class Location:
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

    def covers(self, field: str, value: str) -> bool:
        """Whether a value is one of the field's, or a kind of one."""
        lineage = self.vocabulary[field].lineage(normalise(value))
        return not lineage.isdisjoint(map(normalise, self.of(field)))

    @property
    def names(self) -> list[str]:
        """Each value under all its names, including aliases and broader terms."""
        found = list(self.descriptions)
        for field, values in self.values.items():
            terms = self.vocabulary[field]
            for value in values:
                found += terms.spellings(terms.lineage(normalise(value)))
        return found


def locate(workspace_id: str, all_conditions: Sequence[Mapping[str, Any]]) -> list[Location]:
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
        found.append(Location(values, described, vocabulary))
    return found


def _written(conditions: Mapping[str, Any], vocabulary: Vocabulary) -> dict[str, list[str]]:
    try:
        return {
            field: [vocabulary[field].written(either([value])) for value in as_list(given)]
            for field, given in flattened(conditions).items()
        }
    except (AttributeError, LookupError, TypeError, ValueError):
        return {}  # only a change outside Metis does this, and it must not take the list down


# Puts fragments that read alike side by side. It only orders; people judge what they mean.

LEAST_LIKENESS = 0.5
_SUBJECTS = ("equipment_family", "equipment_id", "product_family", "line", "area")


def group_alike(fragments: Sequence[tuple[str, str, Location]]) -> list[list[int]]:
    """Takes each one's workspace, account and whereabouts, and groups their positions.

    A fragment joins the group whose first member it most resembles, among those about the same
    kind of machine. Comparing only with the first keeps a group from drifting off its subject.
    """
    accounts = [account for _, account, _ in fragments]
    alike = comparing(accounts, accounts)
    groups: list[list[int]] = []
    by_subject: dict[object, list[list[int]]] = defaultdict(list)
    for position, (workspace_id, _, where) in enumerate(fragments):
        rivals = by_subject[workspace_id, _subject(where)]
        scored = ((alike(position, group[0]), group) for group in rivals)
        score, group = max(scored, key=lambda pair: pair[0], default=(0, []))
        if score < LEAST_LIKENESS:
            groups.append(group := [])
            rivals.append(group)
        group.append(position)
    return groups


def comparing(texts: Sequence[str], others: Sequence[str]) -> Callable[[int, int], float]:
    """Gives the likeness of two by their positions: in words or in meaning, whichever is more."""
    own, theirs = [*map(stems, texts)], [*map(stems, others)]
    meanings = embeddings.compare(texts, others)

    def alike(one: int, other: int) -> float:
        meaning = 0 if meanings is None else meanings.item(one, other) / embeddings.ALIKE
        return max(likeness(own[one], theirs[other]), meaning * LEAST_LIKENESS)

    return alike


def _subject(where: Location) -> frozenset[str]:
    return frozenset(map(normalise, next(filter(None, map(where.of, _SUBJECTS)), [])))
