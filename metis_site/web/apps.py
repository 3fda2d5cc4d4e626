from django.contrib.admin.apps import AdminConfig
from django.contrib.auth.signals import user_logged_in


class ConsoleConfig(AdminConfig):
    default_site = "metis_site.web.site.ConsoleSite"

    def ready(self) -> None:
        from metis_site.web import held_sign_in

        super().ready()
        user_logged_in.connect(held_sign_in.hold)
