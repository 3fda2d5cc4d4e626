"""Steps for the rules around the gate: policy, stops, rulings, floors, terms and assets."""

from collections.abc import Callable, Iterator
from datetime import datetime
from operator import or_
from typing import Any

from audit import events as audit
from audit.chain.recording import Recording
from audit.models import Policy
from audit.people import policy
from fragments import changes
from fragments import events as captured
from fragments.models import Asset, Term, WaitingChange
from fragments.models.changes import Ending
from metis_site import events as site
from metis_site.ops.backup.again.job import REASON, Job, Said, applies
from metis_site.ops.backup.old_ledger import Lost
from retrieval import broker, deciding, floors, rulings
from retrieval import events as retrieval
from retrieval.models import Applicability, Escalation, RiskFloor, Ruling, WorkAction

_NAMED = 10

# For each setting that has a strict side, the stricter of two values.
_STRICTER: dict[str, Callable[[Any, Any], Any]] = {
    "quorum": max,
    "signed_votes_only": or_,
    "signed_decisions_only": or_,
    "procedures_need_quorum": or_,
    "advisory_review_days": min,
    "controlled_review_days": min,
    "high_risk_review_percent": min,
    "whisper_budget": min,
    "whisper_window_hours": max,
    "whisper_lapse_hours": min,
    "proposal_budget": min,
    "no_effect_run": min,
    "near_miss_ignores": lambda ours, theirs: [name for name in ours if name in theirs],
}


@applies(audit.POLICY_CHANGED)
def tighten_policy(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    for name, wanted in lost.facts["policy"].items():
        value = restored = getattr(Policy.of(job.workspace_id), name, None)
        if name in _STRICTER and (value := _STRICTER[name](restored, wanted)) != restored:
            policy.apply_settings(record, {name: value})
            yield Said(f"Set the policy's {name} to {value}.")
        if value != wanted:
            yield Said(to_do=f"Set the policy's {name} to {wanted} again, if that is still wanted.")


@applies(retrieval.ESCALATION_LIFTED)
def lift_rulings(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    for ruling in rulings.in_force_in([job.workspace_id]).filter(pk__in=lost.rows(Ruling)):
        if ruling.outcome == WorkAction.STOP:
            yield Said(
                to_do=f"The stop {ruling.ref} is in force again; a quality lead may lift it."
            )
        else:
            rulings.lift_ruling(job.actor, ruling_id=ruling.ref, reason=REASON)
            yield Said(f"Ended the ruling {ruling.ref}.")


@applies(retrieval.ESCALATION_DECIDED)
def stop_work(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """The ledger has each situation in the clear, so the gate is asked again, and told to stop."""
    if not _has_a_stop_in_force(job, lost, record.now):
        return
    waiting = Escalation.with_ref(job.workspace_id, lost.subject).filter(closed_at=None)
    stopped = [_stop(job, escalation.ref) for escalation in waiting]
    for situation in job.situations.get(lost.subject, ()):
        # At critical risk it goes to a person even if the fragment that was in doubt is lost.
        context = {**situation, "risk_class": "critical"}
        if task_id := broker.retrieve_guidance(job.actor, context=context).escalation_task_id:
            stopped.append(_stop(job, task_id))
    to_do = f"Have a quality lead look at the stop of {lost.subject}, whose reason is lost."
    if stopped:
        yield Said(f"Stopped the work of {lost.subject} again, in {', '.join(stopped)}.", to_do)
    else:
        yield Said(to_do=to_do)


def _has_a_stop_in_force(job: Job, decided: Lost, now: datetime) -> bool:
    said = decided.facts["rulings"]
    ends = [until for _, outcome, until in said if outcome == WorkAction.STOP]
    if not ends or datetime.fromisoformat(max(ends)) <= now:
        return False
    made = {int(pk) for pk in decided.digests(Ruling)}
    lifted = {
        Ruling.pk_in(ref)
        for lifting in job.each(retrieval.ESCALATION_LIFTED)
        for ref, outcome in lifting.facts["rulings"]
        if outcome == WorkAction.STOP
    }
    # The entry does not say which of its rows are the stops, only how many at least are not.
    return len(made - lifted) > len(said) - len(ends)


def _stop(job: Job, task_id: str) -> str:
    no, stop = Applicability.DOES_NOT_APPLY, WorkAction.STOP
    deciding.decide(job.actor, task_id=task_id, outcome=no, action=stop, rationale=REASON)
    return task_id


@applies(retrieval.RISK_FLOOR_ADDED)
def raise_risk_everywhere(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """The ledger has a floor's class but not its conditions, so one over everything stands in."""
    if any(gone.subject == lost.subject for gone in job.each(retrieval.RISK_FLOOR_REMOVED)):
        return
    at_least = lost.facts["at_least"]
    stand_in = floors.add_floor(job.actor, conditions={}, at_least=at_least).floor_id
    yield Said(
        f"Added {stand_in}, which treats every situation as at least {at_least} risk, since the "
        f"conditions of {lost.subject} are lost.",
        f"Have a reviewer add the floor {lost.subject} again, and the quorum remove {stand_in}.",
    )


@applies(retrieval.RISK_FLOOR_KEPT)
def keep_floor(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    for floor in lost.rows(RiskFloor):
        if floor.is_in_force and floor.removal_approved_by:
            floors.keep_floor(job.actor, floor_id=floor.ref)
            yield Said(f"Voided the approvals of removing {floor.ref}.")


@applies(captured.REVIEW_CHANGE_ENDED)
def reject_change(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    if lost.facts["ending"] != Ending.APPLIED:
        for change in lost.rows(WaitingChange).filter(closed_at=None):
            changes.reject_change(job.actor, change_id=change.ref)
            yield Said(f"Rejected the waiting change {change.ref}.")


@applies(
    captured.ASSET_SAVED,
    captured.ASSET_REMOVED,
    captured.VOCABULARY_SAVED,
    captured.VOCABULARY_REMOVED,
)
def name_changed_meanings(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    """Even a removal can loosen an exclusion or a floor, so these are the reviewers' to redo."""
    model: Any = Asset if lost.action.startswith("asset.") else Term
    kinds, names = model._meta.verbose_name_plural, [str(row) for row in lost.rows(model)]
    if names:
        more = f", and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
        verb = "Remove" if lost.action.endswith(".removed") else "Change"
        listed = f"{', '.join(names[:_NAMED])}{more}"
        yield Said(to_do=f"{verb} these {kinds} again, as the gate has the old ones: {listed}.")
    if (new := len(lost.digests(model)) - len(names)) and lost.action.endswith(".saved"):
        yield Said(to_do=f"Add again the {kinds} that are not in the backup: {new:,}.")


@applies(captured.VOCABULARY_CLOSED)
def name_closed_field(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    yield Said(to_do="Close a field's vocabulary again. The ledger does not say which field.")


@applies(site.CLOCK_RESET)
def name_clock_reset(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    yield Said(to_do="The workspace's time was set back; see whether `metis clock` asks for that.")


@applies(site.RECORD_RESTORED)
def name_earlier_restore(job: Job, record: Recording, lost: Lost) -> Iterator[Said]:
    yield Said(to_do="The lost site had been restored too; do what that restore's report listed.")
