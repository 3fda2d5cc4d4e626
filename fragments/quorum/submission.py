"""The way in for a change: apply what needs no quorum, and have the rest wait."""

from audit.people.actors import Actor
from fragments.quorum import approvals
from fragments.quorum.assessment import in_parts
from fragments.quorum.kinds import Kind, Wanted
from fragments.quorum.results import Changed, ChangeReport


def submit(actor: Actor, kind: Kind, wanted: Wanted) -> Changed:
    kind.admit(actor)
    parts = in_parts(kind, wanted)
    for part in parts:  # first, so that this refusal leaves no part applied
        approvals.refuse_own(actor, part)
    changed, waiting = 0, []
    for part in parts:
        with approvals.confirmed(actor, part) as (record, current):
            if change := approvals.settle(record, actor, current, current.waiting_change()):
                waiting.append(ChangeReport.waiting(current, change))
            else:
                changed += len(current.edits)
    return Changed(changed=changed, waiting=waiting)


def preview(actor: Actor, kind: Kind, wanted: Wanted) -> list[ChangeReport]:
    """The parts of a change that need the quorum. It changes nothing."""
    kind.admit(actor)
    return [ChangeReport.foreseen(actor, part) for part in in_parts(kind, wanted) if part.effects]
