"""Salted digests: how the chain commits to words and identities without holding them."""

import hmac
import json
import secrets
from datetime import UTC, date, datetime
from functools import cache, partial
from typing import Any, ClassVar

from django.db import models

# Migrations write a partial out in full, where they would import a function from this module.
new_salt = partial(secrets.token_hex, 16)


def salted_digest(salt: str, value: Any) -> str:
    return hmac.digest(salt.encode(), _ENCODER.encode(value).encode(), "sha256").hex()


def timestamp(moment: datetime) -> str:
    """A time as CHAP writes it."""
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _moment(value: object) -> str:
    if isinstance(value, datetime):
        return value.astimezone(UTC).isoformat(timespec="microseconds")
    if isinstance(value, date):
        return value.isoformat()
    raise TypeError(f"A {type(value).__name__} has no agreed form in a digest.")


_ENCODER = json.JSONEncoder(sort_keys=True, separators=(",", ":"), default=_moment)


# How a row is digested for the chain.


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
