"""What scenarios add to reviews and erasures."""

from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from fragments.models import Fragment
from retrieval.scenarios import previews
from retrieval.scenarios.models import Scenario
from review import briefing
from review.erasure import fragment_erased
from review.models import Review


def connect() -> None:
    briefing.NOTES.append(_briefing_notes)
    fragment_erased.connect(_erase_names)


def _briefing_notes(review: Review) -> list[str]:
    approved, set_aside = previews.of_review(review)
    return [
        *(_("Approving it breaks the scenario %s") % one for one in approved.broken),
        *(_("Taking it out of use breaks the scenario %s") % one for one in set_aside.broken),
    ]


def _erase_names(fragment: Fragment, **_: Any) -> None:
    """A scenario's name may quote a fragment that it expects, or that it mentions by id."""
    about = Q(served__icontains=f'"{fragment.ref}"') | Q(name__icontains=fragment.ref)
    for scenario in Scenario.objects.filter(about, workspace=fragment.workspace_id).exclude(
        name=""
    ):
        scenario.erase("name")
