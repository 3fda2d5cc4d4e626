"""The sources that may push records, and what each last said of a case."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, history
from audit.models import ApiKey, Workspace

SOURCE_NAME_LIMIT = 40


class Target(models.TextChoices):
    CASES = "cases", _("past cases")
    OBSERVATIONS = "observations", _("observations")


class IngestSource(Governed):
    recorded_fields = {
        1: "workspace name kind records filter fields optional",
        2: "workspace name kind records filter fields optional signs_for signature_header secret",
    }

    workspace = models.ForeignKey(
        Workspace, models.PROTECT, db_index=False, verbose_name=_("workspace")
    )
    name = models.CharField(_("name"), max_length=SOURCE_NAME_LIMIT)
    kind = models.CharField(_("records become"), max_length=16, choices=Target)
    records = models.TextField(_("where the records are"))
    filter = models.TextField(_("filter"), blank=True)
    fields = models.JSONField(_("fields"))
    optional = models.JSONField(_("optional fields"), default=list)
    # A push with this header's signature acts as that key, and ends with it.
    signs_for = models.ForeignKey(ApiKey, models.PROTECT, null=True, related_name="+")
    signature_header = models.CharField(max_length=64, blank=True, default="")
    secret = models.CharField(max_length=256, blank=True, default="")

    history = history(without=("secret",))

    class Meta:
        verbose_name = _("record source")
        constraints = [models.UniqueConstraint("workspace", "name", name="one_source_a_name")]

    def __str__(self) -> str:
        return self.name


class CaseReceipt(models.Model):
    """Tells a repeat from news, even after a reviewer has corrected or removed the case."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    record = models.CharField(
        max_length=64, help_text="A digest of the source and the record's id."
    )
    said = models.CharField(max_length=64, help_text="A digest of what it was last mapped to.")
    case_id = models.BigIntegerField(help_text="No foreign key, since it outlives the case.")

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "record", name="one_receipt_a_record")]

    def __str__(self) -> str:
        return f"The receipt for case {self.case_id}"
