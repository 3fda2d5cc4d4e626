"""A change that waits for the quorum, and the approvals that it has had."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Guarded, Numbered
from audit.models import Participant, Workspace
from audit.people.roles import Channel


class Ending(models.TextChoices):
    APPLIED = "applied", _("It was approved, and is in force")
    REJECTED = "rejected", _("It was rejected")
    OVERTAKEN = "overtaken", _("It was dropped, as another change edited the same rows first")


class WaitingChange(Guarded, Numbered):
    """What it widens is worked out when it is read, so no fragment's conditions are copied here."""

    prefix = "CHG"
    recorded_fields = {
        1: "workspace number kind edits proposed_by opened_at closed_at ending out_of_band"
    }
    recorded_fields[2] = f"{recorded_fields[1]} only_key"

    kind = models.CharField(_("kind"), max_length=32)
    edits = models.JSONField(help_text="For each row: its key, its columns before, and after.")
    # Whole procedures are too long to read every waiting change in search of one.
    only_key = models.TextField(blank=True, help_text="The key of the row, if it edits just one.")
    proposed_by = models.ForeignKey(
        Participant, models.PROTECT, related_name="+", verbose_name=_("proposed by")
    )
    opened_at = models.DateTimeField(_("proposed"))
    closed_at = models.DateTimeField(_("ended"), null=True)
    ending = models.CharField(_("outcome"), max_length=16, choices=Ending, blank=True)

    class Meta(Numbered.Meta):
        verbose_name = _("waiting change")
        indexes = [models.Index(fields=["workspace", "closed_at", "number"], name="change_queue")]

    def standing_approvals(self) -> models.QuerySet["ChangeApproval"]:
        return self.approvals.filter(voided_at=None, out_of_band=False).order_by("pk")


class ChangeApproval(Guarded):
    recorded_fields = {
        1: "workspace change reviewer covers channel signed given_at voided_at out_of_band"
    }

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    change = models.ForeignKey(WaitingChange, models.PROTECT, related_name="approvals")
    reviewer = models.ForeignKey(Participant, models.PROTECT, related_name="+")
    covers = models.JSONField(help_text="A digest of each thing that the change then widened.")
    channel = models.CharField(max_length=16, choices=Channel)
    signed = models.BooleanField()
    given_at = models.DateTimeField()
    voided_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return f"An approval of {self.change}"
