"""What things are called in a workspace: its vocabulary and its asset register."""

import re
from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, history
from audit.doors.arguments import NAME_LIMIT
from audit.models import Workspace
from fragments.conditions.fields import VALUE_LIMIT
from fragments.conditions.vocabulary import Definition

_NEEDLESS_SEPARATOR = re.compile(r"(?<!\d)[_./]|[_./](?!\d)")


class Term(Governed):
    recorded_fields = {1: "workspace field term key aliases parents"}

    workspace = models.ForeignKey(
        Workspace, models.PROTECT, db_index=False, verbose_name=_("workspace")
    )
    field = models.CharField(_("field"), max_length=VALUE_LIMIT, blank=True)
    term = models.CharField(_("term"), max_length=VALUE_LIMIT)
    key = models.TextField(help_text="The term, normalised.")
    aliases = models.JSONField(default=list)
    parents = models.JSONField(default=list)

    history = history()

    class Meta:
        verbose_name = _("term")
        verbose_name_plural = _("vocabulary")
        constraints = [models.UniqueConstraint("workspace", "field", "key", name="one_term_a_name")]

    def __str__(self) -> str:
        return self.term

    @property
    def definition(self) -> Definition:
        return Definition(self.field, self.term, tuple(self.aliases), tuple(self.parents))


class ClosedField(Governed):
    """A field whose every value is in the vocabulary. Any other value rules no exclusion out."""

    recorded_fields = {1: "workspace field"}

    workspace = models.ForeignKey(
        Workspace, models.PROTECT, db_index=False, verbose_name=_("workspace")
    )
    field = models.CharField(_("field"), max_length=VALUE_LIMIT)

    history = history()

    class Meta:
        verbose_name = _("closed field")
        constraints = [models.UniqueConstraint("workspace", "field", name="one_closure_a_field")]

    def __str__(self) -> str:
        return self.field


class VocabularyEdition(models.Model):
    """Changes with any term. It is random, as a count could come round again after a rollback."""

    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True, related_name="+")
    token = models.UUIDField(default=uuid4)

    def __str__(self) -> str:
        return str(self.token)


class Criticality(models.TextChoices):
    LOW = "low", _("low")
    MEDIUM = "medium", _("medium")
    HIGH = "high", _("high")
    CRITICAL = "critical", _("critical")


class Asset(Governed):
    FILLS = ("equipment_family", "line", "area", "site")
    DETAILS = ("description", "criticality", "parent")  # which serve no guidance
    recorded_fields = {1: "workspace equipment_id key equipment_family line area site"}
    recorded_fields[2] = f"{recorded_fields[1]} description criticality parent"
    recorded_fields[3] = f"{recorded_fields[2]} stem"

    workspace = models.ForeignKey(
        Workspace, models.PROTECT, db_index=False, verbose_name=_("workspace")
    )
    equipment_id = models.CharField(_("equipment"), max_length=VALUE_LIMIT)
    key = models.TextField(help_text="The equipment's id, normalised.")
    stem = models.TextField(db_index=True, editable=False, default="", help_text="See `stem_of`.")
    equipment_family = models.CharField(_("equipment family"), max_length=VALUE_LIMIT, blank=True)
    line = models.CharField(_("line"), max_length=VALUE_LIMIT, blank=True)
    area = models.CharField(_("area"), max_length=VALUE_LIMIT, blank=True)
    site = models.CharField(_("site"), max_length=VALUE_LIMIT, blank=True)
    description = models.CharField(_("description"), max_length=NAME_LIMIT, blank=True)
    criticality = models.CharField(_("criticality"), max_length=16, choices=Criticality, blank=True)
    parent = models.CharField(_("part of"), max_length=VALUE_LIMIT, blank=True)

    history = history()

    class Meta:
        verbose_name = _("asset")
        constraints = [models.UniqueConstraint("workspace", "key", name="one_asset_an_id")]

    def __str__(self) -> str:
        return self.equipment_id

    def derive(self) -> None:
        self.stem = self.stem_of(self.key)

    @staticmethod
    def stem_of(key: str) -> str:
        """P101 is no new machine beside P-101, though A-1-12 is one beside A-11-2."""
        return _NEEDLESS_SEPARATOR.sub("", key)
