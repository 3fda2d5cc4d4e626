"""Completes a situation from the vocabulary and the asset register, and says what it lacks."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any

from django.db.models import QuerySet
from pydantic import Field

from audit.db import prepared
from audit.doors.verbs import Result
from audit.refusals import InvalidInput, quoted
from fragments.conditions import spelling
from fragments.conditions.fields import NAMED
from fragments.conditions.matching import Conditions, Match, Situation, flattened, nested
from fragments.conditions.placeholders import is_placeholder
from fragments.conditions.ranges import Range
from fragments.conditions.sentences import either
from fragments.conditions.vocabulary import Terms, Vocabulary, as_list, as_written, normalise
from fragments.lookup import known_names
from fragments.lookup.known_names import KnownNames, Unrecognised, names_of
from fragments.models import Asset, Fragment, GateKey

MOST_GUESSES = 1_000  # other spellings of a situation's ids to look for in the register

FindAssets = Callable[[list[str]], list[Asset]]  # by their keys


@dataclass(frozen=True)
class Resolved:
    context: dict[str, Any]
    situation: Situation
    filled_in: dict[str, str | list[str]]
    notes: list[str]
    unrecognised: list[Unrecognised]
    names: KnownNames

    @property
    def unrecognised_fields(self) -> list[str]:
        """For the chain entry, from which the reviewers' queue is counted."""
        return sorted({one.field for one in self.unrecognised})


def resolve(workspace_id: str, context: dict[str, Any]) -> Resolved:
    names = names_of(workspace_id)
    resolved, rows = _resolve(names, partial(_assets, workspace_id), context)
    unknown = known_names.unrecognised_among(
        names, flattened(context), registered={row.key for row in rows}
    )
    return replace(resolved, unrecognised=unknown)


def register_keys(vocabulary: Vocabulary, context: dict[str, Any]) -> list[str]:
    """The keys that `resolve_with` will look for, so that many situations can share one query."""
    terms = vocabulary["equipment_id"]
    return _keys(terms, as_list(_as_written(terms, context.get("equipment_id", []))))


def resolve_with(vocabulary: Vocabulary, find: FindAssets, context: dict[str, Any]) -> Resolved:
    """For a preview, whose vocabulary or register is not the workspace's yet."""
    return _resolve(KnownNames("", vocabulary, has_rows=False), find, context)[0]


def _resolve(
    names: KnownNames, find: FindAssets, context: dict[str, Any]
) -> tuple[Resolved, list[Asset]]:
    """Also returns the rows of the register that it found."""
    given, vocabulary = flattened(context), names.vocabulary
    flat = {name: _as_written(vocabulary[name], value) for name, value in given.items()}
    ids = as_list(flat.get("equipment_id", []))
    machines, perhaps = _registered(find, vocabulary["equipment_id"], ids)
    filled, registered = {}, {}
    for name in Asset.FILLS:
        terms = vocabulary[name]
        places = [_places(name, terms, rows) for rows in machines]
        if value := _reconciled(name, terms, places, as_list(flat.get(name, []))):
            filled[name] = value[0] if len(value) == 1 else value
        # Where the register cannot speak for every machine, what it knows still holds exclusions.
        unused = perhaps if all(places) else [row for rows in machines for row in rows]
        if known := _places(name, terms, unused):
            registered[name] = known

    notes = [
        f"{name} {quoted(value)} is not a known term; did you mean {nearest}?"
        for name in given
        if not (name == "equipment_id" and machines)
        for value in as_list(given[name])[:3]
        if (nearest := vocabulary[name].nearest(normalise(value)))
    ]
    if filled:
        notes.append(f"The asset register filled in {', '.join(filled)}.")
    if perhaps:
        named = either(sorted(asset.equipment_id for asset in perhaps)[:3])
        notes.append(f"Exclusions were also checked against the asset register's {named}.")
    resolved = nested(flat | filled)
    situation = replace(
        Situation.of(resolved, vocabulary),
        registered=registered,
        names_known_machines=bool(machines),
    )
    rows = [*perhaps, *(row for rows in machines for row in rows)]
    return Resolved(resolved, situation, filled, notes, [], names), rows


def _as_written(terms: Terms, value: str | list[str]) -> str | list[str]:
    return [*map(terms.written, value)] if isinstance(value, list) else terms.written(value)


def _registered(
    find: FindAssets, terms: Terms, ids: list[str]
) -> tuple[list[list[Asset]], list[Asset]]:
    """The register's rows for each machine named, if it has every one of them.

    If it does not, the second part has the rows that the ids may stand for, as P101 for P-101.
    """
    named = {terms.canonical(normalise(one)) for one in ids}
    found = find(_keys(terms, ids))
    machines = [[row for row in found if terms.canonical(row.key) == one] for one in sorted(named)]
    return (machines, []) if all(machines) else ([], found)


def _keys(terms: Terms, ids: list[str]) -> list[str]:
    pieces = {normalise(piece) for one in ids for piece in (one, *spelling.pieces(one))}
    guesses = sorted({key for piece in pieces for key in (piece, *spelling.rejoined(piece))})
    names = [*map(normalise, ids), *guesses[:MOST_GUESSES]]
    return list(terms.spellings(map(terms.canonical, names)))


@prepared.select
def _assets(workspace_id: str, keys: list[str]) -> QuerySet[Asset]:
    return Asset.objects.filter(workspace_id=workspace_id, key__in=keys)


def _places(name: str, terms: Terms, rows: list[Asset]) -> list[str]:
    return sorted({terms.written(place) for row in rows if (place := getattr(row, name))})


def _reconciled(name: str, terms: Terms, places: list[list[str]], given: list[str]) -> list[str]:
    """What the register adds to a field: nothing, if the situation says as much or more.

    The situation must agree with each machine by itself, or a list could hide one of them.
    """
    known = {normalise(place) for some in places for place in some}
    stated = [
        value
        for value in given
        if normalise(value) in known or not is_placeholder(name, normalise(value), terms)
    ]
    agreed = {value for some in places if some for value in _agreed(name, terms, some, stated)}
    if not all(places) or agreed == set(given):
        return []
    return [value for value in given if value in agreed] + sorted(agreed.difference(given))


def _agreed(name: str, terms: Terms, known: list[str], stated: list[str]) -> list[str]:
    """For one machine, the more exact of what the situation states and what the register has."""

    def kinds_of(some: list[str], others: list[str]) -> list[str]:
        meant = set(map(normalise, others))
        return [one for one in some if not terms.lineage(normalise(one)).isdisjoint(meant)]

    if not stated:
        return known
    if agreed := kinds_of(stated, known) or kinds_of(known, stated):
        return agreed
    raise InvalidInput(
        f"has {name} {quoted(either(stated))}, but the asset register has {either(known)} "
        "for that equipment; correct one of them.",
        field="context",
    )


# What to ask the person, so that the gate can tell which guidance applies.

MOST_ASKED = 32  # fields
_ASK_ROOM = 1_600  # characters of values, shared among the fields
_MOST_READ = 2_000  # fragments about one machine


class Ask(Result):
    field: str
    is_reading: bool = Field(False, description="If so, give it under environmental_conditions.")
    values: list[str] = Field(description="Those that matter. The true value may be another.")
    unit: str | None = Field(
        None, description="Give a number in this unit, or bare if it is blank."
    )
    values_omitted: int = 0


def to_ask_about(workspace_id: str, machine: Situation) -> list[Ask]:
    """All that the fragments in use depend on, where only the machine and its places are known."""
    keys = GateKey.keys_for({name: machine.covering(name) for name in machine.values})
    indexed = GateKey.objects.filter(GateKey.fitting(keys), workspace=workspace_id)
    rows = Fragment.objects.servable().filter(pk__in=indexed.values("fragment")).order_by("pk")
    found = map(Conditions.of, rows.values_list("revision__conditions", flat=True)[:_MOST_READ])
    possible = [
        (one, one.mentioned.keys() - machine.values.keys() - {"risk_class"})
        for one in found
        if machine.match_all(one.tests) is not Match.NO
        and not any(map(machine.is_surely_in, one.exclusions))
    ]
    return to_ask(machine.vocabulary, possible)


def to_ask(vocabulary: Vocabulary, open_: Iterable[tuple[Conditions, Iterable[str]]]) -> list[Ask]:
    """Takes conditions, each with its fields that are not settled. The most needed come first."""
    needed: Counter[str] = Counter()
    values: dict[str, Counter[str]] = defaultdict(Counter)
    units: dict[str, Counter[str]] = defaultdict(Counter)
    for conditions, names in open_:
        mentioned = conditions.mentioned
        for name in set(names):
            needed[name] += 1
            for one in mentioned.get(name, ()):
                if isinstance(one, Range):
                    units[name][one.unit] += 1
                else:
                    values[name][vocabulary[name].written(as_written(one)[0])] += 1

    fields, asked = _commonest_first(needed)[:MOST_ASKED], []
    for name in fields:
        ranked = _commonest_first(values[name])
        sizes = accumulate(len(one) + len('"", ') for one in ranked)
        kept = sum(size <= _ASK_ROOM / len(fields) for size in sizes)
        unit = next(iter(_commonest_first(units[name])), None)
        shown: dict[str, Any] = {"values": ranked[:kept], "values_omitted": len(ranked) - kept}
        asked.append(Ask(field=name, is_reading=name not in NAMED, unit=unit, **shown))
    return asked


def _commonest_first(counts: Counter[str]) -> list[str]:
    return sorted(counts, key=lambda one: (-counts[one], one))
