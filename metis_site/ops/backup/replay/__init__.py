"""Replays what the lost entries took away: withdrawals, erasures, revocations, holds and stops.

The end of a ledger is not signed, so it is never trusted to grant a role, put guidance into use or
loosen a rule. Whatever else bore on answers is a loss, which `losses.py` puts into words.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from audit.chain import clock
from audit.chain.recording import recording
from audit.doors.verbs import Result
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Refusal
from metis_site import events
from metis_site.ops.backup.old_ledger import LostEntry
from metis_site.ops.backup.replay import access, erasures, guidance, losses, stops  # noqa: F401
from metis_site.ops.backup.replay.steps import STEPS, Replay, StepResult
from retrieval.broker import ANSWERS


class Finding(Result):
    entry: int
    at: str
    action: str
    applied: str | None
    to_do: str | None


def run(operator: Actor, entries: Iterable[LostEntry]) -> tuple[list[Finding], list[str]]:
    """Returns what the steps did or left to the operator, and the losses."""
    # Whoever first did each thing had the role for it. The chain names the operator this time.
    replay = _read(replace(operator, trusted_roles=frozenset(Role)), entries)
    findings: list[Finding] = []
    listed = losses.describe(replay)  # first, while the rows are still the backup's
    for lost in replay.entries:
        for applied, to_do, loss in dict.fromkeys(_apply(replay, lost)):
            if applied or to_do:
                about = {"entry": lost.seq, "at": lost.at, "action": lost.action}
                findings.append(Finding(**about, applied=applied, to_do=to_do))
            if loss and loss not in listed:
                listed.append(loss)
    return findings, listed


def _read(actor: Actor, entries: Iterable[LostEntry]) -> Replay:
    """Nearly all entries are retrievals, so those are not held in memory."""
    answers = {action.name for action in ANSWERS}
    others: list[LostEntry] = []
    situations: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for lost in entries:
        task_id = lost.facts.get("escalation")
        if lost.action not in answers:
            others.append(lost)
        elif task_id and lost.facts["context"] not in situations[task_id]:
            situations[task_id].append(lost.facts["context"])
    return Replay(actor, others, clock.now(actor.workspace.pk), situations)


def _apply(replay: Replay, lost: LostEntry) -> list[StepResult]:
    if lost.action not in STEPS or lost.seq in replay.done:
        return []
    try:
        with recording(replay.actor) as record:
            results = [one for step in STEPS[lost.action] for one in step(replay, record, lost)]
            if any(one.applied for one in results):
                record.event(events.RECORD_APPLIED_AGAIN, of=lost.action, lost_entry=lost.seq)
    except Refusal as refusal:
        (loss,) = losses.in_general(replay, [lost])
        return [StepResult(to_do=f"It could not be applied again. {refusal}", loss=loss)]
    return results
