"""Everything that this app may put on the chain. The names are stored, so they never change."""

from django.utils.translation import gettext_lazy as _

from audit.events import Action

ESCALATION_DECIDED = Action(
    "escalation.decided", _("A person decided an escalation"), official=True
)
ESCALATION_INTENTS_ERASED = Action(
    "escalation.intents_erased", _("What agents said they meant to do was erased"), official=True
)
ESCALATION_OPENED = Action("escalation.opened", _("A situation was handed to a person"))
ESCALATION_SHARED = Action("escalation.shared", _("Another situation joined an escalation"))
ESCALATION_ASKED_LOWER = Action(
    "escalation.asked_lower", _("An agent asked at a lower risk class while an escalation waited")
)
ESCALATION_ANSWERED = Action(
    "escalation.answered", _("Rulings made on another escalation answered this one")
)
ESCALATION_CHASED = Action(
    "escalation.chased", _("The quality leads were reminded of an escalation")
)
ESCALATION_RAISED = Action(
    "escalation.raised", _("The admins were told of an undecided escalation")
)
ESCALATION_DIGESTED = Action(
    "escalation.digested", _("The quality leads were sent the day's close matches")
)
ESCALATION_LIFTED = Action("escalation.lifted", _("Rulings were ended early"), official=True)

GATE_CLOSED = Action("gate.closed", _("The gate was closed"))
GATE_STILL_CLOSED = Action("gate.still_closed", _("People were reminded that the gate is closed"))
GATE_REOPENED = Action("gate.reopened", _("A closure of the gate was ended"), official=True)

MEMORY_READ = Action("memory.read", _("An agent read procedures, facts or past cases"))

OUTCOME_REPORTED = Action("outcome.reported", _("An agent reported an outcome"))
OUTCOME_WEIGHED = Action("outcome.weighed", _("A reviewer weighed an outcome"), official=True)

RECORD_INTEGRITY_FAILED = Action("record.integrity_failed", _("The gate found a fragment altered"))

SITUATION_WORDS_ERASED = Action(
    "situation.words_erased", _("Words that agents gave in situations were erased"), official=True
)

RETRIEVAL_ANSWERED = Action("retrieval.answered", _("An agent asked the gate"))
RETRIEVAL_TASK_CONTEXT = Action(
    "retrieval.task_context", _("An agent asked the gate for a task's context")
)
RETRIEVAL_TOOL_CALL = Action("retrieval.tool_call", _("A call to a tool was put to the gate"))
TOOL_REFUSED = Action("tool.refused", _("A guard refused a call to a tool"))

RISK_FLOOR_ADDED = Action("risk_floor.added", _("A reviewer added a risk floor"), official=True)
RISK_FLOOR_REMOVAL_APPROVED = Action(
    "risk_floor.removal_approved", _("A reviewer approved removing a risk floor"), official=True
)
RISK_FLOOR_REMOVED = Action(
    "risk_floor.removed", _("The quorum removed a risk floor"), official=True
)
RISK_FLOOR_KEPT = Action(
    "risk_floor.kept", _("A reviewer objected to removing a risk floor"), official=True
)

STOP_PLACED = Action("stop.placed", _("Work was stopped"), official=True)
STOP_WIDENED = Action("stop.widened", _("A stop took in a new name or part of its machine"))
STOP_REMINDED = Action("stop.reminded", _("The quality leads were reminded of a stop"))
STOP_ENDING = Action("stop.ending", _("The quality leads were told that a stop is about to end"))
STOP_ENDED = Action("stop.ended", _("A stop reached its end"))
STOP_LIFTED = Action("stop.lifted", _("A stop was lifted"), official=True)

SCENARIO_SAVED = Action("scenario.saved", _("A reviewer saved a scenario"), official=True)
SCENARIO_REMOVED = Action("scenario.removed", _("A reviewer removed a scenario"), official=True)
