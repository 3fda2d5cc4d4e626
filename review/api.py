"""REST routes for the Mission Group's work, and for contests."""

from audit.doors.verbs import WORKSPACE, Route
from fragments.api import FRAGMENT
from review import briefing, contests, erasure, retirement, reviews, voting
from review.queue import bulk

ROUTES = [
    Route("POST", f"{FRAGMENT}/erase", erasure.erase_fragment, "Erase a fragment", example={}),
    Route("GET", f"{WORKSPACE}/reviews", reviews.list_reviews, "List the open reviews"),
    Route(
        "POST",
        f"{WORKSPACE}/reviews/set-aside",
        bulk.set_aside,
        "Hold or reject several fragments",
        example={"seen": ["RV-00002.1"], "outcome": "held", "summary": "Until the overhaul."},
    ),
    Route("GET", f"{FRAGMENT}/proposal", briefing.show_review, "Read what a vote would approve"),
    Route(
        "POST",
        f"{FRAGMENT}/reviews",
        reviews.open_review,
        "Open a review",
        example={"reason": "The impeller was replaced."},
    ),
    Route(
        "POST",
        f"{FRAGMENT}/votes",
        voting.cast,
        "Vote",
        example={
            "outcome": "promoted_to_advisory",
            "summary": "Checked on the line.",
            "use_constraints": [
                "Suggest only.",
                {"text": "Listen first.", "needs_human_check": True},
            ],
        },
    ),
    Route(
        "POST",
        f"{FRAGMENT}/contest",
        contests.contest_fragment,
        "Contest a fragment",
        example={"action": "challenge", "rationale": "The new impeller sounds different."},
    ),
    Route(
        "POST", f"{FRAGMENT}/withdraw", contests.withdraw, "Withdraw your own fragment", example={}
    ),
    Route(
        "POST",
        f"{FRAGMENT}/retire",
        retirement.retire,
        "Retire a fragment",
        example={"reason": "drift"},
    ),
]
