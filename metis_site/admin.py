"""Where Django looks for this app's console pages."""

from metis_site.insight.admin import InsightAdmin
from metis_site.loading.admin import UploadAdmin
from metis_site.notifications.admin import DeliveryAdmin

__all__ = ["DeliveryAdmin", "InsightAdmin", "UploadAdmin"]
