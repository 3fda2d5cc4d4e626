"""Where Django looks for this app's models."""

from django.utils.translation import gettext_lazy as _

from metis_site.insight.models import Gap, Tally
from metis_site.notifications.models import Delivery, Webhook, WebhookState

__all__ = ["Delivery", "Gap", "Tally", "Upload", "Webhook", "WebhookState"]


class Upload(Delivery):
    """Holds nothing: the admin's menu lists only models."""

    class Meta:
        proxy = True
        verbose_name_plural = _("load a file")
