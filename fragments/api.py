"""REST routes for capture and for reading fragments."""

from audit.doors.verbs import WORKSPACE, Route
from fragments import (
    answering,
    capture,
    changes,
    closed_fields,
    endogenous,
    evidence,
    library,
    recurrence,
)
from fragments.lookup import suggestions

FRAGMENT = f"{WORKSPACE}/fragments/{{fragment_id}}"
CHANGE = f"{WORKSPACE}/changes/{{change_id}}"
CLOSED_FIELDS = f"{WORKSPACE}/closed-fields"

ROUTES = [
    Route(
        "POST",
        f"{WORKSPACE}/observations",
        capture.submit_observation,
        "Submit an observation",
        status=201,
        example={
            "observation_id": "OBS-1041",
            "worker": "human:demo-worker",
            "work_as_done": "Eased the load when the pump began to sound dull.",
            "context": {"equipment_family": "centrifugal_pump", "operating_mode": "high_load"},
        },
    ),
    Route("GET", f"{WORKSPACE}/whispers", capture.list_pending_whispers, "List waiting whispers"),
    Route(
        "POST",
        f"{WORKSPACE}/whispers/{{whisper_id}}/answer",
        answering.answer_whisper,
        "Answer a whisper",
        example={"response": "confirm", "consent": "granted"},
    ),
    Route(
        "POST",
        f"{WORKSPACE}/proposals",
        endogenous.propose_fragment,
        "Propose a fragment from an agent's own runs",
        example={
            "proposal_id": "PATTERN-12",
            "account": "Suction pressure sags about a minute before the flow alarm.",
            "context": {"equipment_family": "centrifugal_pump"},
            "supporting_cases": ["Run 118", "Run 131", "Run 140"],
        },
    ),
    Route(
        "POST",
        f"{FRAGMENT}/count",
        recurrence.count_as_case,
        "Count a fragment as a case of another",
        example={"case_of": "TF-00001"},
    ),
    Route(
        "GET",
        f"{WORKSPACE}/memory",
        library.list_tacit_memory,
        "List the memory in use",
        defaults={"limit": None},
    ),
    Route(
        "POST",
        f"{WORKSPACE}/suggest-context",
        suggestions.suggest_context,
        "Turn an operator's words into a situation",
        example={"text": "The centrifugal pump sounds dull at high load."},
    ),
    Route(
        "POST",
        f"{FRAGMENT}/evidence",
        evidence.update_evidence,
        "Record a fragment's evidence",
        example={"strength": "moderate", "recurrence": 3, "supporting_cases": ["Batch 118"]},
    ),
    Route(
        "PUT",
        f"{FRAGMENT}/procedures",
        evidence.link_procedures,
        "Say which procedures a fragment bears on",
        example={"sources": ["SOP-17"]},
    ),
    Route("GET", f"{WORKSPACE}/fragments", library.list_fragments, "List fragments"),
    Route("GET", FRAGMENT, library.show_fragment, "Read a fragment"),
    Route("GET", f"{WORKSPACE}/changes", changes.list_changes, "List the changes that wait"),
    Route("GET", CHANGE, changes.show_change, "Read a change, and what it would widen"),
    Route("POST", f"{CHANGE}/approve", changes.approve_change, "Approve a change", example={}),
    Route("POST", f"{CHANGE}/reject", changes.reject_change, "Reject a change", example={}),
    Route("GET", CLOSED_FIELDS, closed_fields.list_closed_fields, "List the closed fields"),
    Route(
        "POST",
        CLOSED_FIELDS,
        closed_fields.close_field,
        "Close a field's vocabulary",
        example={"field": "operating_mode"},
    ),
    Route(
        "POST",
        f"{CLOSED_FIELDS}/reopen",
        closed_fields.reopen_field,
        "Reopen a field's vocabulary",
        example={"field": "operating_mode"},
    ),
]
