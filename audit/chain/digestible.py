"""How a row is digested for the chain."""

from functools import cache
from typing import ClassVar

from django.db import models

from audit.chain.digests import new_salt, salted_digest


@cache
def _sources(model: type[models.Model], names: str) -> list[tuple[str, str]]:
    """Each recorded name, with the attribute that holds its value: for a relation, its id."""
    columns = {field.name: field.attname for field in model._meta.concrete_fields}
    return [(name, columns.get(name, name)) for name in names.split()]


class Digestible(models.Model):
    # The fields in the digest, by version. Never edit a version: add one, so old entries hold.
    recorded_fields: ClassVar[dict[int, str]]

    chain_path: ClassVar[str] = "workspace"  # the lookup that leads to its workspace
    read_with: ClassVar[tuple[str, ...]] = ()  # the relations that its digest reads

    salt = models.CharField(max_length=32, default=new_salt, editable=False)

    class Meta:
        abstract = True

    @property
    def chain_id(self) -> str:
        """The workspace whose chain records this row."""
        return str(self.serializable_value("workspace"))

    @classmethod
    def current_version(cls) -> int:
        return max(cls.recorded_fields)

    def digest(self, version: int | None = None) -> str:
        sources = _sources(type(self), self.recorded_fields[version or self.current_version()])
        return salted_digest(self.salt, {name: getattr(self, source) for name, source in sources})
