"""A source's mapping: where its records are, which of them count, and what each field holds."""

import re
from datetime import UTC, date, datetime, timedelta
from typing import Annotated, Any

from django.utils import timezone
from pydantic import AfterValidator, Field

from audit.inputs.texts import LIST_LIMIT, Id, Note
from audit.inputs.verbs import Input
from audit.refusals import InvalidInput, quoted, suggestion
from fragments.conditions import fields as context_fields
from fragments.conditions.matching import nested
from fragments.conditions.values import normalise
from metis_site.loading.ingest import paths
from metis_site.loading.ingest.models import Target

MOST_RECORDS = 1_000
READING = f"{context_fields.ENVIRONMENT}."

_REQUIRED = {Target.CASES: ("id", "content"), Target.OBSERVATIONS: ("id", "worker", "work_as_done")}
_EXTRA = {Target.CASES: ("date",), Target.OBSERVATIONS: ("work_as_imagined", "category", "title")}
_CONTEXT = {Target.CASES: context_fields.IDENTITY, Target.OBSERVATIONS: context_fields.NAMED}
_NOTHING = {"", "n/a", "null"}  # normalised, which makes a lone dash empty
_PROSE = {"content", "work_as_done", "work_as_imagined", "title"}


def _path(text: str) -> str:
    paths.compiled(text)
    return text


def _test(text: str) -> str:
    paths.compiled(paths.as_filter(text))
    return text


Template = Annotated[Note, AfterValidator(paths.check_template)]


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
                cure = suggestion(name, known)
                raise InvalidInput(
                    f"has {quoted(name)}, which {self.kind} lack; {cure}", field="fields"
                )
        for name in _REQUIRED[self.kind]:
            if not paths.paths_in(self.fields.get(name, "")):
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
            records = paths.found(self.records, body)
            is_there = records or paths.compiled(self.records.removesuffix("[*]")).match(body)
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
            return not self.filter or bool(paths.found(paths.as_filter(self.filter), [record]))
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
        values = (
            [paths.prose(template, record)] if name in _PROSE else paths.values(template, record)
        )
        if len(values) > 1:
            raise ValueError(f"has {len(values)} values at {_where(template)}, but takes one.")
        if not any(values):
            if name in _REQUIRED[self.kind]:
                raise ValueError(f"is missing: the record has nothing at {_where(template)}.")
            return None
        return _day(values[0]) if name == "date" else values[0]

    def _scope(self, name: str, template: str, record: dict[str, Any]) -> list[str] | str:
        """Without its machine, a record would be about every machine, so a gap must be allowed."""
        values = [one for one in paths.values(template, record) if normalise(one) not in _NOTHING]
        if not values and name not in self.optional:
            raise ValueError(
                f"has no real value at {_where(template)}; send one, or have an admin make the "
                "field optional."
            )
        return values[0] if len(values) == 1 else values


def _where(template: str) -> str:
    return " or ".join(paths.paths_in(template)) or quoted(template)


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
