"""Where Django looks for this app's console pages."""

from metis_site.notifications.admin import DeliveryAdmin

__all__ = ["DeliveryAdmin"]
