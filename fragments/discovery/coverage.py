"""Whether guidance in use already speaks to a pattern's conditions. It never reads the words."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q

from fragments.conditions import fields, readings
from fragments.conditions.matching import Match, Situation, nested
from fragments.conditions.overlap import Scope
from fragments.conditions.ranges import Range
from fragments.conditions.vocabulary import Vocabulary
from fragments.lookup import neighbours
from fragments.models import Fragment
from fragments.states import Layer
from fragments.terms import vocabulary_of

READ_MOST = 500
LISTED = 5


@dataclass
class Coverage:
    whole: list[Fragment] = field(default_factory=list)
    part: list[Fragment] = field(default_factory=list)


def of(workspace_id: str, conditions: Mapping[str, Any]) -> Coverage:
    """Advice for a whole kind of machine does not cover a habit at high torque on it.

    So a fragment counts only if it tests one of the pattern's situational fields, or one of its
    identity fields where it has no others.
    """
    pattern, found = Scope(conditions), Coverage()
    tests = pattern.conditions.tests
    if not (names := [name for name in tests if name not in fields.IDENTITY] or list(tests)):
        return found
    is_about_it = Q(revision__conditions__has_any_keys=names)
    is_about_it |= Q(**{f"revision__conditions__{fields.ENVIRONMENT}__has_any_keys": names})
    near = neighbours.servable_near(workspace_id, pattern).filter(is_about_it)
    vocabulary = vocabulary_of(workspace_id)
    for fragment in near.select_related("revision").order_by("-pk")[:READ_MOST]:
        guidance = Scope(fragment.current.conditions, fragment.layer == Layer.CONTROLLED)
        if served := _served(pattern, guidance, vocabulary):
            listing = found.whole if served == {True} else found.part
            if True in served and len(listing) < LISTED:
                listing.append(fragment)
    return found


def _served(pattern: Scope, guidance: Scope, vocabulary: Vocabulary) -> set[bool]:
    """Whether the guidance is served in some of the pattern's situations, and withheld in some."""
    tried = {name: _tried(name, pattern, guidance, vocabulary) for name in pattern.conditions.tests}
    admitted = [{guidance.admits(name, one) for one in some} for name, some in tried.items()]
    if not all(True in some for some in admitted):
        return {False}
    # A log seldom says which machine it is from, so naming the machine narrows nothing.
    is_narrower = bool(guidance.conditions.tests.keys() - {*tried, *fields.IDENTITY})
    for exclusion in guidance.conditions.exclusions:
        excluded = [
            {one.suspect(name, values) is not Match.NO for one in tried[name]}
            for name, values in exclusion.items()
            if name in tried
        ]
        if len(excluded) == len(exclusion) and all(some == {True} for some in excluded):
            return {False}
        is_narrower |= bool(excluded) and all(True in some for some in excluded)
    return {True, not is_narrower}.union(*admitted)


def _tried(name: str, pattern: Scope, guidance: Scope, vocabulary: Vocabulary) -> list[Situation]:
    """The pattern's own values, or a reading from each stretch that the two tell apart."""
    values = pattern.written(name)
    if not isinstance(values[0], str):
        ranges = [Range.of(v) for v in values + guidance.written(name) if not isinstance(v, str)]
        unit = ranges[0].unit if all(one.unit for one in ranges) else ""
        values = [text for text in readings.around(ranges) if text.partition(" ")[2] == unit]
    situations = (Situation.of(nested({name: value}), vocabulary) for value in values)
    return [situation for situation in situations if pattern.admits(name, situation)]
