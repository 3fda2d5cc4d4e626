"""When a procedure or an asset changes, reviewers look again at each fragment linked to it."""

from collections.abc import Iterable
from typing import Any

from django.utils.translation import gettext_lazy as _

from audit.chain.actions import Action
from audit.chain.recording import METIS, Recording
from fragments.models import Fragment
from fragments.states import State
from review import comparing, reviews
from review.models import Cause, LinkedChange

NOTED = Action("review.change_noted", _("A review was shown how a procedure or asset changed"))


def revisit(
    record: Recording, fragments: Iterable[Fragment], what: str, before: str, after: str, **_: Any
) -> None:
    """Those that are out of use and out of review stay so. Nothing leaves use."""
    concerned = [
        f for f in fragments if f.in_use or f.state == State.EXPIRED or reviews.find_open(f)
    ]
    pieces = comparing.changed_passages(before, after) if concerned else []
    for fragment in concerned:
        if already_open := reviews.find_open(fragment):
            reviews.tell_open(record, already_open, Cause.CHANGE)
        review = reviews.ensure_open(record, fragment, Cause.CHANGE)
        LinkedChange.objects.create(
            workspace_id=record.workspace_id, review=review, label=what, pieces=pieces
        )
        record.event(NOTED, fragment.ref, sender=METIS, review=review.ref)
