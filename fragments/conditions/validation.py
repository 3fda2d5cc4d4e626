"""Checks a context from any door, and returns it as plain JSON with every value as text.

Errors are the rest of a sentence that starts with the argument's name.
"""

import json
import math
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from difflib import get_close_matches
from typing import Annotated, Any

from pydantic import PlainValidator, WithJsonSchema

from audit.doors.arguments import check_characters
from audit.refusals import quoted, suggestion
from fragments.conditions import fields, soundness
from fragments.conditions.matching import Conditions, flattened
from fragments.conditions.ranges import BOUND_WORDS, clean_range
from fragments.conditions.vocabulary import normalise

# A context's JSON Schema, for callers to read. The checks below are what enforce it.

_ONE = [
    {"type": "string", "maxLength": fields.VALUE_LIMIT},
    {"type": "number"},
    {"type": "boolean"},
]
_MANY = {"type": "array", "items": {"anyOf": _ONE}, "maxItems": fields.ENTRIES_LIMIT}
_VALUE = {"anyOf": [*_ONE, _MANY, {"type": "null"}]}
_FLAT = {"type": "object", "additionalProperties": _VALUE, "maxProperties": fields.ENTRIES_LIMIT}
_RANGE = {
    "type": "object",
    "description": "A range: min and max include their bound, above and below do not.",
    "properties": {
        **{name: {"type": ["number", "string"]} for name in BOUND_WORDS},
        "unit": {"type": "string"},
    },
    "additionalProperties": False,
}
_RANGED = {
    "additionalProperties": {
        "anyOf": [*_ONE, _RANGE, {**_MANY, "items": {"anyOf": [*_ONE, _RANGE]}}]
    }
}


def context_schema(*, situation: bool) -> dict[str, Any]:
    properties: dict[str, Any] = {
        name: {**_VALUE, "description": words} for name, words in fields.DESCRIPTIONS.items()
    }
    properties[fields.ENVIRONMENT] = {
        **_FLAT,
        "description": "Other readings, under any keys, such as 72 or 161.6 °F.",
    }
    schema = {"type": "object", "properties": properties, "additionalProperties": False}
    if situation:
        properties["risk_class"] = {
            "type": "string",
            "enum": list(fields.RISK_CLASSES),
            "description": fields.DESCRIPTIONS["risk_class"],
        }
        about = "The situation now. Give all you know: a field left out never matches."
        return {**schema, "required": ["risk_class"], "description": about}
    properties[fields.ENVIRONMENT] |= _RANGED
    properties[fields.EXCLUSIONS] = {
        "type": "array",
        "items": _FLAT | _RANGED,
        "maxItems": fields.ENTRIES_LIMIT,
        "description": "Partial situations where it must not be used; environmental keys go flat.",
    }
    for name in fields.DATES:
        properties[name] = {"type": "string", "description": "An ISO 8601 date or time."}
    return {**schema, "description": "Where the practice applies. A list means any of its values."}


# The checks.

Context = dict[str, Any]


def clean_situation(raw: Any) -> Context:
    """Where an agent is now. A blank field counts as left out."""
    given = _fields_of(raw)
    for name in fields.CONDITIONS_ONLY:
        if given.pop(name, None):
            raise ValueError(f"has {name}, which only a fragment's conditions take; leave it out.")
    if isinstance(given.get("risk_class"), list | tuple):
        raise ValueError("has a list for risk_class; give the one that holds, or the highest.")
    situation = _tests(given, blanks_allowed=True)
    if "risk_class" not in situation:
        raise ValueError(f"has no risk_class; give one of {', '.join(fields.RISK_CLASSES)}.")
    return _within_size(situation)


def clean_conditions(raw: Any) -> Context:
    """Where a fragment applies. A blank is refused, as dropping it would widen the fragment."""
    given = _fields_of(raw)
    conditions = _tests(given, blanks_allowed=False)
    if exclusions := _exclusions(given.get(fields.EXCLUSIONS, [])):
        conditions[fields.EXCLUSIONS] = exclusions
    window = {name: _moment(name, given[name]) for name in fields.DATES if name in given}
    if len(window) == 2 and window["valid_from"] >= window["valid_until"]:
        raise ValueError("has valid_from after valid_until; swap them.")
    conditions.update({name: moment.isoformat() for name, moment in window.items()})
    if faults := Conditions.of(_within_size(conditions)).faults:
        raise ValueError(f"has {faults[0]}")
    if name := soundness.excludes_itself(flattened(conditions), exclusions):
        raise ValueError(
            f"has an exclusion of every {name} that it allows, so it can never hold; change one."
        )
    return conditions


def _one_value(raw: Any) -> str:
    if not isinstance(raw, str) or not normalise(text := _text(raw, "it")):
        raise ValueError("must be text that is not blank.")
    return text


Value = Annotated[str, PlainValidator(_one_value)]
SituationInput = Annotated[
    Context, PlainValidator(clean_situation), WithJsonSchema(context_schema(situation=True))
]
ConditionsInput = Annotated[
    Context, PlainValidator(clean_conditions), WithJsonSchema(context_schema(situation=False))
]


def _fields_of(raw: Any) -> Context:
    given = _mapping(raw, "")
    for name in given:
        if name not in fields.EVERY:
            hint = suggestion(name, fields.EVERY)
            raise ValueError(f"has the unknown field {quoted(name)}; {hint}")
    return {name: value for name, value in given.items() if value is not None}


def _mapping(raw: Any, where: str) -> Mapping[str, Any]:
    part = f"has {where} that " if where else ""
    if not isinstance(raw, Mapping) or not all(isinstance(key, str) for key in raw):
        raise ValueError(f"{part}must be an object of fields and values.")
    if len(raw) > fields.ENTRIES_LIMIT:
        raise ValueError(f"{part}holds {len(raw)} entries; the limit is {fields.ENTRIES_LIMIT}.")
    return raw


def _tests(given: Context, *, blanks_allowed: bool) -> Context:
    named = {name: given[name] for name in fields.NAMED if name in given}
    tests = _valued(named, blanks_allowed)
    readings = _free_keys(given.get(fields.ENVIRONMENT, {}), fields.ENVIRONMENT)
    for key in readings:
        if key in fields.NAMED:
            raise ValueError(
                f"has {key} under {fields.ENVIRONMENT}; give it as a field of its own."
            )
    if environment := _valued(readings, blanks_allowed):
        tests[fields.ENVIRONMENT] = environment
    return tests


def _exclusions(raw: Any) -> list[Context]:
    if not isinstance(raw, list | tuple):
        raise ValueError(f"has {fields.EXCLUSIONS} that must be a list of objects.")
    _check_length(raw, fields.EXCLUSIONS)
    exclusions = [_valued(_free_keys(part, "an exclusion"), blanks_allowed=False) for part in raw]
    if not all(exclusions):
        raise ValueError("has an empty exclusion; give it a field, or leave it out.")
    return exclusions


def _free_keys(raw: Any, where: str) -> Context:
    """Keys that callers choose. One that was meant to be a field would silently test nothing."""
    keyed: Context = {}
    for written, value in _mapping(raw, where).items():
        key = normalise(_text(written, f"a key in {where}"))
        if not key:
            raise ValueError(f"has a blank key in {where}; name it.")
        if key in keyed:
            raise ValueError(f"has {quoted(key)} twice in {where}; give it once.")
        if key in fields.EVERY and key not in fields.NAMED:
            raise ValueError(f"has {key} inside {where}, which takes only flat keys and values.")
        if key not in fields.NAMED and (meant := misspelt_field(key)):
            raise ValueError(f"has {quoted(written)} in {where}; did you mean the field {meant}?")
        keyed[key] = value
    return {key: value for key, value in keyed.items() if value is not None}


def misspelt_field(key: str) -> str | None:
    if key in fields.CALLED:
        return fields.CALLED[key]
    # The cutoff lets through real readings that merely resemble a field, such as size and lane.
    close = get_close_matches(key, fields.EVERY, n=1, cutoff=0.87)
    shuffled = [name for name in fields.EVERY if sorted(name) == sorted(key)]
    return next(iter(close + shuffled), None)


def _valued(given: Context, blanks_allowed: bool) -> Context:
    values = {name: _value(raw, name, blanks_allowed) for name, raw in given.items()}
    if risk := values.get("risk_class"):
        values["risk_class"] = [*map(_risk, risk)] if isinstance(risk, list) else _risk(risk)
    return {name: value for name, value in values.items() if value}


def _value(raw: Any, name: str, blanks_allowed: bool) -> Any:
    def one(item: Any) -> Any:
        # Only a situation may have blanks, and only conditions may have ranges.
        if isinstance(item, Mapping) and not blanks_allowed and name not in fields.NAMED:
            return clean_range(item, name)
        return "" if item is None else _text(item, name)

    is_list = isinstance(raw, list | tuple)
    if is_list:
        _check_length(raw, name)
    values = [one(item) for item in (raw if is_list else [raw])]
    filled = [value for value in values if isinstance(value, dict) or normalise(value)]
    if not blanks_allowed and (not filled or filled != values):
        raise ValueError(f"has a blank value for {name}; give one, or leave the field out.")
    # A blank among a situation's values stays: it may be the one that an exclusion is about.
    return (values if is_list else values[0]) if filled else ""


def _text(raw: Any, name: str) -> str:
    if isinstance(raw, bool):
        return "true" if raw else "false"
    if isinstance(raw, int | float):
        if abs(raw) > 1e200 or math.isnan(raw):
            raise ValueError(f"has a number for {name} that is not finite, or far too large.")
        return str(int(raw)) if raw == int(raw) and abs(raw) < 1e16 else repr(raw)
    if not isinstance(raw, str):
        raise ValueError(f"has a value for {name} that must be text, a number or a list of them.")
    if len(raw) > fields.VALUE_LIMIT:
        raise ValueError(
            f"has {len(raw):,} characters in {name}; the limit is {fields.VALUE_LIMIT}."
        )
    try:
        check_characters(raw)
    except ValueError as error:
        raise ValueError(f"has text in {name} that {error}") from None
    return raw.strip()


def _check_length(items: list | tuple, name: str) -> None:
    if len(items) > fields.ENTRIES_LIMIT:
        raise ValueError(
            f"has {len(items)} entries in {name}; the limit is {fields.ENTRIES_LIMIT}."
        )


def _risk(text: str) -> str:
    if normalise(text) not in fields.RISK_CLASSES:
        choices = ", ".join(fields.RISK_CLASSES)
        raise ValueError(f"has risk_class {quoted(text)}; give one of {choices}.")
    return normalise(text)


def _moment(name: str, raw: Any) -> datetime:
    """A bare date covers its whole day, and a time with no zone is UTC."""
    text = raw.isoformat() if isinstance(raw, date) else _text(raw, name)
    try:
        moment = datetime.fromisoformat(text)
        if len(text) <= 10 and name == "valid_until":
            moment = datetime.combine(moment.date(), time.max)
        moment = moment.replace(tzinfo=moment.tzinfo or UTC).astimezone(UTC)
    except (ValueError, OverflowError):
        raise ValueError(f"has {name} {quoted(text)}; write it as 2027-03-31.") from None
    if not 1900 <= moment.year <= 9000:
        raise ValueError(f"has {name} in the year {moment.year}; leave it out to mean no limit.")
    return moment


def _within_size(context: Context) -> Context:
    size = len(json.dumps(context, ensure_ascii=False, separators=(",", ":")).encode())
    if size > fields.BYTES_LIMIT:
        raise ValueError(f"is {size:,} bytes in all; the limit is {fields.BYTES_LIMIT:,}.")
    return context
