"""Where Django looks for this app's models."""
# ruff: noqa: F401

from metis_site.entry.models import Badge, GuessCount, Tablet
from metis_site.insight.models import DayCount, Dismissal, Gap, Tally
from metis_site.loading.ingest.models import CaseReceipt, IngestSource
from metis_site.loading.models import ColumnMapping
from metis_site.notifications.models import Delivery, Subscription, Webhook, WebhookState
