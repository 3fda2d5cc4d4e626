"""Where Django looks for this app's console pages."""

from metis_site.admin.deliveries import DeliveryAdmin
from metis_site.admin.insight import InsightAdmin
from metis_site.admin.upload import UploadAdmin

__all__ = ["DeliveryAdmin", "InsightAdmin", "UploadAdmin"]
