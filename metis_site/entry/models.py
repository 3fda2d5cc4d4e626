"""Shared tablets, the badges that sign in on them, and counts of wrong guesses."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Guarded, Numbered
from audit.doors.arguments import NAME_LIMIT
from audit.models import Participant, Workspace

BADGE_LIMIT = 32


class Tablet(Guarded, Numbered):
    """A browser that workers share. It proves itself with a cookie, of which this has the hash."""

    prefix = "TAB"
    recorded_fields = {
        1: "workspace number name code_hash code_expires_at cookie_hash enrolled_at revoked_at "
        "out_of_band"
    }

    name = models.CharField(_("name"), max_length=NAME_LIMIT)
    code_hash = models.CharField(max_length=64, unique=True)
    code_expires_at = models.DateTimeField()
    cookie_hash = models.CharField(max_length=64, blank=True, db_index=True)
    enrolled_at = models.DateTimeField(_("enrolled"), null=True)
    revoked_at = models.DateTimeField(_("revoked"), null=True)

    class Meta(Numbered.Meta):
        verbose_name = _("shared tablet")


class Badge(models.Model):
    """Not governed: an entry would show when a worker was at a tablet, and outlive an erasure."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    participant = models.ForeignKey(Participant, models.PROTECT)
    number = models.CharField(max_length=BADGE_LIMIT)
    pin_hash = models.CharField(max_length=128)
    failures = models.PositiveIntegerField(default=0, help_text="Wrong PINs in a row.")

    class Meta:
        constraints = [
            models.UniqueConstraint("workspace", "participant", name="one_badge_a_worker"),
            models.UniqueConstraint("workspace", "number", name="one_worker_a_badge"),
        ]

    def __str__(self) -> str:
        return f"A badge in {self.workspace_id}"


class GuessCount(models.Model):
    """Recent wrong guesses at one thing, which only a keyed hash names."""

    target = models.CharField(primary_key=True, max_length=64)
    count = models.PositiveIntegerField(default=0)
    ends_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return f"{self.count} wrong guesses"
