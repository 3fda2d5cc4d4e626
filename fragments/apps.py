from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class FragmentsConfig(AppConfig):
    name = "fragments"
    verbose_name = _("Knowledge")

    def ready(self) -> None:
        from fragments import indexing

        indexing.connect()
