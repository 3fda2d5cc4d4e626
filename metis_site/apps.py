from django.apps import AppConfig
from django.utils.translation import gettext_lazy as _


class SiteConfig(AppConfig):
    name = "metis_site"
    verbose_name = _("The site")

    def ready(self) -> None:
        from audit.chain.attesting import checkpoint_made
        from audit.chain.recording import event_recorded
        from metis_site.monitoring import counting
        from metis_site.notifications import outbox
        from review.erasure import person_erased

        event_recorded.connect(outbox.announce)
        checkpoint_made.connect(outbox.announce_checkpoint)
        person_erased.connect(outbox.forget_person)
        counting.start()
