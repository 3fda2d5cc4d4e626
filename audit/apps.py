from django.apps import AppConfig
from django.db.models.signals import post_migrate, pre_migrate
from django.utils.module_loading import autodiscover_modules
from django.utils.translation import gettext_lazy as _


class AuditConfig(AppConfig):
    name = "audit"
    verbose_name = _("People and the record")

    def ready(self) -> None:
        from audit.chain import governed, triggers
        from audit.people import members, subjects

        autodiscover_modules("events")
        governed.connect_receivers()
        members.roles_lost.connect(subjects.end_with_membership)
        pre_migrate.connect(triggers.stop_watching, sender=self)
        post_migrate.connect(triggers.install, sender=self)
