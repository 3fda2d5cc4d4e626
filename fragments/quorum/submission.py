"""The way in for a change, and what the verbs then say about it."""

from datetime import datetime
from typing import Any, Self

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.translation import gettext as _
from pydantic import Field

from audit.chain.descriptions import Difference
from audit.doors.pages import page_url
from audit.doors.verbs import Result
from audit.models import Participant, Policy
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import Role
from audit.refusals import NotAllowed
from fragments.conditions.sentences import in_full
from fragments.models import MemoryItem, WaitingChange
from fragments.quorum import approvals
from fragments.quorum.approvals import Assessment, edits_of, in_parts
from fragments.quorum.kinds import KINDS, Kind, Wanted

LISTED = 50


class Widening(Result):
    subject: str
    harm: str
    how: str
    example: dict[str, Any] | None

    @property
    def sentence(self) -> str:
        return f"{self.how} For example: {in_full(self.example)}." if self.example else self.how


class Listed(Result):
    change_id: str
    kind: str
    state: str
    summary: str
    proposed_by: str
    opened_at: datetime

    @classmethod
    def of(cls, change: WaitingChange) -> "Listed":
        return cls(
            change_id=change.ref,
            kind=change.kind,
            state=change.ending or "waiting",
            summary=summary(change),
            proposed_by=change.proposed_by.uri,
            opened_at=change.opened_at,
        )


class ChangeReport(Result):
    """A change that waits, would wait or has ended. `widens` lists the first 50."""

    change_id: str | None
    kind: str
    state: str
    edits: list[str]
    widens: list[Widening]
    widens_count: int
    approved_by: list[str]
    quorum: int
    version: str | None
    note: str
    differences: list[Difference] = []  # of a procedure, when its change is read
    workspace_id: str = Field(exclude=True)
    keys: set[str] = Field(exclude=True)  # of the rows that it edits

    @classmethod
    def waiting(cls, assessment: Assessment, change: WaitingChange | None) -> "ChangeReport":
        workspace_id = assessment.kind.workspace_id
        agreed = approvals.approvers(change, assessment) if change else []
        policy = Policy.of(workspace_id)
        widens = list({effect.how: effect for effect in assessment.effects}.values())
        return cls(
            change_id=change.ref if change else None,
            kind=assessment.kind.name,
            state="waiting",
            edits=[assessment.kind.describe(edit) for edit in assessment.edits],
            widens=[Widening.from_row(effect) for effect in widens[:LISTED]],
            widens_count=len(widens),
            approved_by=[person.uri for person in agreed],
            quorum=policy.quorum,
            version=assessment.version,
            note=_note(assessment, change, agreed, policy) if change else "",
            workspace_id=workspace_id,
            keys=set(assessment.wanted),
        )

    @classmethod
    def foreseen(cls, actor: Actor, assessment: Assessment) -> "ChangeReport":
        """What would happen if this actor made the change."""
        report = cls.waiting(assessment, assessment.waiting_change())
        own = [actor.uri] if approvals.may_approve(actor) else []
        count = len({*report.approved_by, *own})
        if count >= report.quorum:
            report.state, said = "would_apply", "Your approval makes the quorum, so it would apply."
        else:
            report.state = "would_wait"
            said = f"It would wait for the quorum, with {count} of {report.quorum} approvals."
        if report.change_id:
            said = f"This is the same change as {report.change_id}. {said}"
        report.note = said
        try:
            approvals.refuse_own(actor, assessment)
        except NotAllowed as refusal:
            report.state, report.note = "would_be_refused", str(refusal)
        return report

    @classmethod
    def without_effects(cls, change: WaitingChange, note: str = "") -> "ChangeReport":
        """For one that has ended, or cannot be applied. What it would do is not worked out."""
        approvers = change.standing_approvals().values_list("reviewer__uri", flat=True)
        return cls(
            change_id=change.ref,
            kind=change.kind,
            state=change.ending or "waiting",
            edits=[KINDS[change.kind].describe(edit) for edit in edits_of(change)],
            widens=[],
            widens_count=0,
            approved_by=list(dict.fromkeys(approvers)),
            quorum=Policy.of(change.workspace_id).quorum,
            version=None,
            note=note or f"{change.ref}: {change.get_ending_display()}.",
            workspace_id=change.workspace_id,
            keys={edit.key for edit in edits_of(change)},
        )

    def lines(self, most: int | None = LISTED) -> list[str]:
        """For a terminal, once each has been made safe to print."""
        lines = [*self.edits[:most], *(one.sentence for one in self.widens)]
        if len(lines) < len(self.edits) + self.widens_count:
            lines.append(
                f"In all there are {len(self.edits):,} edits, which widen {self.widens_count:,}."
            )
        return [*lines, *(line for one in self.differences for line in _marked(one)), self.note]


class Changed(Result):
    changed: int
    waiting: list[ChangeReport]

    @property
    def note(self) -> str:
        return " ".join([f"Changed now: {self.changed:,}.", *(one.note for one in self.waiting)])


class _WithOutcome:
    """docs/python.md promises a plain number, text or list that also tells what waits."""

    changed: int
    waiting: list[ChangeReport]
    note: str

    def after(self, outcome: Changed) -> Self:
        self.changed, self.waiting, self.note = outcome.changed, outcome.waiting, outcome.note
        return self


class Saved(_WithOutcome, int):
    """How many rows changed now. `waiting` lists what waits for the quorum instead."""


class Removed(_WithOutcome, str):
    """The name as it was written. It is still there if `waiting` is not empty."""


class SavedItems(_WithOutcome, list[MemoryItem]):
    """The items as they are stored now. A new procedure that waits has no primary key yet."""


def _marked(difference: Difference) -> list[str]:
    """As `git diff --word-diff` marks what is removed and added."""
    marks = {"same": "{}", "removed": "[-{}-]", "added": "{{+{}+}}"}
    pieces = ((kind, words.rstrip(), words) for kind, words in difference.pieces)
    text = "".join(marks[kind].format(bare) + words[len(bare) :] for kind, bare, words in pieces)
    return [line for line in f"{difference.label}: {text}".splitlines() if line.strip()]


def summary(change: WaitingChange) -> str:
    first, *rest = edits_of(change)
    return KINDS[change.kind].describe(first) + (f" And {len(rest):,} more." if rest else "")


def _note(
    assessment: Assessment, change: WaitingChange, agreed: list[Participant], policy: Policy
) -> str:
    if not assessment.effects:
        return "It no longer needs the quorum, so one approval applies it."
    said = [f"{change.ref} waits for the quorum, with {len(agreed)} of {policy.quorum} approvals."]
    if change.standing_approvals().exclude(reviewer__in=agreed).exists():
        said.append("It now widens more than earlier approvals covered, so they do not count.")
    if policy.signed_votes_only:
        said.append("Approvals must be signed here, so each reviewer gives theirs in the console.")
    else:
        who = "Another reviewer" if agreed else "A reviewer"
        said.append(f"{who} can approve it, or make the same change.")
    if holders(policy.workspace_id, Role.REVIEWER).count() < policy.quorum:
        said.append("The workspace has too few reviewers to reach that; an admin can add one.")
    return " ".join(said)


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


def report_waiting_changes(request: HttpRequest, waiting: list[ChangeReport]) -> HttpResponse:
    """Goes to the page of the first change."""
    refs = [str(report.change_id) for report in waiting]
    said = _("%(changes)s is not in force yet: it waits for the quorum.")
    for ref in refs:
        messages.warning(request, said % {"changes": ref})
    return redirect(page_url(WaitingChange.with_ref(waiting[0].workspace_id, refs[0]).get()))
