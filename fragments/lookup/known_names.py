"""What a workspace calls things, and what an unknown value may have been meant for."""

from collections import defaultdict
from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import Any
from uuid import UUID

from django.db.models import OuterRef, QuerySet, Subquery
from pydantic import Field

from audit.db import prepared
from audit.doors.verbs import Result
from audit.models import Workspace
from fragments.conditions import fields
from fragments.conditions.units import Quantity
from fragments.conditions.vocabulary import EVERY_FIELD, Vocabulary, as_list, normalise
from fragments.lookup.name_index import (
    RegisterSearch,
    designators,
    outline,
    stem,
    stems_of,
    words_of,
)
from fragments.models import Asset, ConditionValue, NamesEdition, VocabularyEdition
from fragments.terms import vocabulary_at

MOST_IN_USE = 5_000  # values of one field. A plant with more machines than that has a register
_NUMEROUS = ("equipment_id", "material_lot")


class KnownNames:
    """One edition of them. Each part is read when it is first wanted."""

    def __init__(self, workspace_id: str, vocabulary: Vocabulary, *, has_rows: bool) -> None:
        self.workspace_id, self.vocabulary, self._has_rows = workspace_id, vocabulary, has_rows
        self._spellings: dict[str, dict[str, str]] = {}

    @property
    def field_names(self) -> set[str]:
        return {*fields.NAMED, *self._with_terms, *self._in_use[0]} - {"risk_class", EVERY_FIELD}

    @property
    def units(self) -> dict[str, list[str]]:
        """For each reading that a range tests, the units of those ranges."""
        return self._in_use[1]

    @property
    def has_register(self) -> bool:
        return bool(self._places)

    def spellings(self, field: str) -> dict[str, str]:
        """From each known spelling, normalised, to the value as the plant writes it.

        It leaves out the register's ids. A term for every field is here if the field uses it.
        """
        if field not in self._spellings and field in self.field_names:
            terms = self.vocabulary[field]
            own = (n for d in terms.definitions if d.field == field for n in (d.term, *d.parents))
            used = [*own, *self._places.get(field, ()), *self._in_use[0].get(field, ())]
            written = {normalise(one): one for one in reversed(used)}
            meant = {kind for key in written for kind in terms.kinds(key)}
            self._spellings[field] = {
                key: terms.written(written.get(key, key)) for key in sorted(terms.spellings(meant))
            }
        return self._spellings.get(field, {})

    def is_listed(self, field: str) -> bool:
        """Whether the plant keeps a list of this field's values, as terms or in the register."""
        if field in self._with_terms or field in self.vocabulary.closed or field in self._places:
            return True
        return EVERY_FIELD in self._with_terms and any(
            map(self.vocabulary[field].knows, self.spellings(field))
        )

    @cached_property
    def _with_terms(self) -> set[str]:
        return {one.field for one in self.vocabulary.definitions}

    @cached_property
    def _places(self) -> dict[str, list[str]]:
        assets = Asset.objects.filter(workspace=self.workspace_id)
        if not (self._has_rows and (rows := list(assets.values_list(*Asset.FILLS).distinct()))):
            return {}
        columns = zip(Asset.FILLS, zip(*rows, strict=True), strict=True)
        places = {name: sorted(set(values) - {""}) for name, values in columns if any(values)}
        return {"equipment_id": [], **places}

    @cached_property
    def _in_use(self) -> tuple[dict[str, list[str]], dict[str, list[str]]]:
        values: dict[str, list[str]] = defaultdict(list)
        units: dict[str, list[str]] = defaultdict(list)
        columns = ("field", "value", "is_range")
        rows = ConditionValue.objects.filter(workspace=self.workspace_id).order_by(*columns)
        parts = [rows.exclude(field__in=_NUMEROUS), *(rows.filter(field=f) for f in _NUMEROUS)]
        for part in parts if self._has_rows else ():
            for field, value, is_range in part.values_list(*columns).distinct()[:MOST_IN_USE]:
                (units if is_range else values)[field].append(value)
        return dict(values), dict(units)


def names_of(workspace_id: str) -> KnownNames:
    """One query when nothing has changed, and never stale."""
    ((_, terms_token, names_token),) = _tokens(workspace_id)
    return _edition(workspace_id, terms_token, names_token)


@prepared.select
def _tokens(workspace_id: str) -> QuerySet:
    editions = (m.objects.filter(pk=OuterRef("pk")) for m in (VocabularyEdition, NamesEdition))
    tokens = (Subquery(edition.values("token")) for edition in editions)
    return Workspace.objects.filter(pk=workspace_id).order_by().values_list("pk", *tokens)


@lru_cache(maxsize=16)
def _edition(workspace_id: str, terms_token: UUID | None, names_token: UUID | None) -> KnownNames:
    vocabulary = vocabulary_at(workspace_id, terms_token)
    return KnownNames(workspace_id, vocabulary, has_rows=names_token is not None)


# Which of a situation's values the plant does not know, and what each may have been meant for.

MOST_LISTED = 32
MOST_SEARCHED = 8  # the search for the nearest runs while the retrieval holds the workspace's lock
MOST_NEAREST = 3
_MOST_COMPARED = 200
_TOO_MANY = 10
_ALIKE = 0.5
_A_SLIP = 0.85  # how alike a value must be to one in use, in a field that has no list


class Unrecognised(Result):
    field: str
    value: str
    nearest: list[str] = Field(description="Known values. Ask again with one only if it is true.")


def unrecognised_among(
    names: KnownNames, given: Mapping[str, Any], registered: Collection[str]
) -> list[Unrecognised]:
    """`registered` has the keys of the assets that were found for the situation's ids."""
    unknown = (
        (field, value)
        for field in given
        for value in dict.fromkeys(as_list(given[field]))
        if not is_known(names, field, value, registered)
    )
    found = []
    for place, (field, value) in enumerate(unknown):
        alike = _alike(names, field, normalise(value)) if place < MOST_SEARCHED else []
        if names.is_listed(field) or (alike and alike[0][1] >= _A_SLIP):
            found.append(Unrecognised(field=field, value=value, nearest=[n for n, _ in alike]))
    return found[:MOST_LISTED]


def is_known(names: KnownNames, field: str, value: str, registered: Collection[str]) -> bool:
    """Also true of what needs no name, as a number, and where the plant has named nothing."""
    terms, key = names.vocabulary[field], normalise(value)
    if not key or terms.knows(key) or not (names.spellings(field) or names.is_listed(field)):
        return True
    if field == "equipment_id" and key in registered:
        return True
    if field not in fields.NAMED and Quantity.of(value):
        return True
    return key in names.spellings(field) and field not in names.vocabulary.closed


def nearest(names: KnownNames, field: str, value: str) -> list[str]:
    return [name for name, _ in _alike(names, field, normalise(value))]


@lru_cache(maxsize=1_024)
def _alike(names: KnownNames, field: str, key: str) -> list[tuple[str, float]]:
    """Cached under the edition, since agents send the same few unknown values all day."""
    terms, parts = names.vocabulary[field], words_of(key)
    known = {s: d.term for d in terms.definitions for s in d.spellings} | names.spellings(field)
    scores: dict[str, float] = {}
    if field == "equipment_id" and names.has_register:
        scores = _in_the_register(RegisterSearch(names.workspace_id), parts)
    pairs = _letter_pairs(key)
    likeliest = sorted(known, key=lambda one: -len(pairs & _letter_pairs(one)))
    for spelling in likeliest[:_MOST_COMPARED]:
        if spelling != key:
            score = _likeness(parts, words_of(spelling))
            scores[known[spelling]] = max(scores.get(known[spelling], 0), score)
    ranked = sorted(scores.items(), key=lambda one: (-one[1], one[0]))[:MOST_NEAREST]
    return [one for one in ranked if one[1] >= max(_ALIKE, ranked[0][1] - 0.15)]


def _in_the_register(search: RegisterSearch, parts: tuple[str, ...]) -> dict[str, float]:
    if same := search.outlined([outline(parts)]):
        return {machine.name: 1 for machine in same}
    stems = [stem(part) for part in parts]
    kinds = [one for one in stems if one.isalpha()][:4]
    found = search.described_by_all(stems[:6]) if kinds else []
    if len(found) > _TOO_MANY:  # any three of all the pumps would mislead
        found = []
    for designator in sorted(designators(parts))[:2]:
        found += search.designated(designator, kinds)[0]
    scores = {}
    for machine in found:
        own = {*stems_of(machine.description), *stems_of(machine.places["equipment_family"])}
        is_called_so = set(stems) <= own | set(map(stem, machine.parts))
        scores[machine.name] = max(_likeness(parts, machine.parts), 0.8 * is_called_so)
    return scores


def _likeness(one: tuple[str, ...], other: tuple[str, ...]) -> float:
    """From 0 to 1. Another number makes another thing, however alike the two look."""
    if outline(one) == outline(other):
        return 1
    stems = [set(map(stem, some)) for some in (one, other)]
    numbers = [{word for word in some if word.isdecimal()} for some in stems]
    if all(numbers) and not (numbers[0] <= numbers[1] or numbers[1] <= numbers[0]):
        return 0
    common = stems[0] & stems[1]
    if common <= numbers[0] != stems[0]:  # a number alone does not make XX-1 like FAN-1
        common = set()
    shared = 0.05 + 0.95 * 2 * len(common) / (len(stems[0]) + len(stems[1]) or 1)
    spelt = SequenceMatcher(None, "".join(one), "".join(other)).ratio()
    score = max(shared, spelt if spelt > 0.7 else 0)
    is_a_sibling = one[:-1] == other[:-1] and len("".join(one[-1:])) == 1  # zone A is no slip for B
    return min(score, 0.8) if is_a_sibling else score


def _letter_pairs(key: str) -> set[str]:
    return {key[at : at + 2] for at in range(len(key))}
