"""Where Django looks for this app's models."""

from metis_site.entry.models import Badge, GuessCount, Tablet
from metis_site.insight.models import Gap, Tally
from metis_site.loading.ingest.models import CaseReceipt, IngestSource
from metis_site.notifications.models import Delivery, Subscription, Webhook, WebhookState

__all__ = [
    "Badge",
    "CaseReceipt",
    "Delivery",
    "Gap",
    "GuessCount",
    "IngestSource",
    "Subscription",
    "Tablet",
    "Tally",
    "Webhook",
    "WebhookState",
]
