"""Turns a pushed body into cases or observations, and saves nothing. A trial runs this too."""

from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any

from audit.inputs.verbs import Result, declared_input, parse
from audit.people.permissions import holders
from audit.people.roles import Role
from audit.refusals import InvalidInput, Refusal, quoted
from fragments import capture, memory
from metis_site.loading.ingest.mapping import SourceMapping
from metis_site.loading.ingest.models import Target

_RECORD_ID_LIMIT = 80


class Failure(Result):
    record: int  # its position, from 0
    error: str


@dataclass
class Batch:
    """Its cases and observations are keyed by their positions."""

    size: int
    cases: dict[int, memory.MemoryInput] = field(default_factory=dict)
    observations: dict[int, capture.Seen] = field(default_factory=dict)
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
                batch.observations[position] = capture.Seen(**dict(seen))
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
