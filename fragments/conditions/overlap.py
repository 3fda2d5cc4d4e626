"""Whether one situation could be served two fragments. A situation here has one value a field.

Conditions cut each field's values into a few classes that the gate cannot tell apart. So it is
enough to try one value of each class, with the gate's own matching, and the answer is exact.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from itertools import count, islice
from typing import Any

from fragments.conditions import fields, spelling
from fragments.conditions.matching import Conditions, Match, Situation, Tests, flattened, nested
from fragments.conditions.ranges import Range, readings_around
from fragments.conditions.units import NUMBER_AND_REST
from fragments.conditions.vocabulary import Vocabulary, as_list, normalise

# Ruling out exclusions is a satisfiability problem. Past this, the pair is reported unsettled.
MOST_STEPS = 5_000
SPARE_TERMS = 5

Register = Mapping[str, Mapping[str, str]]  # by an asset's normalised term, the fields it fills
Options = dict[str, dict[frozenset[int], str]]  # by field, a value for each set of exclusions


@dataclass(frozen=True)
class Scope:
    """Where a fragment is served."""

    context: Mapping[str, Any]
    is_controlled: bool = False

    @cached_property
    def conditions(self) -> Conditions:
        return Conditions.of(self.context)

    def written(self, name: str) -> list[Any]:
        parts = [flattened(self.context), *self.context.get(fields.EXCLUSIONS, ())]
        return [value for part in parts for value in as_list(part.get(name, []))]

    def admits(self, name: str, situation: Situation) -> bool:
        wanted, parents = self.conditions.tests.get(name), not self.is_controlled
        return wanted is None or situation.match(name, wanted, parents=parents) is Match.YES


class TooComplex(Exception):
    pass


def shared_situation(
    one: Scope, other: Scope, vocabulary: Vocabulary, register: Register, now: datetime
) -> dict[str, Any] | None:
    """A situation in which both apply, or None if there is none. Raises `TooComplex`."""
    both = (one.conditions, other.conditions)
    start = max(now, *(c.valid_from or now for c in both))
    if any(c.valid_until and c.valid_until < start for c in both):
        return None
    exclusions = [exclusion for c in both for exclusion in c.exclusions]
    ids = _one_of_each_class("equipment_id", _written("equipment_id", one, other), vocabulary)
    register = {key: register[key] for key in map(normalise, ids) if key in register}
    names = dict.fromkeys([*one.conditions.tests, *other.conditions.tests, "risk_class"])
    names |= dict.fromkeys(name for exclusion in exclusions for name in exclusion)

    admitted: dict[str, dict[str, frozenset[int]]] = {}
    for name in names:
        placed = [place[name] for place in register.values() if name in place]
        values = _admitted(name, one, other, placed, exclusions, vocabulary)
        # Where no exclusion or asset tells a field's values apart, the first is as good as any.
        matters = name == "equipment_id" or placed or any(name in tests for tests in exclusions)
        admitted[name] = dict(values if matters else islice(values, 1))
        if not admitted[name]:
            return None
    steps = count()

    def step() -> None:
        if next(steps) > MOST_STEPS:
            raise TooComplex

    for options in _as_the_register_allows(admitted, vocabulary, register):
        if (chosen := _rule_out(frozenset(range(len(exclusions))), options, step)) is not None:
            return nested({n: chosen.get(n) or next(iter(options[n].values())) for n in options})
    return None


def _admitted(
    name: str,
    one: Scope,
    other: Scope,
    placed: list[str],
    exclusions: list[Tests],
    vocabulary: Vocabulary,
) -> Iterator[tuple[str, frozenset[int]]]:
    """The values that both fragments' conditions take, each with the exclusions it rules out."""
    for value in _one_of_each_class(name, _written(name, one, other) + placed, vocabulary):
        situation = Situation.of(nested({name: value}), vocabulary)
        if one.admits(name, situation) and other.admits(name, situation):
            testing = ((n, tests[name]) for n, tests in enumerate(exclusions) if name in tests)
            yield value, frozenset(n for n, v in testing if situation.suspect(name, v) is Match.NO)


def _written(name: str, *scopes: Scope) -> list[Any]:
    return [value for scope in scopes for value in scope.written(name)]


def _one_of_each_class(name: str, written: list[Any], vocabulary: Vocabulary) -> list[str]:
    if name == "risk_class":
        return list(fields.RISK_CLASSES)
    terms, texts = vocabulary[name], [value for value in written if isinstance(value, str)]
    kinds = sorted({kind for text in texts for kind in terms.kinds(normalise(text))})
    taken = terms.spellings(term for kind in kinds for term in terms.lineage(kind))
    another = next(text for n in count() if (text := f"other{n or ''}") not in taken)
    values = [*texts, *kinds, another, *_of_the_same_sort(texts)]
    # Where a field is closed, or the values look alike, only another term is clearly different.
    unrelated = (one.term for one in terms.definitions if taken.isdisjoint(one.spellings))
    values += islice(unrelated, SPARE_TERMS)
    if ranges := [Range.of(value) for value in written if not isinstance(value, str)]:
        values += [text.replace("_", " ") for text in texts]  # the same text, and may be a reading
        values += readings_around(ranges, texts)
    return list(dict.fromkeys(map(terms.written, values)))


def _of_the_same_sort(texts: list[str]) -> list[str]:
    """Only a switch rules out a switch, and only a number rules out a number."""
    switches = [other for text in texts if (other := spelling.opposite(text))]
    numbers = [Range.of({"min": n[1]}) for text in texts if (n := NUMBER_AND_REST.fullmatch(text))]
    return switches + readings_around(numbers)


def _as_the_register_allows(
    admitted: dict[str, dict[str, frozenset[int]]], vocabulary: Vocabulary, register: Register
) -> Iterator[Options]:
    """The gate refuses a situation that puts a registered asset somewhere that it is not."""
    ids = admitted.get("equipment_id", {})
    unregistered = {value: ids[value] for value in ids if normalise(value) not in register}
    if unregistered or not ids:
        yield _by_effect(admitted | ({"equipment_id": unregistered} if ids else {}))
    for value in (value for value in ids if value not in unregistered):
        narrowed = {**admitted, "equipment_id": {value: ids[value]}}
        for name, place in register[normalise(value)].items():
            if name in admitted:
                within = vocabulary[name].kinds(normalise(place))
                narrowed[name] = {v: e for v, e in admitted[name].items() if normalise(v) in within}
        if all(narrowed.values()):
            yield _by_effect(narrowed)


def _by_effect(admitted: Mapping[str, Mapping[str, frozenset[int]]]) -> Options:
    options: Options = {name: {} for name in admitted}
    for name, values in admitted.items():
        for value, ruled_out in values.items():
            options[name].setdefault(ruled_out, value)
    return options


def _rule_out(
    left: frozenset[int], options: Options, step: Callable[[], None]
) -> dict[str, str] | None:
    """Values for some fields that between them rule out every exclusion that is left."""
    if not left:
        return {}
    step()
    ways = (
        [(name, effect) for name in options for effect in options[name] if exclusion in effect]
        for exclusion in left
    )
    for name, effect in min(ways, key=len):
        rest = {other: values for other, values in options.items() if other != name}
        if (chosen := _rule_out(left - effect, rest, step)) is not None:
            return {**chosen, name: options[name][effect]}
    return None
