"""Where Django looks for this app's models."""

from metis_site.notifications.models import Delivery, Webhook

__all__ = ["Delivery", "Webhook"]
