"""Everything that this app may put on the chain. The names are stored, so they never change."""

from django.utils.translation import gettext_lazy as _

from audit.events import Action

CLOCK_CONFIRMED = Action(
    "clock.confirmed", _("A leap of the clock was confirmed as the right time")
)
CLOCK_RESET = Action("clock.reset", _("The workspace's time was set back to the server's clock"))

MEMBER_BADGE_FREED = Action("member.badge_freed", _("A badge number was freed"), official=True)

POLICY_TABLET_ADDED = Action("policy.tablet_added", _("A shared tablet was added"), official=True)
POLICY_TABLET_ENROLLED = Action("policy.tablet_enrolled", _("A shared tablet was enrolled"))
POLICY_TABLET_REVOKED = Action(
    "policy.tablet_revoked", _("A shared tablet was revoked"), official=True
)
POLICY_WEBHOOK_ADDED = Action("policy.webhook_added", _("A webhook was added"))
POLICY_WEBHOOK_REMOVED = Action("policy.webhook_removed", _("A webhook was removed"))

RECORD_RESTORED = Action("record.restored", _("The workspace was restored from a backup"))
RECORD_APPLIED_AGAIN = Action(
    "record.applied_again", _("An entry that a restore lost was applied again")
)
RECORD_DOUBT_RESTORED = Action(
    "record.doubt_restored", _("A fragment was marked as contested again after a restore")
)

SOURCE_SAVED = Action("source.saved", _("A record source was defined"), official=True)
SOURCE_REMOVED = Action("source.removed", _("A record source was removed"), official=True)
TOPIC_DISMISSED = Action("topic.dismissed", _("A topic was dismissed from Where to ask"))
TOPIC_RESTORED = Action("topic.restored", _("A topic was put back in Where to ask"))
