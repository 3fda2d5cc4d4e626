"""Limits on guessing short codes and PINs, counted in the database so that all processes agree.

django-axes counts by account, and a guess at a code names no account.
"""

from dataclasses import dataclass
from datetime import timedelta
from math import ceil

from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import ngettext

from audit.people.invitations import secret_hash
from audit.refusals import TooManyRequests
from metis_site.entry.models import GuessCount


@dataclass(frozen=True)
class GuessLimit:
    name: str
    most: int
    window: timedelta

    def charge(self, target: str = "") -> None:
        """Call it before checking a guess, so that many sent at once cannot all slip through."""
        now = timezone.now()
        GuessCount.objects.filter(ends_at__lte=now).delete()
        row, _ = GuessCount.objects.get_or_create(
            target=self._hashed(target), defaults={"ends_at": now + self.window}
        )
        if not self._row(target).filter(count__lt=self.most).update(count=F("count") + 1):
            seconds = ceil((row.ends_at - now).total_seconds())
            minutes = ceil(seconds / 60)
            said = ngettext(
                "There were too many wrong tries. Try again in %(minutes)s minute.",
                "There were too many wrong tries. Try again in %(minutes)s minutes.",
                minutes,
            )
            raise TooManyRequests(said % {"minutes": minutes}, retry_after=seconds)

    def refund(self, target: str = "") -> None:
        """The guess was right, so it does not count."""
        self._row(target).filter(count__gt=0).update(count=F("count") - 1)

    def clear(self, target: str) -> None:
        self._row(target).delete()

    def _row(self, target: str) -> QuerySet[GuessCount]:
        return GuessCount.objects.filter(target=self._hashed(target))

    def _hashed(self, target: str) -> str:
        return secret_hash(f"{self.name} {target}")


# For the whole site, since a plant may share one address. Links are too long to need a limit, so
# someone who uses this one up does not stop a QR code from working.
CODES = GuessLimit("codes", 20, timedelta(minutes=5))
PINS_FOR_A_BADGE = GuessLimit("badge", 5, timedelta(minutes=15))
PINS_ON_A_TABLET = GuessLimit(
    "tablet", 30, timedelta(minutes=15)
)  # one likely PIN, tried on everyone
