"""Where Django looks for this app's models."""

from metis_site.insight.models import Gap, Tally
from metis_site.notifications.models import Delivery, Webhook, WebhookState
from metis_site.report.models import Bookmark, DayCount, OpenGap

__all__ = ["Bookmark", "DayCount", "Delivery", "Gap", "OpenGap", "Tally", "Webhook", "WebhookState"]
