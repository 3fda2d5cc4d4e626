from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class FragmentsConfig(AppConfig):
    name = "fragments"
    verbose_name = _("Knowledge")

    def ready(self) -> None:
        # All but the last are here for the actions that they declare.
        from fragments import answering, drafting, endogenous, indexing  # noqa: F401

        indexing.connect()
