"""Review dates keep themselves: renewal opens ahead of the date, and expiry is recorded at it.

The gate reads the clock for itself, so nothing here decides what is served.
"""

from datetime import timedelta

from audit.chain import clock
from audit.chain.bulk import each_due
from audit.chain.digests import timestamp
from audit.chain.recording import Recording
from audit.models import Policy, Workspace
from fragments import states
from fragments.models import Fragment
from review import events, reviews
from review.approval import promotion, referrals
from review.models import Cause


def catch_up(workspace: Workspace) -> None:
    now, notice = clock.now(workspace.pk), timedelta(Policy.of(workspace.pk).renewal_notice_days)
    in_use = Fragment.objects.in_use().filter(workspace=workspace)
    each_due(workspace, in_use.filter(usable_until__lte=now), _expire)
    promotion.void_departed(workspace)
    referrals.catch_up(workspace)
    referrals.refer_unsound(workspace)
    each_due(
        workspace, in_use.filter(usable_until__lte=now + notice, renewal_due=False), _give_notice
    )


def _give_notice(record: Recording, fragment: Fragment) -> None:
    reviews.ensure_open(record, fragment, Cause.RENEWAL)
    fragment.renewal_due = True
    fragment.save()
    record.event(
        events.FRAGMENT_RENEWAL_DUE,
        fragment.ref,
        until=timestamp(fragment.usable_until or record.now),
    )


def _expire(record: Recording, fragment: Fragment) -> None:
    reviews.ensure_open(record, fragment, Cause.RENEWAL)
    fragment.state = states.State.EXPIRED
    fragment.save()
    record.event(events.FRAGMENT_EXPIRED, fragment.ref)
