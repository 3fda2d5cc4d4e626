"""REST routes for sharing between workspaces."""

from audit.doors.verbs import WORKSPACE, Route
from fragments.api import FRAGMENT
from review.sharing import shares

SHARE = f"{WORKSPACE}/shares/{{share_id}}"

ROUTES = [
    Route(
        "POST",
        f"{FRAGMENT}/shares",
        shares.offer_share,
        "Offer a fragment to another workspace",
        example={"to": "wsp_south"},
    ),
    Route("GET", f"{WORKSPACE}/shares", shares.list_shares, "List the shares, out and in"),
    Route("POST", f"{SHARE}/agree", shares.agree_share, "Agree to a share", example={}),
    Route("POST", f"{SHARE}/decline", shares.decline_share, "Decline a share", example={}),
    Route("POST", f"{SHARE}/end", shares.end_share, "End a share", example={}),
]
