"""Defining the sources that push records, and trying a mapping on a sample."""

import re
from dataclasses import asdict
from typing import Annotated, Any

from django.db.models import QuerySet
from pydantic import AfterValidator, Field

from audit.chain.recording import recording
from audit.doors.arguments import Id
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotFound, quoted
from fragments.conditions import matching, sentences
from fragments.conditions.vocabulary import as_list
from metis_site import events
from metis_site.loading.ingest.mapping import Failure, SourceMapping, read_batch
from metis_site.loading.ingest.models import SOURCE_NAME_LIMIT, IngestSource

# Reviewers see where the cases that agents are given come from.
SEEN_BY = (Role.ADMIN, Role.AUDITOR, Role.REVIEWER)


def _fit_for_a_url(text: str) -> str:
    if len(text) > SOURCE_NAME_LIMIT or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]*", text):
        raise ValueError(
            f"is {quoted(text)}; use up to {SOURCE_NAME_LIMIT} letters and digits, with . _ or - "
            "between them."
        )
    return text.lower()


SourceName = Annotated[Id, AfterValidator(_fit_for_a_url)]


class Source(Result):
    source: str
    mapping: dict[str, Any]
    signature_header: str | None = None


class Mapped(Result):
    record: int
    fields: dict[str, Any]

    @property
    def flattened(self) -> dict[str, str]:
        """For a person to read, with the context's fields beside the others."""
        own = {name: str(value) for name, value in self.fields.items() if name != "context"}
        context = matching.flattened(self.fields["context"])
        return own | {name: sentences.either(as_list(value)) for name, value in context.items()}


class Trial(Result):
    source: str
    kind: str
    records: int
    mapped: list[Mapped]
    failed: list[Failure]
    filtered: list[int] = Field(description="The positions of those that the filter leaves out.")


@verb
def save_source(
    actor: Actor, /, *, source: SourceName, mapping: SourceMapping, replace: bool = True
) -> Source:
    """Define how a source's records become cases or observations. What is stored stays as it is."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        mapping.check()
        row = _sources(actor).filter(name=source).first()
        if row and not replace:
            raise Conflict(
                f"{quoted(source)} exists already; open it from the list.", field="source"
            )
        row = row or IngestSource(workspace=actor.workspace, name=source)
        vars(row).update(mapping.model_dump(mode="json"), filter=mapping.filter or "")
        row.save()
        record.event(events.SOURCE_SAVED, kind=row.kind)
    return described(row)


@verb
def remove_source(actor: Actor, /, *, source: Id) -> Source:
    """Stop taking a source's records. Those that it sent are kept."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        (row := find(actor, source)).delete()
        record.event(events.SOURCE_REMOVED, kind=row.kind)
    return described(row)


@verb
def list_sources(actor: Actor, /) -> list[Source]:
    """The sources that may push records, with their mappings."""
    actor.require(*SEEN_BY)
    return [described(row) for row in _sources(actor).order_by("name")]


@verb
def try_source(
    actor: Actor,
    /,
    *,
    source: SourceName,
    sample: Annotated[Any, Field(description="A body such as the source would push.")],
    mapping: Annotated[
        SourceMapping | None, Field(description="Tried in the place of the saved one.")
    ] = None,
) -> Trial:
    """Show what each record of a sample would become. Nothing is saved, and nobody is asked."""
    actor.require(Role.ADMIN)
    mapping = mapping or mapping_of(find(actor, source))
    mapping.check()
    batch = read_batch(actor.workspace.pk, source, mapping, sample)
    made = {position: dict(case) for position, case in batch.cases.items()}
    made |= {position: asdict(seen) for position, seen in batch.observations.items()}
    return Trial(
        source=source,
        kind=mapping.kind,
        records=batch.size,
        mapped=[
            Mapped(record=position, fields={n: v for n, v in fields.items() if v is not None})
            for position, fields in made.items()
        ],
        failed=batch.failed,
        filtered=batch.filtered,
    )


def find(actor: Actor, name: str) -> IngestSource:
    for row in _sources(actor).filter(name=name.lower()):
        return row
    raise NotFound(
        f"There is no source {quoted(name)} in {actor.workspace.pk}; an admin can define it."
    )


def mapping_of(row: IngestSource) -> SourceMapping:
    stored = {name: getattr(row, name) for name in SourceMapping.model_fields}
    return SourceMapping.model_validate(stored | {"filter": row.filter or None})


def _sources(actor: Actor) -> QuerySet[IngestSource]:
    return IngestSource.objects.filter(workspace=actor.workspace)


def described(row: IngestSource) -> Source:
    mapping = mapping_of(row).model_dump(mode="json")
    return Source(source=row.name, mapping=mapping, signature_header=row.signature_header or None)
