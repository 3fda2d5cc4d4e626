from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _


class RetrievalConfig(AppConfig):
    name = "retrieval"
    verbose_name = _("The gate")

    def ready(self) -> None:
        from retrieval.checks import someone_decides

        checks.register(someone_decides, checks.Tags.database)
