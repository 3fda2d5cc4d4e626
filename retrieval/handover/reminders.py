"""An undecided escalation is chased, and then raised to the admins. It never decides itself."""

from datetime import timedelta

from django.db.models import Q

from audit.chain import clock
from audit.chain.due import each_due
from audit.chain.recording import Recording
from audit.models import Policy, Workspace
from retrieval import events
from retrieval.models import Escalation

FOLLOW_UPS = (events.ESCALATION_CHASED, events.ESCALATION_RAISED)


def catch_up(workspace: Workspace) -> None:
    now, policy = clock.now(workspace.pk), Policy.of(workspace.pk)
    waiting = Escalation.objects.filter(workspace=workspace, closed_at=None)
    for done in range(len(FOLLOW_UPS)):
        usual, critical = (
            Q(waiting_since__lte=now - timedelta(minutes=minutes * (done + 1)))
            for minutes in (policy.chase_minutes, policy.critical_chase_minutes)
        )
        overdue = usual | (critical & Q(risk_class="critical"))
        each_due(workspace, waiting.filter(overdue, follow_ups=done), _follow_up)


def _follow_up(record: Recording, escalation: Escalation) -> None:
    action = FOLLOW_UPS[escalation.follow_ups]
    escalation.follow_ups += 1
    escalation.save()
    record.event(action, escalation.ref)
