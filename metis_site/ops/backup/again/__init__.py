"""Applies again what the lost entries withdrew, erased, revoked or tightened.

A step only ever takes away. The end of a ledger is not signed, so it is never trusted to grant a
role, put guidance into use or loosen a rule. What a step cannot work out, it lists for a person.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from audit.chain.recording import recording
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Refusal
from metis_site import events
from metis_site.ops.backup.again import access, factors, guidance, rules, words  # noqa: F401
from metis_site.ops.backup.again.harmless import HARMLESS
from metis_site.ops.backup.again.job import STEPS, Finding, Job, Said
from metis_site.ops.backup.old_ledger import Lost
from retrieval import events as retrieval
from retrieval.broker import ANSWERS


def apply(operator: Actor, entries: Iterable[Lost]) -> list[Finding]:
    # Whoever first did each thing had the role for it. The chain names the operator this time.
    job = _job(replace(operator, trusted_roles=frozenset(Role)), entries)
    # Stopping work means asking the gate, which must by then serve nothing that was taken back.
    in_order = sorted(job.entries, key=lambda e: e.action == retrieval.ESCALATION_DECIDED.name)
    findings = [
        Finding(entry=lost.seq, at=lost.at, action=lost.action, **said._asdict())
        for lost in in_order
        if lost.action not in HARMLESS and lost.seq not in job.done
        for said in _apply_one(job, lost)
    ]
    return sorted(findings, key=lambda finding: finding.entry)


def _job(actor: Actor, entries: Iterable[Lost]) -> Job:
    """Nearly all entries are retrievals, so those are not held in memory."""
    answers = {action.name for action in ANSWERS}
    others: list[Lost] = []
    situations: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for lost in entries:
        if lost.action not in answers:
            others.append(lost)
        elif (task := lost.facts.get("escalation")) and lost.facts["context"] not in situations[
            task
        ]:
            situations[task].append(lost.facts["context"])
    return Job(actor, others, situations)


def _apply_one(job: Job, lost: Lost) -> list[Said]:
    if lost.action not in STEPS:
        return [Said(to_do="This release does not know such an entry; read it, and judge.")]
    try:
        with recording(job.actor) as record:
            said = [one for step in STEPS[lost.action] for one in step(job, record, lost)]
            if any(one.applied for one in said):
                record.event(events.RECORD_APPLIED_AGAIN, of=lost.action, lost_entry=lost.seq)
    except Refusal as refusal:
        about = f" for {lost.subject}" if lost.subject else ""
        return [Said(to_do=f"It could not be applied again{about}, so do it by hand. {refusal}")]
    return said
