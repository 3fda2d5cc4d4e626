"""Taking in the records that a source pushes. A bad record never holds the others back."""

from typing import Annotated, Any

from pydantic import Field

from audit.chain import integrity
from audit.chain.digests import salted_digest
from audit.chain.recording import recording
from audit.doors.arguments import Id
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, NotFound
from fragments import capture, memory
from fragments.lifecycle import whispers
from fragments.models import MemoryItem, Whisper
from fragments.models.capture import WhisperState
from fragments.stores.models import Store
from metis_site.loading.ingest import sources
from metis_site.loading.ingest.mapping import Failure, read_batch
from metis_site.loading.ingest.models import CaseReceipt, Target

_ROLES = {Target.CASES: Role.RECORDS, Target.OBSERVATIONS: Role.CAPTURE}
_CASES_AT_ONCE = 100  # few enough that a retrieval never waits long for the workspace's lock


class AcceptedCase(Result):
    record: int
    source: str
    updated: bool


class AcceptedObservation(Result):
    record: int
    observation_id: str
    worker: str
    whisper_id: str | None
    deferred: bool = Field(description="It is queued, and asked when the worker's budget allows.")


class Ingested(Result):
    source: str
    records: int
    accepted: list[AcceptedCase | AcceptedObservation]
    duplicates: list[str]
    failed: list[Failure]
    filtered: int


@verb
def ingest(
    actor: Actor,
    /,
    *,
    source: Id,
    body: Annotated[Any, Field(description="The source's own JSON: one record, or many.")],
) -> Ingested:
    """Take in a source's records, as its mapping says. Sending them again changes nothing.

    Cases need the records role. Observations need the capture role, and their workers' consent.
    """
    actor.require(*_ROLES.values())
    row = sources.find(actor, source)
    actor.require(_ROLES[Target(row.kind)])
    if integrity.altered([row]):
        raise Conflict(
            f"The source {row.name} was changed outside Metis; remove it and define it again."
        )
    batch = read_batch(actor.workspace.pk, row.name, sources.mapping_of(row), body)
    result = Ingested(
        source=row.name,
        records=batch.size,
        accepted=[],
        duplicates=[],
        failed=batch.failed,
        filtered=len(batch.filtered),
    )
    # Where one push has a record twice, the later is the newer.
    last = {case.source: position for position, case in batch.cases.items()}
    result.duplicates += [c.source for at, c in batch.cases.items() if at != last[c.source]]
    newest = sorted(last.values())
    for start in range(0, len(newest), _CASES_AT_ONCE):
        some = newest[start : start + _CASES_AT_ONCE]
        _save_cases(actor, {position: batch.cases[position] for position in some}, result)
    if batch.observations:
        whispers.catch_up(actor.workspace)
    for position, seen in batch.observations.items():
        try:
            _observe(actor, position, seen, result)
        except (Conflict, InvalidInput, NotFound) as refusal:
            result.failed.append(Failure(record=position, error=str(refusal)))
    result.failed.sort(key=lambda failure: failure.record)
    return result


def _save_cases(actor: Actor, cases: dict[int, memory.MemoryInput], result: Ingested) -> None:
    workspace = actor.workspace
    ids = {at: salted_digest(workspace.salt, case.source) for at, case in cases.items()}
    with recording(actor):
        receipts = CaseReceipt.objects.filter(workspace=workspace, record__in=ids.values())
        earlier = {receipt.record: receipt for receipt in receipts}
        kept = MemoryItem.objects.filter(pk__in=[one.case_id for one in earlier.values()])
        still_there = set(kept.values_list("pk", flat=True))
        news, to_save = [], []
        for position, case in cases.items():
            typed = [case.work_type] if case.work_type else []  # stored receipts may have no type
            said = salted_digest(workspace.salt, [case.content, case.context, case.date, *typed])
            receipt = earlier.get(ids[position])
            if receipt and receipt.said == said:
                result.duplicates.append(case.source)
                continue
            replacing = receipt.case_id if receipt and receipt.case_id in still_there else None
            to_save.append(case.model_copy(update={"replacing": replacing, "date": case.date}))
            news.append(CaseReceipt(workspace=workspace, record=ids[position], said=said))
            result.accepted.append(
                AcceptedCase(record=position, source=case.source, updated=bool(replacing))
            )
        saved = memory.save_memories(actor, store=Store.EPISODIC, items=to_save) if news else []
        for receipt, item in zip(news, saved, strict=True):
            receipt.case_id = item.pk
        CaseReceipt.objects.bulk_create(
            news,
            update_conflicts=True,
            unique_fields=["workspace", "record"],
            update_fields=["said", "case_id"],
        )


def _observe(actor: Actor, position: int, seen: capture.ObservationInput, result: Ingested) -> None:
    with recording(actor) as record:
        if capture.was_loaded(actor, seen):
            result.duplicates.append(seen.observation_id)
            return
        capture.observe_or_queue(record, actor, seen)
        # The lock is held, so the newest whisper is this one.
        whisper = Whisper.objects.filter(workspace=actor.workspace).latest("number")
    is_queued = whisper.state == WhisperState.QUEUED
    result.accepted.append(
        AcceptedObservation(
            record=position,
            observation_id=seen.observation_id,
            worker=str(seen.worker),
            whisper_id=None if is_queued else whisper.ref,
            deferred=is_queued,
        )
    )
