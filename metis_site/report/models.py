"""The chain's entries, counted by day. Delete a workspace's `Bookmark` to count it afresh."""

from django.db import models

from audit.models import Workspace


class Bookmark(models.Model):
    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True, related_name="+")
    length = models.PositiveBigIntegerField(default=0, help_text="The entries counted so far.")
    time_zone = models.CharField(max_length=64, help_text="The one whose days were counted.")

    def __str__(self) -> str:
        return f"{self.workspace_id} to entry {self.length}"


class DayCount(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False, related_name="+")
    day = models.DateField()
    counts = models.JSONField(help_text="By the names that `daily_counts` gives.")

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "day", name="one_count_a_day")]

    def __str__(self) -> str:
        return f"{self.workspace_id} on {self.day}"


class OpenGap(models.Model):
    """A kind of situation in which nothing was known when it was last asked about."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False, related_name="+")
    key = models.CharField(max_length=32)

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "key", name="one_open_gap_a_key")]

    def __str__(self) -> str:
        return self.key
