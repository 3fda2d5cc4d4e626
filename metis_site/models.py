"""Where Django looks for this app's models."""

from metis_site.insight.models import Gap, Tally
from metis_site.loading.models import ColumnMapping
from metis_site.notifications.models import Delivery, Webhook, WebhookState

__all__ = ["ColumnMapping", "Delivery", "Gap", "Tally", "Webhook", "WebhookState"]
