from django.apps import AppConfig
from django.core import checks
from django.utils.translation import gettext_lazy as _


class SiteConfig(AppConfig):
    name = "metis_site"
    verbose_name = _("The site")

    def ready(self) -> None:
        from audit.chain.attesting import checkpoint_made
        from audit.chain.recording import event_recorded
        from audit.factors.record import factor_changed
        from audit.people.details import details_changed
        from fragments.discovery import holdings
        from fragments.discovery.interviews import closing
        from fragments.lookup.free_text import values_erased
        from metis_site.entry import personal_data
        from metis_site.insight import tallying, topics
        from metis_site.jobs import background
        from metis_site.notifications import account_mail, outbox, pushing
        from metis_site.ops.monitoring import counting
        from review.erasure import fragment_erased, person_erased, person_unlinked

        event_recorded.connect(outbox.announce)
        checkpoint_made.connect(outbox.announce_checkpoint)
        person_erased.connect(outbox.forget_person)
        person_unlinked.connect(outbox.forget_person)
        person_erased.connect(closing.erase_with_person)
        fragment_erased.connect(closing.erase_with_fragment)
        person_erased.connect(holdings.forget_person)
        person_erased.connect(topics.forget_person)
        fragment_erased.connect(holdings.forget_fragment)
        values_erased.connect(tallying.forget_values)
        details_changed.connect(account_mail.tell_the_old_address)
        factor_changed.connect(account_mail.tell_of_a_factor)
        outbox.filled.connect(lambda **_: background.wake(), weak=False)
        personal_data.connect()
        checks.register(pushing.check_services)
        counting.start()
