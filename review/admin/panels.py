"""What reviews add to Home, to a fragment's page and to its dossier."""

from datetime import timedelta
from typing import Any

from django.http import HttpRequest
from django.utils import timezone

from audit.console import scope
from audit.console.panels import panel
from audit.people.roles import READERS, Role
from fragments import states
from fragments.models import Fragment, Revision
from review import reviews
from review.admin.queue import Queue
from review.models import Contest, LegalHold

LISTED = 8
HORIZON = timedelta(days=30)


@panel("home", "review/home_panels.html", order=50)
def waiting_for_reviewers(request: HttpRequest) -> dict[str, Any]:
    mine = scope.workspace_ids(request, *READERS)
    queue = Queue(request)
    contests = Contest.objects.filter(
        workspace__in=mine, review__isnull=False, review__closed_at=None
    )
    due = Fragment.objects.filter(
        workspace__in=mine,
        state__in=[*states.IN_USE, states.State.EXPIRED],
        usable_until__lte=timezone.now() + HORIZON,
    )
    return {
        "is_reader": bool(mine),
        "reviews": queue.rows[:LISTED],
        "queue": queue,
        "review_count": queue.reviews(queue.show).count(),
        "contests": contests.select_related("fragment", "review", "workspace").order_by("pk")[
            :LISTED
        ],
        "contest_count": contests.count(),
        "due": due.select_related("revision", "workspace").order_by("usable_until")[:LISTED],
        "due_count": due.count(),
    }


@panel("erasure", "my/hold_panel.html", order=10)
def workspaces_on_hold(request: HttpRequest) -> dict[str, Any]:
    """For the pages that promise a worker an erasure, which a hold on everything postpones."""
    holds = LegalHold.objects.filter(fragment=None, released_at=None)
    theirs = holds.filter(workspace__membership__participant=scope.person(request))
    return {"names": theirs.values_list("workspace__name", flat=True).distinct()}


@panel("fragment.main", "review/fragment_panel.html", order=10)
@panel("dossier", "review/fragment_panel.html", order=10)
def reviews_of(request: HttpRequest, fragment: Fragment) -> dict[str, Any]:
    is_reviewer = scope.holds(request, fragment.workspace_id, Role.REVIEWER)
    return {
        "fragment": fragment,
        "reviews": fragment.reviews.prefetch_related("linked_changes").order_by("-pk"),
        "open_review": reviews.find_open(fragment),
        "contests": fragment.contests.order_by("-pk"),
        "may_act": is_reviewer and not fragment.is_final,
    }


@panel("dossier.revision", "review/signatures.html", order=10)
def signatures_on(revision: Revision) -> dict[str, Any]:
    return {"votes": revision.votes.order_by("pk")}
