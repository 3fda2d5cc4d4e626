"""The scenarios that reviewers have saved."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Guarded, Numbered
from audit.doors.arguments import NAME_LIMIT
from audit.models import Participant


class Scenario(Guarded, Numbered):
    prefix = "SC"
    recorded_fields = {
        1: "workspace number name context role served escalates saved_by saved_at removed_at "
        "out_of_band"
    }
    # A removal that was made outside Metis does not count.
    KEPT = models.Q(removed_at=None) | models.Q(out_of_band=True)

    name = models.CharField(_("name"), max_length=NAME_LIMIT, blank=True)  # blank once erased
    context = models.JSONField()
    role = models.TextField(blank=True)
    served = models.JSONField(help_text="The ids of all the fragments that must be served.")
    escalates = models.BooleanField(null=True, help_text="Null where it is not checked.")
    saved_by = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    saved_at = models.DateTimeField(_("saved"))
    removed_at = models.DateTimeField(null=True)

    class Meta(Numbered.Meta):
        verbose_name = _("scenario")

    @property
    def title(self) -> str:
        return f"{self.ref}: {self.name}" if self.name else self.ref

    @classmethod
    def kept_in(cls, workspace_id: str) -> models.QuerySet["Scenario"]:
        return cls.objects.filter(cls.KEPT, workspace=workspace_id).order_by("number")
