"""REST routes for the gate and for escalations."""

from audit.doors.verbs import WORKSPACE, Route
from fragments.api import FRAGMENT
from retrieval import (
    broker,
    deciding,
    escalations,
    floors,
    outcomes,
    overview,
    recall,
    rulings,
    stops,
    tool_calls,
)

ESCALATION = f"{WORKSPACE}/escalations/{{task_id}}"
FLOORS = f"{WORKSPACE}/risk-floors"
STOPS = f"{WORKSPACE}/stops"
_SITUATION = {
    "equipment_family": "centrifugal_pump",
    "operating_mode": "high_load",
    "risk_class": "moderate",
}

ROUTES = [
    Route(
        "GET", WORKSPACE, overview.describe_workspace, "Describe a workspace", walks_the_chain=True
    ),
    Route(
        "POST",
        f"{WORKSPACE}/retrieve",
        broker.retrieve_guidance,
        "Ask the gate",
        example={"context": _SITUATION},
    ),
    Route(
        "POST",
        f"{WORKSPACE}/agent-context",
        broker.agent_memory_context,
        "Ask for a task's whole context",
        example={"task": "Inspect the pump", "context": _SITUATION},
    ),
    Route(
        "POST",
        f"{WORKSPACE}/read-memory",
        broker.read_memory,
        "Search procedures, facts and cases, or read one",
        example={"query": "bearing noise"},
    ),
    Route(
        "POST",
        f"{WORKSPACE}/tool-calls",
        tool_calls.guard_call,
        "Ask whether a call to a plant's tool may run",
        example={"tool": "set_valve", "context": _SITUATION},
    ),
    Route(
        "POST",
        f"{WORKSPACE}/tool-calls/refused",
        tool_calls.record_refusal,
        "Record a call that a guard refused by itself",
        example={"tool": "set_valve", "cause": "not_listed"},
    ),
    Route(
        "POST",
        f"{WORKSPACE}/outcomes",
        outcomes.report_outcome,
        "Report what came of guidance",
        example={"recorded_at_seq": 52, "fragment_id": "TF-00001", "outcome": "helped"},
    ),
    Route("GET", f"{FRAGMENT}/outcomes", outcomes.list_outcomes, "List a fragment's outcomes"),
    Route(
        "POST",
        f"{WORKSPACE}/outcomes/{{outcome_id}}/weigh",
        outcomes.weigh_outcome,
        "Accept an outcome as evidence, or dismiss it",
        example={"accept": True},
    ),
    Route("GET", f"{FRAGMENT}/recall", recall.recall, "List who received a fragment"),
    Route("GET", f"{WORKSPACE}/escalations", escalations.list_escalations, "List escalations"),
    Route("GET", ESCALATION, escalations.check_escalation, "Check an escalation"),
    Route("GET", f"{ESCALATION}/docket", escalations.show_escalation, "Read what is to be decided"),
    Route(
        "POST",
        f"{ESCALATION}/decision",
        deciding.decide,
        "Decide an escalation",
        example={"outcome": "does_not_apply", "action": "stop", "rationale": "Call maintenance."},
    ),
    Route("POST", f"{ESCALATION}/end", rulings.end_decision, "End a decision early", example={}),
    Route(
        "POST",
        f"{ESCALATION}/erase-intents",
        deciding.erase_intents,
        "Erase what agents said they meant to do",
        example={},
    ),
    Route("GET", f"{WORKSPACE}/rulings", rulings.list_rulings, "List the rulings in force"),
    Route(
        "POST",
        f"{WORKSPACE}/rulings/{{ruling_id}}/lift",
        rulings.lift_ruling,
        "Lift a ruling",
        example={"reason": "The seal has been replaced."},
    ),
    Route("GET", STOPS, stops.list_stops, "List the stops"),
    Route(
        "POST",
        STOPS,
        stops.place_stop,
        "Stop the work on a machine, or in a scope",
        example={"equipment_id": "P-102", "reason": "The casing is cracked."},
        status=201,
    ),
    Route(
        "POST",
        f"{STOPS}/{{stop_id}}/lift",
        stops.lift_stop,
        "Lift a stop",
        example={"reason": "The casing has been replaced."},
    ),
    Route("GET", FLOORS, floors.list_floors, "List the risk floors"),
    Route(
        "POST",
        FLOORS,
        floors.add_floor,
        "Add a risk floor",
        example={"conditions": {"equipment_family": "boiler"}, "at_least": "high"},
        status=201,
    ),
    Route(
        "POST",
        f"{FLOORS}/{{floor_id}}/remove",
        floors.remove_floor,
        "Approve removing a risk floor",
        example={},
    ),
    Route(
        "POST",
        f"{FLOORS}/{{floor_id}}/keep",
        floors.keep_floor,
        "Object to removing a risk floor",
        example={},
    ),
]
