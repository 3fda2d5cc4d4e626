"""The three plain stores: procedures, facts and past cases."""

from collections.abc import Sequence
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _

from audit.chain.governed import Governed, history, once_on_commit, postpone_held
from audit.db.upkeep import scrub_write_ahead_log
from audit.doors.arguments import NAME_LIMIT
from audit.models import Workspace
from fragments.conditions import fields
from fragments.conditions.matching import Conditions
from fragments.lookup.models import IdentityKeys
from fragments.models.fragment import Fragment


class Store(models.TextChoices):
    PROCEDURAL = "procedural", _("procedure")
    SEMANTIC = "semantic", _("fact")
    EPISODIC = "episodic", _("past case")


class MemoryItem(Governed, IdentityKeys):
    recorded_fields = {1: "workspace store source content context"}
    recorded_fields[2] = f"{recorded_fields[1]} revision date"
    recorded_fields[3] = f"{recorded_fields[2]} work_type"

    workspace = models.ForeignKey(
        Workspace, models.PROTECT, db_index=False, verbose_name=_("workspace")
    )
    store = models.CharField(max_length=16, choices=Store)
    source = models.CharField(_("source"), max_length=NAME_LIMIT)
    content = models.TextField(_("content"))
    context = models.JSONField(_("applies to"), default=dict, blank=True)
    revision = models.CharField(_("revision"), max_length=NAME_LIMIT, blank=True)
    date = models.DateField(_("date"), null=True, blank=True)
    work_type = models.CharField(_("type of work"), max_length=NAME_LIMIT, blank=True)

    history = history(without=fields.IDENTITY)

    class Meta:
        indexes = [
            models.Index(fields=["workspace", "store", *fields.IDENTITY], name="memory_index"),
            models.Index(fields=["workspace", "store", "source"], name="memory_by_source"),
            models.Index(fields=["workspace", "store", "id"], name="memory_newest_first"),
        ]
        constraints = [
            models.UniqueConstraint(
                "workspace",
                "source",
                condition=models.Q(store="procedural"),
                name="one_procedure_a_source",
            )
        ]

    def __str__(self) -> str:
        return self.source

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        """A fact or case may be removed for naming someone, so its earlier versions go too."""
        if self.store == Store.PROCEDURAL:
            return super().delete(*args, **kwargs)
        with self._on_the_chain():
            pk = self.pk
            deleted = super().delete(*args, **kwargs)
            self.resume_erasure(pk, ())
        return deleted

    @classmethod
    def resume_erasure(cls, pk: int, fields: Sequence[str]) -> None:
        """The item itself is gone by now, so a legal hold keeps only its versions."""
        versions = MemoryItem.history.filter(id=pk)
        if (last := versions.first()) and not postpone_held([last.instance], (), may_wait=True):
            versions.delete()
            once_on_commit(last.workspace_id, scrub_write_ahead_log)

    def derive(self) -> None:
        vars(self).update(next(self.combinations(Conditions.of(self.context).identity, most=1)))


# The console has a page for each store.


class Procedure(MemoryItem):
    class Meta:
        proxy = True
        verbose_name = _("procedure")


class Fact(MemoryItem):
    class Meta:
        proxy = True
        verbose_name = _("fact")


class Case(MemoryItem):
    class Meta:
        proxy = True
        verbose_name = _("past case")


class IndexedSection(IdentityKeys):
    """The search index's row for one section of an item. Agents are never given text from it.

    Triggers feed the database's full-text index from this table. SQLite drops them when Django
    alters a table, so a migration that does so must make them again.
    """

    id = models.BigIntegerField(primary_key=True)  # see `fragments.stores.index.key_of`
    item = models.ForeignKey(MemoryItem, models.CASCADE, related_name="+")
    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False, related_name="+")
    store = models.CharField(max_length=16)
    scoped_by = models.SmallIntegerField()  # a bit for each identity field that the item names
    heading = models.TextField()
    body = models.TextField()

    class Meta:
        indexes = [
            models.Index(
                fields=["workspace", "store", *fields.IDENTITY, "scoped_by", "id"],
                name="sections_by_scope",
            ),
            models.Index(
                fields=["workspace", "store", "id", "scoped_by", *fields.IDENTITY],
                name="sections_newest_first",
            ),
        ]

    def __str__(self) -> str:
        return f"A section of item {self.item_id}"


class SectionVector(models.Model):
    """What a section means to one model. It is written only under its workspace's lock."""

    section = models.ForeignKey(IndexedSection, models.CASCADE, db_index=False, related_name="+")
    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False, related_name="+")
    store = models.CharField(max_length=16)
    model = models.CharField(max_length=16)  # the digest of its files
    vector = models.BinaryField()

    class Meta:
        indexes = [models.Index(fields=["workspace", "store", "model", "id"], name="vectors_added")]
        constraints = [
            models.UniqueConstraint(fields=["section", "model"], name="one_vector_a_model")
        ]

    def __str__(self) -> str:
        return f"A vector of section {self.section_id}"


class ProcedureLink(Governed):
    recorded_fields = {1: "workspace fragment procedure"}

    workspace = models.ForeignKey(Workspace, models.PROTECT, db_index=False)
    fragment = models.ForeignKey(Fragment, models.PROTECT, related_name="procedure_links")
    procedure = models.ForeignKey(MemoryItem, models.PROTECT, related_name="links")

    class Meta:
        constraints = [models.UniqueConstraint("fragment", "procedure", name="one_procedure_link")]

    def __str__(self) -> str:
        return f"{self.fragment} and {self.procedure}"
