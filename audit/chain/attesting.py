"""Making checkpoints, and owning up to rows that were changed outside Metis."""

import os
from datetime import timedelta

from django.dispatch import Signal

from audit import events
from audit.chain import checkpoints, clock, ledger, reconciliation, triggers, verification
from audit.chain.checkpoints import Checkpoint
from audit.chain.digests import timestamp
from audit.chain.governed import Guarded
from audit.chain.models import Chain, Entry
from audit.chain.recording import recording
from audit.db.locks import locked
from audit.doors.arguments import Id
from audit.doors.verbs import verb
from audit.models import Workspace
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotAllowed

CHECKPOINT_WITHIN = timedelta(hours=24)

# Sent with `checkpoint`, once it is on disk.
checkpoint_made = Signal()
# Sent with `workspace`, while its altered rows can still be told from the rest.
acknowledging = Signal()


@verb
def make_checkpoint(actor: Actor, /) -> Checkpoint:
    """Sign the chain as it stands, if it follows from the last checkpoint and the ledger agrees."""
    actor.require(Role.AUDITOR, Role.ADMIN)
    with locked(checkpoints.path_for(actor.workspace.pk)) as file:
        chain, last = Chain.objects.get(pk=actor.workspace.pk), checkpoints.last(actor.workspace.pk)
        if last and (last.length, last.head) == (chain.length, chain.head):
            return last
        if not (verification.links_hold(chain, since=last) and ledger.is_in_sync(chain.pk)):
            raise Conflict(
                "The chain does not verify, so it is not signed; run `metis audit verify`."
            )
        checkpoint = Checkpoint.signed(
            workspace=chain.pk,
            length=chain.length,
            head=chain.head,
            at=timestamp(clock.time_of(chain)),
        )
        file.seek(0)
        file.truncate(file.read().rfind(b"\n") + 1)  # a crash may have left half a line
        file.write(checkpoint.line().encode())
        file.flush()
        os.fsync(file.fileno())
    checkpoint_made.send(Checkpoint, checkpoint=checkpoint)
    return checkpoint


def catch_up(workspace: Workspace) -> None:
    """No entry stays unsigned for more than a day."""
    last = checkpoints.last(workspace.pk)
    oldest_unsigned = Entry.objects.filter(workspace=workspace, seq=last.length if last else 0)
    if oldest_unsigned.filter(at__lte=clock.now(workspace.pk) - CHECKPOINT_WITHIN).exists():
        make_checkpoint(Actor.metis(workspace))


@verb
def acknowledge(actor: Actor, /, *, reference: Id) -> list[str]:
    """Put on the chain, for good, that rows were altered, so that verification can pass again.

    An altered fragment, vote, role or key never counts again. Any other row then stands as it is.
    `reference` names the inquiry, and is in the clear.
    """
    if not actor.is_operator:
        raise NotAllowed("Only the site's operator acknowledges changes, on the command line.")
    found = list(reconciliation.findings(actor.workspace.pk))
    acknowledging.send(Workspace, workspace=actor.workspace)
    for finding in found:
        with recording(actor) as record:
            here = finding.model.objects.filter(**{finding.model.chain_path: record.workspace_id})
            row = here.filter(pk=finding.pk).first()
            if isinstance(row, Guarded):
                row.out_of_band = True
                row.save()
            elif row and row._meta.label_lower in triggers.WATCHED:
                row.save()  # so that what is derived from it follows
            gone = finding.model()
            gone.pk = finding.pk
            record.note_change(row or gone, deleted=row is None)
            record.altered_outside.clear()
            record.event(events.RECORD_ACKNOWLEDGED, reference=reference, finding=str(finding))
            Chain.objects.filter(pk=record.workspace_id).update(verified_at=None)  # so, due again
    return [str(finding) for finding in found]
