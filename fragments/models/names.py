"""Derived rows that help a caller find the plant's own names. The gate reads none of them."""

from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.models import Workspace
from fragments.conditions.fields import VALUE_LIMIT
from fragments.models.fragment import Fragment
from fragments.models.naming import Asset


class AssetWord(models.Model):
    """Finds an asset by its id's outline, a number in its id, or a word of its description."""

    asset = models.ForeignKey(Asset, models.CASCADE, related_name="+")
    key = models.BigIntegerField(help_text="A hash of the workspace and the word.")

    class Meta:
        indexes = [models.Index(fields=["key", "asset"], name="asset_word_index")]

    def __str__(self) -> str:
        return f"A word of asset {self.asset_id}"


class ConditionValue(models.Model):
    """A value that a fragment in use names, in a condition or an exclusion."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False, related_name="+")
    fragment = models.ForeignKey(Fragment, models.CASCADE, related_name="+")
    field = models.TextField()
    value = models.CharField(max_length=VALUE_LIMIT, help_text="For a range, its unit.")
    is_range = models.BooleanField()

    class Meta:
        indexes = [
            models.Index(
                fields=["workspace", "field", "value", "is_range"], name="condition_value_index"
            )
        ]

    def __str__(self) -> str:
        return f"{self.field} {self.value}"


class NamesEdition(models.Model):
    """Changes with the register, and when a value comes into use or goes out of it."""

    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True, related_name="+")
    token = models.UUIDField(default=uuid4)

    def __str__(self) -> str:
        return str(self.token)


class FreeText(models.Model):
    """The part of one retrieval's situation that is kept off the chain, and can be erased."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False, related_name="+")
    seq = models.PositiveBigIntegerField(help_text="Of the entry that has its digest.")
    salt = models.CharField(max_length=32)
    text = models.TextField(help_text="JSON, with its characters as they are, to be searched.")

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "seq", name="one_free_text_an_entry")]

    def __str__(self) -> str:
        return f"The free text of entry {self.seq}"


class UnrecognisedValue(models.Model):
    """How often the situations on the chain gave one unknown value. It does not say who did."""

    workspace = models.ForeignKey(
        Workspace, models.PROTECT, db_index=False, related_name="+", verbose_name=_("workspace")
    )
    field = models.TextField(_("field"))
    value = models.CharField(_("value"), max_length=VALUE_LIMIT)
    key = models.TextField(help_text="The value, normalised.")
    times = models.PositiveBigIntegerField(_("times given"), default=0)
    last_seen = models.DateTimeField(_("last given"))
    closed_at = models.DateTimeField(_("dismissed"), null=True)

    class Meta:
        verbose_name = _("unrecognised value")
        constraints = [
            models.UniqueConstraint("workspace", "field", "key", name="one_count_a_value")
        ]

    def __str__(self) -> str:
        return self.value


class UnrecognisedCursor(models.Model):
    """How many of a chain's entries have been searched for unrecognised values."""

    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True, related_name="+")
    length = models.PositiveBigIntegerField(default=0)

    def __str__(self) -> str:
        return f"{self.length} entries"
