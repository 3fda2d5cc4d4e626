"""Erasing interviews: when they lapse, when asked, and with their person or their fragment."""

from datetime import datetime
from typing import Any

from audit.chain import clock
from audit.chain.bulk import each_due
from audit.chain.recording import METIS, Recording
from audit.models import Participant, Workspace
from fragments import events
from fragments.models import Fragment, Interview, SharedDraft


def catch_up(workspace: Workspace) -> None:
    still_open = Interview.objects.filter(workspace=workspace, closed_at=None)
    each_due(workspace, still_open.filter(lapses_at__lte=clock.now(workspace.pk)), _lapse)


def erase_with_fragment(record: Recording, fragment: Fragment, **_: Any) -> None:
    """The answers or the transcript hold its words too. The other drafts go on waiting."""
    for shared in SharedDraft.objects.filter(fragment=fragment):
        draft, interview = shared.draft, shared.draft.interview
        shared.delete()
        draft.erase(*draft.WORDS)
        interview.erase(*interview.WORDS, "model_reads_from")


def erase_with_person(record: Recording, person: Participant, asked_at: datetime, **_: Any) -> None:
    here = Interview.objects.filter(
        workspace=record.workspace_id, closed_at=None, started_at__lte=asked_at
    )
    for interview in here.filter(worker=person.folded_uri):
        close(record, interview)
    # An interviewer wrote the topic and asked the questions. The answers are the worker's to keep.
    for interview in here.filter(interviewer=person):
        interview.turns = [{**turn, "asked": ""} for turn in interview.turns]
        interview.erase("interviewer", "topic")
    if record.changes:
        record.event(events.INTERVIEW_ERASED, sender=METIS)


def held_about(person: Participant) -> dict[str, Any]:
    """For a person's download. It includes what has lapsed but is not yet swept away."""
    dates = ("workspace", "topic", "context", "started_at", "lapses_at")
    # A reviewer may type any name, so an interview in a workspace of strangers is not theirs.
    joined = person.membership_set.values("workspace")
    given = Interview.objects.filter(worker=person.folded_uri, workspace__in=joined).order_by("pk")
    words = ("answers", "turns", "marked", "suggested", "suggested_by")
    drafted = ("account", "work_as_imagined", "context", "category")
    return {
        "given": [
            {
                **given.values(*dates, "interviewer__uri", *words).get(pk=interview.pk),
                "drafts": list(interview.drafts.exclude(account="").values(*drafted)),
            }
            for interview in given.only("pk")
        ],
        "led": [
            {
                **{name: interview.serializable_value(name) for name in (*dates, "worker")},
                "questions": [turn["asked"] for turn in interview.turns if turn["asked"]],
            }
            for interview in Interview.objects.filter(interviewer=person).order_by("pk")
        ],
    }


def _lapse(record: Recording, interview: Interview) -> None:
    close(record, interview)
    record.event(events.INTERVIEW_LAPSED, interview.ref)


def close(record: Recording, interview: Interview, *, may_wait: bool = True) -> bool:
    """Every draft is erased alike, so that the entry does not show which were shared."""
    SharedDraft.objects.filter(draft__interview=interview).delete()
    for draft in interview.drafts.order_by("pk"):
        draft.erase(*draft.WORDS)
    interview.closed_at = record.now
    fields = (*interview.WORDS, *interview.PEOPLE, "model_reads_from")
    return interview.erase(*fields, may_wait=may_wait)
