"""REST routes for change requests."""

from audit.doors.verbs import WORKSPACE, Route
from fragments.api import FRAGMENT
from review.change_requests import raising

REQUESTS = f"{WORKSPACE}/change-requests"

ROUTES = [
    Route(
        "POST",
        f"{FRAGMENT}/change-requests",
        raising.raise_request,
        "Ask for a fragment to be written into a procedure",
        example={"procedure": "SOP-17", "proposal": "Add a listening check to step 4."},
    ),
    Route("GET", REQUESTS, raising.list_requests, "List change requests"),
    Route("GET", f"{REQUESTS}/{{request_id}}", raising.show_request, "Read a change request"),
    Route(
        "POST",
        f"{REQUESTS}/{{request_id}}/close",
        raising.close_request,
        "Close a change request",
        example={"reason": "The owner keeps the step as it is."},
    ),
]
