"""Which of a situation's values the plant does not know, and what each may have been meant for."""

from collections.abc import Collection, Mapping
from difflib import SequenceMatcher
from functools import lru_cache
from typing import Any

from pydantic import Field

from audit.inputs.verbs import Result
from fragments.conditions import fields
from fragments.conditions.quantities import Quantity
from fragments.conditions.values import as_list, normalise
from fragments.lookup.known_names import KnownNames
from fragments.lookup.register_search import RegisterSearch
from fragments.lookup.speech import words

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


def among(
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
    terms, parts = names.vocabulary[field], words.words_of(key)
    known = {s: d.term for d in terms.definitions for s in d.spellings} | names.spellings(field)
    scores: dict[str, float] = {}
    if field == "equipment_id" and names.has_register:
        scores = _in_the_register(RegisterSearch(names.workspace_id), parts)
    pairs = _letter_pairs(key)
    likeliest = sorted(known, key=lambda one: -len(pairs & _letter_pairs(one)))
    for spelling in likeliest[:_MOST_COMPARED]:
        if spelling != key:
            score = _likeness(parts, words.words_of(spelling))
            scores[known[spelling]] = max(scores.get(known[spelling], 0), score)
    ranked = sorted(scores.items(), key=lambda one: (-one[1], one[0]))[:MOST_NEAREST]
    return [one for one in ranked if one[1] >= max(_ALIKE, ranked[0][1] - 0.15)]


def _in_the_register(search: RegisterSearch, parts: tuple[str, ...]) -> dict[str, float]:
    if same := search.outlined([words.outline(parts)]):
        return {machine.name: 1 for machine in same}
    stems = [words.stem(part) for part in parts]
    kinds = [stem for stem in stems if stem.isalpha()][:4]
    found = search.described_by_all(stems[:6]) if kinds else []
    if len(found) > _TOO_MANY:  # any three of all the pumps would mislead
        found = []
    for designator in sorted(words.designators(parts))[:2]:
        found += search.designated(designator, kinds)[0]
    scores = {}
    for machine in found:
        own = {*machine.described, *words.stems_of(machine.places["equipment_family"])}
        is_called_so = set(stems) <= own | set(map(words.stem, machine.parts))
        scores[machine.name] = max(_likeness(parts, machine.parts), 0.8 * is_called_so)
    return scores


def _likeness(one: tuple[str, ...], other: tuple[str, ...]) -> float:
    """From 0 to 1. Another number makes another thing, however alike the two look."""
    if words.outline(one) == words.outline(other):
        return 1
    stems = [set(map(words.stem, some)) for some in (one, other)]
    numbers = [{stem for stem in some if stem.isdecimal()} for some in stems]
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
