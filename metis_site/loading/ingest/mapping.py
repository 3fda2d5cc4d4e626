"""A source's mapping: where its records are, which of them count, and what each field holds."""

import math
import re
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, timedelta
from functools import cache, lru_cache, partial
from typing import Annotated, Any

from django.utils import timezone
from pydantic import AfterValidator, Field

from audit.doors.arguments import LIST_LIMIT, Id, Note
from audit.doors.verbs import Input, Result, declared_input, parse
from audit.people.permissions import holders
from audit.people.roles import Role
from audit.refusals import InvalidInput, Refusal, quoted, suggestion
from fragments import capture, memory
from fragments.conditions import fields as context_fields
from fragments.conditions.matching import nested
from fragments.conditions.vocabulary import normalise
from fragments.formats import rich_text
from metis_site.loading.ingest.models import Target

# JSONPath (RFC 9535), and text with paths in it. A fault is the rest of a sentence.

_QUOTED = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*\"""")
_MOST_COMMAS = 5
_PLACEHOLDER = re.compile(r"\{(\$[^{}]*)\}")


@cache
def _environment() -> Any:
    from jsonpath import JSONPathEnvironment
    from jsonpath.function_extensions import StartsWith

    environment = JSONPathEnvironment(strict=True)
    # One careless regular expression could hold the server for every workspace.
    del environment.function_extensions["match"], environment.function_extensions["search"]
    environment.function_extensions["startswith"] = StartsWith()
    return environment


@lru_cache(maxsize=1_024)
def compiled_path(path: str) -> Any:
    from jsonpath import JSONPathError

    bare = _QUOTED.sub("''", path)
    # Each of these makes the work grow as a power of the body's size.
    if "$" in bare[1:]:
        raise ValueError("has $ inside a filter; write @ for the thing that is tested.")
    if bare.count("..") > 1:
        raise ValueError("has .. twice; name the keys on the way instead.")
    if bare.count(",") - bare.count("startswith(") > _MOST_COMMAS:
        raise ValueError(f"has too many commas between selectors; the limit is {_MOST_COMMAS}.")
    try:
        return _environment().compile(path)
    except (RecursionError, ValueError, OverflowError):
        raise ValueError("is too deeply nested, or has too large a number.") from None
    except JSONPathError:
        raise ValueError(
            f"is not JSONPath: {quoted(path)}. A path reads like $.order.id."
        ) from None


def found_at(path: str, document: dict[str, Any] | list[Any]) -> list[Any]:
    """What a path selects, with the items of a list in the place of that list."""
    try:
        matches = compiled_path(path).findall(document)
    except RecursionError:
        raise ValueError("cannot be read, since the JSON is nested too deeply.") from None
    return [one for match in matches for one in (match if isinstance(match, list) else [match])]


def as_filter(test: str) -> str:
    """The path that selects a record, from a list of just that record, if it passes the test."""
    return f"$[?{test}]"


def paths_in(template: str) -> list[str]:
    return [
        path for line in _lines(template) for path in _PLACEHOLDER.findall(line) or _bare_path(line)
    ]


def check_template(template: str) -> str:
    for line in _lines(template):
        if not _bare_path(line) and re.search(r"\$[.\[]|\{\s*[$@]", _PLACEHOLDER.sub("", line)):
            raise ValueError(f"has {quoted(line)}; write a path inside text as {{$.name}}.")
    for path in paths_in(template):
        compiled_path(path)
    return template


def values_at(template: str, record: dict[str, Any]) -> list[str]:
    """For an id or a context: each line's values. Text with a gap in it gives none."""
    given = []
    for line in _lines(template):
        parts = {path: _texts(path, record) for path in paths_in(line)}
        if _bare_path(line):
            given += parts[line]
        elif any(len(texts) > 1 for texts in parts.values()):
            raise ValueError(f"has several values for a path in {quoted(line)}; select one.")
        elif all(parts.values()):
            given.append(_filled(line, parts))
    return list(dict.fromkeys(given))


def prose_at(template: str, record: dict[str, Any]) -> str:
    """A line whose paths find nothing is left out. If no path finds anything, there is no text."""
    lines, has_news = [], not paths_in(template)
    for line in _lines(template):
        parts = {path: [*map(rich_text.plain, _texts(path, record))] for path in paths_in(line)}
        if not parts or any(parts.values()):
            lines.append("\n".join(parts[line]) if _bare_path(line) else _filled(line, parts))
            has_news = has_news or bool(parts)
    return "\n".join(lines) if has_news else ""


def _lines(template: str) -> list[str]:
    return [line.strip() for line in template.splitlines() if line.strip()]


def _bare_path(line: str) -> list[str]:
    return [line] if line.startswith("$") else []


def _filled(line: str, parts: dict[str, list[str]]) -> str:
    return _PLACEHOLDER.sub(lambda placeholder: "; ".join(parts[placeholder[1]]), line)


def _texts(path: str, record: dict[str, Any]) -> list[str]:
    texts = (_text(path, value) for value in found_at(path, record) if value is not None)
    return [text for text in texts if text]


def _text(path: str, value: Any) -> str:
    if isinstance(value, dict | list):
        raise ValueError(f"finds an object or a list at {path}; select a value inside it.")
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        if not math.isfinite(value) or abs(value) >= 2**53:
            raise ValueError(f"finds a number at {path} that has lost digits; send it as text.")
        return str(int(value)) if value.is_integer() else repr(value)
    return str(value).strip()


# The mapping itself.

MOST_RECORDS = 1_000
READING = f"{context_fields.ENVIRONMENT}."

_REQUIRED = {Target.CASES: ("id", "content"), Target.OBSERVATIONS: ("id", "worker", "work_as_done")}
_EXTRA = {
    Target.CASES: ("date", "work_type"),
    Target.OBSERVATIONS: ("work_as_imagined", "category", "title"),
}
_CONTEXT = {Target.CASES: context_fields.IDENTITY, Target.OBSERVATIONS: context_fields.NAMED}
_NOTHING = {"", "n/a", "null"}  # normalised, which makes a lone dash empty
_PROSE = {"content", "work_as_done", "work_as_imagined", "title"}


def _path(text: str) -> str:
    compiled_path(text)
    return text


def _test(text: str) -> str:
    compiled_path(as_filter(text))
    return text


Template = Annotated[Note, AfterValidator(check_template)]


class SourceMapping(Input):
    kind: Target
    records: Annotated[
        Note, AfterValidator(_path), Field(description="The path to the list of records.")
    ] = "$"
    filter: Annotated[
        Annotated[Note, AfterValidator(_test)] | None,
        Field(description="A JSONPath test that a record must pass, such as @.status == 'DONE'."),
    ] = None
    fields: Annotated[
        dict[Id, Template],
        Field(max_length=LIST_LIMIT, description="A path, or text with paths in {braces}."),
    ]
    optional: Annotated[
        list[Id], Field(max_length=LIST_LIMIT, description="Context fields that a record may lack.")
    ] = []

    def check(self) -> None:
        known = (*_REQUIRED[self.kind], *_EXTRA[self.kind], *_CONTEXT[self.kind])
        for name in self.fields:
            if name not in known and not self._is_context(name):
                hint = suggestion(name, known)
                raise InvalidInput(
                    f"has {quoted(name)}, which {self.kind} lack; {hint}", field="fields"
                )
        for name in _REQUIRED[self.kind]:
            if not paths_in(self.fields.get(name, "")):
                raise InvalidInput(f"needs a path for {name}, such as $.{name}.", field="fields")
        for name in self.optional:
            if name not in self.fields or not self._is_context(name):
                said = (
                    f"has {quoted(name)}, which is not one of the context fields that are mapped."
                )
                raise InvalidInput(said, field="optional")

    def records_in(self, body: Any) -> list[Any]:
        if not isinstance(body, dict | list):
            raise InvalidInput("The records must come as a JSON object or list.")
        try:
            records = found_at(self.records, body)
            is_there = records or compiled_path(self.records.removesuffix("[*]")).match(body)
        except ValueError as fault:
            raise InvalidInput(str(fault), field="records") from None
        if not is_there:  # an empty list is no news, but a missing one is another envelope
            raise InvalidInput(f"There is nothing at {self.records}, where the records should be.")
        if len(records) > MOST_RECORDS:
            raise InvalidInput(
                f"There are {len(records):,} records; send at most {MOST_RECORDS:,} at a time."
            )
        return records

    def admits(self, record: Any) -> bool:
        if not isinstance(record, dict):
            raise InvalidInput("The record must be a JSON object.")
        try:
            return not self.filter or bool(found_at(as_filter(self.filter), [record]))
        except ValueError as fault:
            raise InvalidInput(str(fault), field="filter") from None

    def read(self, record: dict[str, Any]) -> dict[str, Any]:
        """A record's fields, with those of its context gathered under `context`."""
        given, context = {}, {}
        for name, template in self.fields.items():
            try:
                if not self._is_context(name):
                    given[name] = self._value(name, template, record)
                elif values := self._scope(name, template, record):
                    context[name.removeprefix(READING)] = values
            except ValueError as fault:
                raise InvalidInput(str(fault), field=name) from None
        return {**given, "context": nested(context)}

    def _is_context(self, name: str) -> bool:
        is_reading = name.startswith(READING) and name[len(READING) :] not in context_fields.EVERY
        return name in _CONTEXT[self.kind] or (is_reading and self.kind == Target.OBSERVATIONS)

    def _value(self, name: str, template: str, record: dict[str, Any]) -> Any:
        values = [prose_at(template, record)] if name in _PROSE else values_at(template, record)
        if len(values) > 1:
            raise ValueError(f"has {len(values)} values at {_where(template)}, but takes one.")
        if not any(values):
            if name in _REQUIRED[self.kind]:
                raise ValueError(f"is missing: the record has nothing at {_where(template)}.")
            return None
        return _day(values[0]) if name == "date" else values[0]

    def _scope(self, name: str, template: str, record: dict[str, Any]) -> list[str] | str:
        """Without its machine, a record would be about every machine, so a gap must be allowed."""
        values = [one for one in values_at(template, record) if normalise(one) not in _NOTHING]
        if not values and name not in self.optional:
            raise ValueError(
                f"has no real value at {_where(template)}; send one, or have an admin make the "
                "field optional."
            )
        return values[0] if len(values) == 1 else values


def _where(template: str) -> str:
    return " or ".join(paths_in(template)) or quoted(template)


def _day(text: str) -> date:
    """From ISO 8601, or from OData 2 as SAP writes it. A time with a zone gives the site's day."""
    try:
        if odata := re.fullmatch(r"/Date\((-?\d{1,15})([+-]\d{1,4})?\)/", text):
            since = timedelta(milliseconds=int(odata[1]))
            return (datetime(1970, 1, 1, tzinfo=UTC) + since).date()
        if re.fullmatch(r"\d{4}-\d\d-\d\d([T ].+)?|\d{8}", text):
            moment = datetime.fromisoformat(text)
            return (timezone.localtime(moment) if moment.tzinfo else moment).date()
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"is {quoted(text)}; send it as 2027-03-31 or 2027-03-31T14:05:00Z.")


# Turns a pushed body into cases or observations, and saves nothing. A trial runs this too.

_RECORD_ID_LIMIT = 80


class Failure(Result):
    record: int  # its position, from 0
    error: str


@dataclass
class Batch:
    """Its cases and observations are keyed by their positions."""

    size: int
    cases: dict[int, memory.MemoryInput] = field(default_factory=dict)
    observations: dict[int, capture.ObservationInput] = field(default_factory=dict)
    failed: list[Failure] = field(default_factory=list)
    filtered: list[int] = field(default_factory=list)


def read_batch(workspace_id: str, source: str, mapping: SourceMapping, body: Any) -> Batch:
    records = mapping.records_in(body)
    batch, worker = Batch(len(records)), cache(partial(_worker, workspace_id))
    for position, record in enumerate(records):
        try:
            if not mapping.admits(record):
                batch.filtered.append(position)
                continue
            given = mapping.read(record)
            name = f"{source}:{_record_id(given.pop('id'))}"
            if mapping.kind == Target.CASES:
                batch.cases[position] = parse(memory.MemoryInput, given | {"source": name})
            else:
                given |= {"observation_id": name, "worker": worker(given["worker"])}
                seen = parse(declared_input(capture.submit_observation), given)
                batch.observations[position] = capture.ObservationInput(**dict(seen))
        except Refusal as refusal:
            batch.failed.append(Failure(record=position, error=str(refusal)))
    return batch


def _record_id(text: str) -> str:
    if len(text) > _RECORD_ID_LIMIT or not text.isprintable():
        said = f"is {quoted(text)}, but must be one line of at most {_RECORD_ID_LIMIT} characters."
        raise InvalidInput(said, field="id")
    return text


def _worker(workspace_id: str, name: str) -> str:
    """By sign-in name, or else by email address. A push never enrols anyone."""
    if name.isprintable():
        workers, uri = holders(workspace_id, Role.WORKER), name.lower().removeprefix("human:")
        named = workers.filter(folded_uri=f"human:{uri}") or workers.filter(email__iexact=name)
        if len(named) == 1:
            return named[0].uri
        if named:
            said = f"is {quoted(name)}, an address that several workers share; send a sign-in name."
            raise InvalidInput(said, field="worker")
    said = f"is {quoted(name)}, who is not a worker in {workspace_id}; an admin can add them."
    raise InvalidInput(said, field="worker")
