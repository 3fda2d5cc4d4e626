"""Closes the gate when a row that bears on every answer is not as the chain recorded it.

A fragment can be withheld by itself. Nobody can say which answers a deleted stop or an altered
alias would have changed, so those stop them all.
"""

from itertools import islice
from typing import Any

from audit.chain import attesting, integrity, reconciliation, triggers
from audit.chain.governed import Numbered
from audit.chain.reconciliation import Finding
from audit.chain.recording import recording
from audit.models import Entry, Workspace
from audit.people.actors import Actor
from fragments.models import Asset, ClosedField, Term, VocabularyEdition
from retrieval.closures.closing import close_gate
from retrieval.closures.models import Closure
from retrieval.models import RiskFloor, Stop

MOST_LISTED = 50
ADVICE = (
    "The operator must put each row back as it was, or let it stand as it now is, with "
    "`metis audit acknowledge`. They can list them all, with `metis audit verify`. Before "
    "reopening the gate, place or load again whatever was lost."
)


def connect() -> None:
    for model in (Stop, RiskFloor, Closure, Asset):
        triggers.watch(model)
    for cached in (Term, ClosedField):
        triggers.watch(cached, edition=VocabularyEdition)
    attesting.acknowledging.connect(close_if_found)


def close_if_found(workspace: Workspace, **_: Any) -> None:
    """The gate notices by itself. This raises the alarm, and keeps it closed until that is read."""
    reconciliation.clear_suspects(workspace.pk)
    if not any(reconciliation.suspects_at_fault(workspace.pk)):
        return
    with recording(Actor.metis(workspace)) as record:
        if found := list(islice(reconciliation.suspects_at_fault(workspace.pk), MOST_LISTED)):
            close_gate(record, Closure.Cause.TAMPERING, [*map(_in_words, found), ADVICE])


def _in_words(finding: Finding) -> str:
    return f"The {finding.model._meta.verbose_name} {_name(finding)} {finding.fault}."


def _name(finding: Finding) -> str:
    """What people knew the row as, which SQL may have changed or deleted."""
    if history := getattr(finding.model, "history", None):
        if known := history.filter(id=finding.pk).first():
            return str(known.instance)
    elif change := integrity.last_changes([key := (finding.model._meta.label_lower, finding.pk)]):
        seq, workspace_id, *_ = change[key]
        entry = Entry.objects.get(workspace=workspace_id, seq=seq)
        if issubclass(finding.model, Numbered) and finding.model.number_in(entry.subject):
            return entry.subject
    return str(finding.row or f"in row {finding.pk}")
