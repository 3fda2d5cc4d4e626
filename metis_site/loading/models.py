"""The columns that someone chose in the console, to offer again for the next such export."""

from collections.abc import Sequence

from django.db import models

from audit.chain.digests import salted_digest
from audit.models import Workspace


class ColumnMapping(models.Model):
    """It only fills in a form that a person then sees, so it is not on the record."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, db_index=False)
    kind = models.CharField(max_length=32)
    header = models.CharField(max_length=128, help_text="A digest of the file's headings.")
    columns = models.JSONField(help_text="By field, the heading of its column.")

    values = models.JSONField(default=list, help_text="What some of the values stand for.")

    class Meta:
        constraints = [
            models.UniqueConstraint("workspace", "kind", "header", name="one_mapping_a_header")
        ]

    def __str__(self) -> str:
        return f"Columns for {self.kind}"

    @staticmethod
    def digest_of(header: Sequence[str]) -> str:
        return salted_digest("", sorted(header))
