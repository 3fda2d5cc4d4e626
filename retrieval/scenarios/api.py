"""REST routes for scenarios."""

from audit.doors.verbs import WORKSPACE, Route
from retrieval.scenarios import running, saving

SCENARIOS = f"{WORKSPACE}/scenarios"

ROUTES = [
    Route("GET", SCENARIOS, saving.list_scenarios, "List the saved scenarios"),
    Route(
        "POST",
        SCENARIOS,
        saving.save_scenario,
        "Save a scenario",
        example={
            "name": "A pump at high risk goes to a person",
            "context": {"equipment_family": "centrifugal_pump", "risk_class": "high"},
            "served": [],
            "escalates": True,
        },
    ),
    Route("POST", f"{SCENARIOS}/run", running.run_scenarios, "Run scenarios", example={}),
    Route(
        "POST",
        f"{SCENARIOS}/{{scenario_id}}/remove",
        saving.remove_scenario,
        "Remove a scenario",
        example={},
    ),
]
