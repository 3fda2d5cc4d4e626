"""Where Django looks for this app's models."""

from metis_site.insight.models import Gap, Tally
from metis_site.loading.ingest.models import CaseReceipt, IngestSource
from metis_site.notifications.models import Delivery, Webhook, WebhookState

__all__ = ["CaseReceipt", "Delivery", "Gap", "IngestSource", "Tally", "Webhook", "WebhookState"]
