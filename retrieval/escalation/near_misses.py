"""What differed between a fragment and a situation that it nearly fits."""

from collections.abc import Collection, Iterable, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from audit.doors.arguments import ID_LIMIT
from audit.refusals import quoted
from fragments.conditions import fields
from fragments.conditions.matching import Conditions, Match, Situation, Wanted
from fragments.conditions.sentences import label
from fragments.conditions.validation import misspelt_field
from fragments.conditions.vocabulary import normalise
from retrieval.escalation.situations import TRIGGER
from retrieval.gate import Question, with_either_role


class How(StrEnum):
    OTHER = "other"  # clearly another value than a condition needs
    EXCLUDED = "excluded"
    UNCLEAR = "unclear"  # missing, unreadable, or possibly the value in question


class Difference(NamedTuple):
    """Stored as a JSON list, in this order."""

    field: str
    how: str
    values: tuple[str, ...]  # normalised terms, for a field that is tested by text
    sides: tuple[str, ...]  # "under" or "over", for a reading that is tested by a range

    def __str__(self) -> str:
        given = " or ".join([*self.values, *(f"{side} the range" for side in self.sides)])
        if self.how == How.UNCLEAR:
            return f"{label(self.field)} is missing or unclear"
        return f"{label(self.field)} is {given}{', which is excluded' * (self.how == How.EXCLUDED)}"


Differences = tuple[Difference, ...]


def differences(conditions: Conditions, question: Question) -> Differences:
    """Each condition that is unmet, and each field through which an exclusion may hold."""
    situation = question.situation
    found = {
        _difference(situation, name, wanted, Match.NO, How.OTHER)
        for name, wanted in conditions.tests.items()
        if situation.match(name, wanted) is not Match.YES
    }
    situation = with_either_role(question)
    for exclusion in conditions.exclusions:
        if (match := situation.match_exclusion(exclusion)) is not Match.NO:
            found |= {
                _difference(situation, name, excluded, Match.YES, How.EXCLUDED)
                for name, excluded in exclusion.items()
                if situation.suspect(name, excluded) is match
            }
    return tuple(sorted(found))


def _difference(
    situation: Situation, name: str, wanted: Wanted, clear: Match, how: How
) -> Difference:
    given = situation.values.get(name, ()) if any(isinstance(one, str) for one in wanted) else ()
    return Difference(
        name,
        (how if situation.suspect(name, wanted) is clear else How.UNCLEAR).value,
        tuple(sorted({situation.vocabulary[name].canonical(value) for value in given})),
        tuple(side.value for side in situation.sides(name, wanted)),
    )


def as_json(found: Differences) -> list[list[Any]]:
    return [[name, how, [*values], [*sides]] for name, how, values, sides in found]


def from_json(stored: Iterable[Sequence[Any]]) -> Differences:
    return tuple(
        Difference(name, how, (*values,), (*sides,)) for name, how, values, sides in stored
    )


def in_words(found: Differences, *, any_value: bool = False) -> str:
    said = (
        f"{label(one.field)} differs, with any value" if any_value else str(one) for one in found
    )
    return " and ".join(dict.fromkeys(said))


def is_another_matter(found: Differences, ignored: Collection[str]) -> bool:
    """Whether a field of the policy `near_miss_ignores` has a clearly different value."""
    return any(one.field in ignored and one.how == How.OTHER for one in found)


def is_worth_asking(found: Differences) -> bool:
    """Under the policy `ask`: the trigger and readings hold, and another value clearly differs."""
    return any(one.how == How.OTHER for one in found) and not any(
        one.field == TRIGGER or one.field not in fields.NAMED or one.how == How.EXCLUDED
        for one in found
    )


def is_no_less_clear(found: Differences, ruled_on: Differences) -> bool:
    """A ruling on any value says nothing of a missing one, where the fragment may well apply."""

    def unclear(some: Differences) -> set[str]:
        return {one.field for one in some if one.how == How.UNCLEAR}

    return unclear(found) <= unclear(ruled_on)


def ignorable_field(text: str) -> str:
    """Checks one name in the policy `near_miss_ignores`: a situational field, or a reading."""
    name = normalise(text)
    if not (name and text.isprintable() and len(text) <= ID_LIMIT):
        raise ValueError(f"has {quoted(text)}, which is not the name of a field.")
    if name in (*fields.IDENTITY, fields.ENVIRONMENT, *fields.CONDITIONS_ONLY):
        raise ValueError(
            f"has {name}, which never makes a near miss; name a field such as trigger_context."
        )
    if name not in fields.NAMED and (meant := misspelt_field(name)):
        raise ValueError(f"has {quoted(text)}; did you mean {meant}?")
    return name
