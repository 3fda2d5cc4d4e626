"""REST routes for identity, members and the record."""

from audit.chain import export, reading, verification
from audit.doors.verbs import WORKSPACE, Route
from audit.people import callers, members

ROUTES = [
    Route("GET", "/me", callers.who_am_i, "Who the key belongs to"),
    Route("GET", "/workspaces", callers.list_workspaces, "List your workspaces"),
    Route("GET", f"{WORKSPACE}/members", members.list_members, "List the members"),
    Route(
        "PUT",
        f"{WORKSPACE}/members",
        members.set_member,
        "Set a member's roles",
        example={"uri": "agent:line-3", "roles": ["agent"], "reason": "New line assistant."},
    ),
    Route("GET", f"{WORKSPACE}/audit", reading.read_entries, "Read the chain"),
    Route(
        "GET",
        f"{WORKSPACE}/audit/verify",
        verification.verify_chain,
        "Verify the chain",
        walks_the_chain=True,
    ),
    Route(
        "GET",
        f"{WORKSPACE}/audit/export",
        export.export_chain,
        "Export the chain",
        walks_the_chain=True,
    ),
]
