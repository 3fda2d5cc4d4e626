"""Change requests, on a fragment's page and on its review."""

from typing import Any

from django import template

from fragments.models import Fragment
from review.change_requests import following
from review.models import Review

register = template.Library()


@register.inclusion_tag("change_requests/fragment_panel.html")
def change_requests_of(fragment: Fragment, may_act: bool = False) -> dict[str, Any]:
    return {
        "fragment": fragment,
        "requests": fragment.change_requests.order_by("-number"),
        "may_raise": may_act and fragment.in_use,
    }


@register.inclusion_tag("change_requests/offer_panel.html")
def absorption_offer(review: Review, may_act: bool = False) -> dict[str, Any]:
    answered = [] if review.closed_at else following.answered(review.fragment)
    return {"requests": answered, "may_act": may_act}
