"""Tells quality leads of escalations that are still open. An escalation never decides itself.

One that holds work up is chased, and then raised to the admins. The others go in a daily digest.
"""

from datetime import datetime, timedelta

from django.db.models import Q, QuerySet

from audit.chain import clock
from audit.chain.due import each_due
from audit.chain.recording import Recording, recording
from audit.models import Entry, Policy, Workspace
from audit.people.actors import Actor
from retrieval import events
from retrieval.models import Escalation

FOLLOW_UPS = (events.ESCALATION_CHASED, events.ESCALATION_RAISED)
DIGEST = "digest"  # the subject of a digest's entry, so that the last one is found by index
IN_A_DIGEST = 20  # of each kind


def catch_up(workspace: Workspace) -> None:
    now, policy = clock.now(workspace.pk), Policy.of(workspace.pk)
    waiting = Escalation.objects.filter(workspace=workspace, closed_at=None)
    holding = waiting.filter(Escalation.holding_work())
    for done in range(len(FOLLOW_UPS)):
        usual, critical = (
            Q(waiting_since__lte=now - timedelta(minutes=minutes * (done + 1)))
            for minutes in (policy.chase_minutes, policy.critical_chase_minutes)
        )
        overdue = usual | (critical & Q(risk_class="critical"))
        each_due(workspace, holding.filter(overdue, follow_ups=done), _follow_up)

    questions = waiting.exclude(Escalation.holding_work())
    if _is_a_digest_due(workspace, questions, now):
        with recording(Actor.metis(workspace)) as record:
            if _is_a_digest_due(workspace, questions, record.now):  # another may have been first
                record.event(
                    events.ESCALATION_DIGESTED,
                    DIGEST,
                    holding=_refs(holding.order_by(*Escalation.queue_order())),
                    questions=_refs(questions.order_by("-number")),
                    open=waiting.count(),
                )


def _follow_up(record: Recording, escalation: Escalation) -> None:
    action = FOLLOW_UPS[escalation.follow_ups]
    escalation.follow_ups += 1
    escalation.save()
    record.event(action, escalation.ref)


def _is_a_digest_due(workspace: Workspace, questions: QuerySet[Escalation], now: datetime) -> bool:
    """It is due a day after the first question that came since the last digest."""
    digests = Entry.objects.filter(Entry.about(DIGEST), workspace=workspace, at__lte=now)
    last = digests.order_by("-seq").values_list("at", flat=True).first()
    fresh = questions.filter(waiting_since__gte=last) if last else questions
    return fresh.filter(waiting_since__lte=now - timedelta(days=1)).exists()


def _refs(escalations: QuerySet[Escalation]) -> list[str]:
    return [one.ref for one in escalations[:IN_A_DIGEST]]
