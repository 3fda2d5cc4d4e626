"""Rows derived from fragments, so that the gate's cost does not grow with the workspace."""

from collections.abc import Iterable, Iterator, Mapping
from hashlib import blake2b
from itertools import product
from math import prod

from django.db import models

from audit.models import Workspace
from fragments.conditions import fields
from fragments.conditions.matching import Conditions, Tests
from fragments.conditions.vocabulary import EVERY_FIELD
from fragments.models.fragment import Fragment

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
