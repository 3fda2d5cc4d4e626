"""A time during which the gate serves nothing, and tells every agent to wait."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Guarded, Numbered
from audit.models import Participant


class Closure(Guarded, Numbered):
    class Cause(models.TextChoices):
        RESTORE = "restore", _("A restore lost changes that bear on answers")
        TAMPERING = "tampering", _("Something that bears on answers was changed outside Metis")

    prefix = "CLO"
    recorded_fields = {
        1: "workspace number cause findings closed_at reopened_at reopened_by reopen_reason "
        "out_of_band"
    }
    # A reopening that was made outside Metis does not count.
    IN_FORCE = models.Q(reopened_at=None) | models.Q(out_of_band=True)

    cause = models.CharField(_("cause"), max_length=16, choices=Cause)
    findings = models.JSONField(help_text="Sentences for leads to read. None names a person.")
    closed_at = models.DateTimeField(_("closed"))
    reopened_at = models.DateTimeField(_("reopened"), null=True)
    reopened_by = models.ForeignKey(
        Participant, models.PROTECT, null=True, db_index=False, related_name="+"
    )
    reopen_reason = models.TextField(blank=True, default="")

    class Meta(Numbered.Meta):
        verbose_name = _("gate closure")

    @property
    def is_in_force(self) -> bool:
        return self.reopened_at is None or self.out_of_band

    @property
    def summary(self) -> str:
        """All that agents are told. The findings are for people."""
        return f"The gate is closed ({self.ref}). {self.get_cause_display()}."

    @classmethod
    def in_force_in(cls, *workspace_ids: str) -> models.QuerySet["Closure"]:
        return cls.objects.filter(cls.IN_FORCE, workspace__in=workspace_ids).order_by("pk")
