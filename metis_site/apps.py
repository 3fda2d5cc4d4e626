"""The site's two Django apps: its own, which connects the features, and the console."""

from django.apps import AppConfig
from django.contrib.admin.apps import AdminConfig
from django.contrib.auth.signals import user_logged_in
from django.core import checks
from django.utils.translation import gettext_lazy as _


class SiteConfig(AppConfig):
    name = "metis_site"
    verbose_name = _("The site")

    def ready(self) -> None:
        from audit.chain.attesting import checkpoint_made
        from audit.chain.recording import event_recorded
        from audit.people.details import details_changed
        from audit.people.members import member_reachable
        from audit.people.second_factors import factor_changed
        from fragments.discovery import addressing
        from fragments.interviewing import retention
        from fragments.lookup.free_text import values_erased
        from metis_site.entry import badges
        from metis_site.insight import topics
        from metis_site.insight.counting import forget_values
        from metis_site.notifications import account_mail, outbox, pushing
        from metis_site.ops import background
        from metis_site.ops.monitoring import counting
        from review.erasure import fragment_erased, person_erased, person_unlinked

        event_recorded.connect(outbox.announce)
        checkpoint_made.connect(outbox.announce_checkpoint)
        person_erased.connect(outbox.forget_person)
        person_unlinked.connect(outbox.forget_person)
        person_erased.connect(retention.erase_with_person)
        fragment_erased.connect(retention.erase_with_fragment)
        person_erased.connect(addressing.forget_person)
        person_erased.connect(topics.forget_person)
        fragment_erased.connect(addressing.forget_fragment)
        values_erased.connect(forget_values)
        details_changed.connect(account_mail.tell_the_old_address)
        member_reachable.connect(account_mail.welcome)
        factor_changed.connect(account_mail.tell_of_a_factor)
        outbox.filled.connect(lambda **_: background.wake(), weak=False)
        badges.connect()
        checks.register(pushing.check_services)
        counting.start()


class ConsoleConfig(AdminConfig):
    default_site = "metis_site.console.site.ConsoleSite"

    def ready(self) -> None:
        from metis_site.accounts import second_factor

        super().ready()
        user_logged_in.connect(second_factor.hold_sign_in)
