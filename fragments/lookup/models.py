"""Derived rows: the gate's index, and the index of the plant's own names."""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from itertools import product
from math import prod
from uuid import uuid4

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.models import Workspace
from fragments.conditions import fields
from fragments.conditions.fields import VALUE_LIMIT
from fragments.conditions.matching import Conditions, Tests
from fragments.conditions.vocabulary import EVERY_FIELD
from fragments.models.fragment import Fragment
from fragments.models.vocabulary import Asset

# Rows derived from fragments, so that the gate's cost does not grow with the workspace.

ANY = 0


def _key(value: object) -> int:
    return int.from_bytes(blake2b(str(value).encode(), digest_size=8).digest(), signed=True) or 1


class IdentityKeys(models.Model):
    """A short hash for each identity field, or ANY. It may find too much, never too little."""

    equipment_id = models.BigIntegerField(default=ANY, editable=False)
    material_lot = models.BigIntegerField(default=ANY, editable=False)
    equipment_family = models.BigIntegerField(default=ANY, editable=False)
    product_family = models.BigIntegerField(default=ANY, editable=False)
    line = models.BigIntegerField(default=ANY, editable=False)
    area = models.BigIntegerField(default=ANY, editable=False)
    site = models.BigIntegerField(default=ANY, editable=False)

    class Meta:
        abstract = True

    @staticmethod
    def combinations(identity: Tests, most: int) -> Iterator[dict[str, int]]:
        """One set of keys for each combination of values. The widest lists give way to ANY."""
        choices = {
            name: sorted(map(_key, identity.get(name, ()))) or [ANY] for name in fields.IDENTITY
        }
        while prod(map(len, choices.values())) > most:
            choices[max(choices, key=lambda name: len(choices[name]))] = [ANY]
        return (dict(zip(choices, keys, strict=True)) for keys in product(*choices.values()))

    @staticmethod
    def keys_for(values: Mapping[str, Iterable[str]]) -> dict[str, list[int]]:
        """For each of these fields, ANY and its values' keys."""
        return {name: [ANY, *map(_key, some)] for name, some in values.items()}

    @staticmethod
    def fitting(keys: Mapping[str, list[int]]) -> models.Q:
        return models.Q(**{f"{name}__in": some for name, some in keys.items()})


class GateKey(IdentityKeys):
    """Finds the once-promoted fragments that could be about a situation."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.ForeignKey(Fragment, models.CASCADE, related_name="+")

    class Meta:
        indexes = [
            models.Index(fields=["workspace", *fields.IDENTITY, "fragment"], name="gate_index")
        ]

    def __str__(self) -> str:
        return f"A key of fragment {self.fragment_id}"


class Mention(models.Model):
    """Finds the living fragments that name a value, in a condition or an exclusion."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.ForeignKey(Fragment, models.CASCADE, related_name="+")
    in_use = models.BooleanField()
    key = models.BigIntegerField()

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "in_use", "key", "fragment"], name="mention_index")
        ]

    def __str__(self) -> str:
        return f"A value of fragment {self.fragment_id}"

    @staticmethod
    def key_of(field: str, value: str) -> int:
        return _key((field, value))

    @classmethod
    def all_in(cls, fragment: Fragment, conditions: Conditions) -> list["Mention"]:
        """Each value twice: under its field, and under none, as a term for every field has it."""
        keys = {
            cls.key_of(field, value)
            for name, values in conditions.mentioned.items()
            for value in values
            for field in (name, EVERY_FIELD)
            if isinstance(value, str)
        }
        alike = {"workspace_id": fragment.workspace_id, "fragment_id": fragment.pk}
        return [cls(**alike, in_use=fragment.in_use, key=key) for key in keys]


class StateCount(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    state = models.CharField(max_length=16)
    count = models.IntegerField(default=0)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "state", name="one_count_a_state")]

    def __str__(self) -> str:
        return f"{self.count} {self.state}"


# Derived rows that help a caller find the plant's own names. The gate reads none of them.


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
