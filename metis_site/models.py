"""Where Django looks for this app's models."""

from metis_site.insight.models import Dismissal, Gap, Tally
from metis_site.notifications.models import Delivery, Webhook, WebhookState

__all__ = ["Delivery", "Dismissal", "Gap", "Tally", "Webhook", "WebhookState"]
