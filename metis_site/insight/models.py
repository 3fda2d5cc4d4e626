"""Running totals of the chain's entries, and the topics that were dismissed from Where to ask.

Delete a workspace's `Tally`, and all its totals are counted afresh.
"""

from django.db import models

from audit.chain.governed import Governed
from audit.doors.arguments import ID_LIMIT
from audit.models import Participant, Workspace


class Tally(models.Model):
    workspace = models.OneToOneField(Workspace, models.PROTECT, primary_key=True, related_name="+")
    length = models.PositiveBigIntegerField(default=0, help_text="The entries counted so far.")
    time_zone = models.CharField(max_length=64, help_text="The one whose days were counted.")
    by_category = models.JSONField(default=list, help_text="Category, state and count.")
    unserved = models.JSONField(default=list, help_text="The first fragments in use, never served.")

    def __str__(self) -> str:
        return f"{self.workspace_id} to entry {self.length}"


class DayCount(models.Model):
    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False, related_name="+")
    day = models.DateField()
    counts = models.JSONField(help_text="By the names that `tallying` gives.")

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "day", name="one_count_a_day")]

    def __str__(self) -> str:
        return f"{self.workspace_id} on {self.day}"


class Gap(models.Model):
    """A kind of situation in which nothing has been known for the last `count` retrievals."""

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False, related_name="+")
    key = models.CharField(max_length=32)
    situation = models.JSONField()
    count = models.PositiveIntegerField(default=0)
    last_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "key", name="one_gap_a_situation")]
        indexes = [models.Index(fields=["workspace", "count"], name="gaps_by_count")]

    def __str__(self) -> str:
        return f"{self.situation} ({self.count})"


class Dismissal(Governed):
    """Someone has said why a topic is not worth asking about."""

    WORDS = ("reason", "author")
    recorded_fields = {1: "workspace topic reason author dismissed_at"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False, related_name="+")
    topic = models.CharField(max_length=ID_LIMIT)
    reason = models.TextField(blank=True)
    author = models.ForeignKey(Participant, models.PROTECT, null=True, related_name="+")
    dismissed_at = models.DateTimeField()

    class Meta:
        constraints = [models.UniqueConstraint("workspace", "topic", name="one_dismissal_a_topic")]

    def __str__(self) -> str:
        return self.topic
