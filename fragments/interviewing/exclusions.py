"""Turns "when not to" into exclusions, for the worker and then the reviewers to check.

It proposes only what it recognises. The words themselves stay in the account either way.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from fragments.conditions import fields, units
from fragments.conditions.matching import flattened
from fragments.conditions.validation import clean_conditions
from fragments.conditions.vocabulary import Vocabulary, as_list, normalise
from fragments.models import Asset, Interview
from fragments.terms import vocabulary_of

Found = Iterator[tuple[str, Any]]

LONGEST_NAME = 4  # in words

_NUMBER = r"-?\d+(?:\.\d+)?"
_BETWEEN = re.compile(rf"between ({_NUMBER}) and ({_NUMBER})")
_CASES = re.compile(
    r"[;!?\n]|[.,](?!\d)|\b(?:n?or|and)\b(?! (?:more|less|above|below|over|under)\b)"
)
# What follows one of these says when it is fine, up to the end of the sentence.
_EXCEPTION = re.compile(
    r"\b(?:unless|except|until|other than|apart from|but(?! (?:not|never)))\b.*"
)
_ALLOWS = re.compile(
    r"(?<!not )(?<!n't )\b(?:fine|ok|okay|safe|all ?right|only|always|no problem)\b"
)
_FORBIDS = re.compile(r"\b(?:never|not|don't|do not|shouldn't|mustn't|avoid|no)\b")
_DENIED = re.compile(
    r"\b(?:if|when|while)\b.*(?:\bnot\b|n't\b|\bno\b)|\b(?:outside(?: of)?|without|after|before)\b"
    r"(?! (?:temp|is\b))"
)
_USUAL = {
    "operating_mode": {
        "startup": r"start(?:ing)?[- ]?ups?",
        "shutdown": r"shut(?:ting)?[- ]?downs?",
        "changeover": r"change[- ]?overs?",
        "cleaning": r"(?:during|while|when|in) (?:\S+ )?(?:cleaning|wash[- ]?downs?|cip)",
        "maintenance": r"(?:during|in|under) maintenance",
    },
    "shift_pattern": {
        "night": r"(?:on|at) nights?|night ?shifts?",
        "day": r"on days(?! (?:when|with|that))|day ?shifts?",
        "weekend": r"weekends?",
    },
}
_LINE_ID = r"(?:\d+[a-z]?|[b-hj-z])\b(?![.,]\d)"
_LINES = re.compile(rf"\blines? ({_LINE_ID}(?:(?:,? or |,? and |, |/){_LINE_ID})*)", re.IGNORECASE)
_BOUNDS = {
    "above": "above|over|more than|higher than|greater than|hotter than|exceeds|past|>",
    "below": "below|under|less than|lower than|colder than|<",
    "min": "at least|>=|≥",
    "max": "at most|<=|≤",
}
_VERBS = "is|are|gets|goes|reads|rises|climbs|drops|falls"
_NAME_WORD = rf"(?!(?:the|if|when|with|it|not|never|do|or|anything|{_VERBS})\b)[a-z]+"
_COMPARISON = "|".join(f"(?P<{kind}>{said})" for kind, said in _BOUNDS.items())
_READING = re.compile(
    r"(?:\bor |(?:^|\b(?:if|when|whenever|while|with|once|the) )"
    rf"(?P<name>{_NAME_WORD}(?: {_NAME_WORD})??)(?:'s)?(?: (?:{_VERBS}))? )"
    rf"(?:(?:{_COMPARISON}) ?|(?P<start>{_NUMBER}) to )(?P<limit>{_NUMBER})(?![.,]?\d)"
    r"(?: ?degrees?)?(?: ?(?!or\b)(?P<unit>\S+))?",
    re.IGNORECASE,
)


def with_exclusions(interview: Interview, when_not: str) -> dict[str, Any]:
    """The interview's conditions, and an exclusion for each case that is recognised."""
    conditions: dict[str, Any] = interview.context
    for exclusion in _proposed(interview.workspace_id, when_not, conditions):
        so_far = conditions.get(fields.EXCLUSIONS, [])
        with suppress(ValueError):  # the gate could not read it, or there is no more room
            wider = clean_conditions(conditions | {fields.EXCLUSIONS: [*so_far, exclusion]})
            if wider[fields.EXCLUSIONS][-1] not in so_far:
                conditions = wider
    return conditions


def _proposed(workspace_id: str, when_not: str, conditions: dict[str, Any]) -> list[dict[str, Any]]:
    vocabulary, exclusions = vocabulary_of(workspace_id), []
    applies = {name: _spellings(value) for name, value in flattened(conditions).items()}
    for case in _cases(when_not):
        found = [*_usual(case, vocabulary), *_named(case, workspace_id, vocabulary), *_limits(case)]
        values: dict[str, list[Any]] = defaultdict(list)
        for name, value in found:
            # To exclude just where it applies would be to exclude it everywhere.
            if applies.get(name) != _spellings(value) and value not in values[name]:
                values[name].append(value)
        if values:
            exclusions.append({n: some if some[1:] else some[0] for n, some in values.items()})
    return exclusions


def _spellings(value: Any) -> set[str]:
    return {normalise(str(one)) for one in as_list(value)}


def _cases(when_not: str) -> Iterator[str]:
    """It splits at "and" as well as "or", since too wide an exclusion is the safer mistake."""
    text = _BETWEEN.sub(r"\1 to \2", when_not.replace("\u2019", "'"))
    text = _LINES.sub(lambda said: "line " + re.sub(",? (?:or|and) |, ", "/", said[1]), text)
    for sentence in re.split(r"[;!?\n]|\.(?!\d)", text):
        kept = _EXCEPTION.sub("", sentence.lower())
        is_allowing = False
        for case in _CASES.split(kept):
            if _ALLOWS.search(case):
                is_allowing = True
            elif _FORBIDS.search(case):
                is_allowing = False
            if case.strip() and not is_allowing and not _DENIED.search(case):
                start = kept.index(case)  # units need their capitals back
                yield sentence[start : start + len(case)].strip()


def _usual(case: str, vocabulary: Vocabulary) -> Found:
    """What most plants have, under this plant's own term where it has one."""
    for name, values in _USUAL.items():
        for value, spoken in values.items():
            if re.search(rf"\b(?:{spoken})\b", case, re.IGNORECASE):
                yield name, vocabulary[name].written(value)
    for lines in _LINES.findall(case):
        yield from (("line", vocabulary["line"].written(line)) for line in lines.split("/"))


def _named(case: str, workspace_id: str, vocabulary: Vocabulary) -> Found:
    """The workspace's terms and registered machines."""
    words = [word.strip("\"'()") for word in case.split()]
    phrases = [
        normalise(" ".join(words[start : start + length]))
        for length in range(1, LONGEST_NAME + 1)
        for start in range(len(words) - length + 1)
    ]
    # A bare number or letter is far more often an amount or a word than a name.
    names = [phrase for phrase in phrases if len(phrase) > 2 and not phrase.isdigit()]
    for field in sorted({term.field for term in vocabulary.definitions if term.field}):
        known = list(filter(vocabulary[field].knows, names))
        for name in known:
            if not any(f"_{name}_" in f"_{longer}_" for longer in known if longer != name):
                yield field, vocabulary[field].written(name)
    for asset in Asset.objects.filter(workspace=workspace_id, key__in=names).order_by("key"):
        yield "equipment_id", asset.equipment_id


def _limits(case: str) -> Found:
    """In "below 5 or above 80 °C", the two limits share the name and the unit."""
    limits, name = list(_READING.finditer(case)), None
    # "In" is far more often the word than inches.
    after = (one["unit"] for one in limits)
    typed = [word for word in after if word and word != "in" and units.find_unit(word)]
    for said in limits:
        if name := said["name"] or name:
            kind = next((kind for kind in _BOUNDS if said[kind]), None)
            bounds = {kind: said["limit"]} if kind else {"min": said["start"], "max": said["limit"]}
            is_shared = typed and not limits[-1]["name"]
            unit = said["unit"] if said["unit"] in typed else typed[-1] if is_shared else None
            yield normalise(name), bounds | {"unit": unit}
