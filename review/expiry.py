"""Review dates keep themselves: renewal opens ahead of the date, and expiry is recorded at it.

The gate reads the clock for itself, so nothing here decides what is served.
"""

from datetime import timedelta

from django.utils.translation import gettext_lazy as _

from audit.chain import clock
from audit.chain.actions import Action
from audit.chain.digests import timestamp
from audit.chain.due import each_due
from audit.chain.recording import Recording
from audit.models import Policy, Workspace
from fragments import states
from fragments.models import Fragment
from review import reviews, revisiting
from review.models import Cause

RENEWAL_DUE = Action("fragment.renewal_due", _("A fragment's review date is near"))
EXPIRED = Action("fragment.expired", _("A fragment expired"))


def catch_up(workspace: Workspace) -> None:
    now, notice = clock.now(workspace.pk), timedelta(Policy.of(workspace.pk).renewal_notice_days)
    in_use = Fragment.objects.filter(workspace=workspace, state__in=states.IN_USE)
    each_due(workspace, in_use.filter(usable_until__lte=now), _expire)
    revisiting.refer_unsound(workspace)
    each_due(
        workspace, in_use.filter(usable_until__lte=now + notice, renewal_due=False), _give_notice
    )


def _give_notice(record: Recording, fragment: Fragment) -> None:
    reviews.ensure_open(record, fragment, Cause.RENEWAL)
    fragment.renewal_due = True
    fragment.save()
    record.event(RENEWAL_DUE, fragment.ref, until=timestamp(fragment.usable_until or record.now))


def _expire(record: Recording, fragment: Fragment) -> None:
    reviews.ensure_open(record, fragment, Cause.RENEWAL)
    fragment.state = states.State.EXPIRED
    fragment.save()
    record.event(EXPIRED, fragment.ref)
