"""Everything that this app may put on the chain. The names are stored, so they never change."""

from django.utils.translation import gettext_lazy as _

from audit.events import Action

CHANGE_REQUEST_RAISED = Action(
    "change_request.raised", _("A reviewer asked for a procedure to be changed"), official=True
)
CHANGE_REQUEST_ANSWERED = Action(
    "change_request.answered", _("A procedure was revised, as a request had asked")
)
CHANGE_REQUEST_CLOSED = Action(
    "change_request.closed", _("A procedure request ended"), official=True
)

ERASURE_REQUESTED = Action("erasure.requested", _("An erasure was asked for"))
ERASURE_UNLINKED = Action("erasure.unlinked", _("A person's links to their pseudonyms were erased"))
ERASURE_DONE = Action("erasure.done", _("An erasure was completed"))
ERASURE_RESUMED = Action("erasure.resumed", _("Words that a legal hold had kept were erased"))
ERASURE_HOLD_PLACED = Action("erasure.hold_placed", _("A legal hold was placed"), official=True)
ERASURE_HOLD_RELEASED = Action(
    "erasure.hold_released", _("A legal hold was released"), official=True
)

FRAGMENT_PROMOTED = Action("fragment.promoted", _("A fragment was promoted"))
FRAGMENT_SUPERSEDED = Action("fragment.superseded", _("A fragment was superseded"))
FRAGMENT_CONTESTED = Action("fragment.contested", _("A fragment was contested"))
FRAGMENT_WITHDRAWN = Action("fragment.withdrawn", _("The contributor withdrew a fragment"))
FRAGMENT_ERASED = Action("fragment.erased", _("A fragment's words were erased"))
FRAGMENT_RENEWAL_DUE = Action("fragment.renewal_due", _("A fragment's review date is near"))
FRAGMENT_EXPIRED = Action("fragment.expired", _("A fragment expired"))
FRAGMENT_RETIRED = Action("fragment.retired", _("A fragment was retired"), official=True)
FRAGMENT_SET_ASIDE = Action("fragment.set_aside", _("A fragment was held, rejected or sent back"))

REVIEW_CHANGE_NOTED = Action(
    "review.change_noted", _("A review was shown how a procedure or asset changed")
)
REVIEW_COUNT_OPENED = Action("review.count_opened", _("A count of approvals began"))
REVIEW_APPROVALS_VOIDED = Action("review.approvals_voided", _("Approvals were voided"))
REVIEW_REWORDED = Action("review.reworded", _("The proposal went back to the worker's own words"))
REVIEW_OPENED = Action("review.opened", _("A review opened"), official=True)
REVIEW_REFERRED = Action("review.referred", _("A further reason joined an open review"))
REVIEW_CLOSED = Action("review.closed", _("A review ended"))
REVIEW_VOTED = Action("review.voted", _("A reviewer voted"), official=True)

SHARE_OFFERED = Action(
    "share.offered", _("A fragment was offered to another workspace"), official=True
)
SHARE_AGREED = Action("share.agreed", _("The contributor let another workspace have a copy"))
SHARE_ARRIVED = Action("share.arrived", _("A copy arrived from another workspace"))
SHARE_ENDED = Action("share.ended", _("A share with another workspace ended"))
