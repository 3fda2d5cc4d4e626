"""Base classes for rows whose every change goes on the chain."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any, ClassVar, NoReturn, Self, TypeVar
from weakref import WeakKeyDictionary

from django.apps import apps
from django.db import models, transaction
from django.db.models.signals import post_delete, post_save
from django.dispatch import Signal
from simple_history.models import HistoricalRecords
from simple_history.signals import post_create_historical_record

from audit import events
from audit.chain import integrity
from audit.chain.digests import Digestible, new_salt
from audit.chain.models import Chain, Entry, key_of
from audit.chain.recording import Recording, current, hold_chain
from audit.chain.writer import ChainError
from audit.db.upkeep import scrub_write_ahead_log

Row = TypeVar("Row", bound=models.Model)

# Every erasure sends this first, with `rows` of one model, `fields` and `may_wait`. A receiver
# returns the rows whose words must stay for now, and erases those later. Legal holds rest on it.
erasing = Signal()

_at_commit: WeakKeyDictionary[Recording, dict[object, Callable[[], None]]] = WeakKeyDictionary()


def once_on_commit(workspace_id: str, tidy: Callable[[], None]) -> None:
    """Runs once however many rows of a recording ask, since other writers still wait meanwhile."""
    asked = _at_commit.setdefault(record, {}) if (record := current(workspace_id)) else {}
    transaction.on_commit(asked.setdefault(tidy, cache(tidy)), robust=True)


class GovernedQuerySet(models.QuerySet[Row]):
    """Refuses the bulk writes that send no signal."""

    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ChainError(f"Bulk writes to {self.model.__name__} would skip the chain; use a verb.")

    update = bulk_create = bulk_update = _refuse

    def delete(self) -> tuple[int, dict[str, int]]:
        with transaction.atomic():
            count = sum(row.delete()[0] for row in self)
        return count, {self.model._meta.label: count}


class Governed(Digestible):
    """A row that can be saved or deleted only together with an entry on its chain."""

    # The path to the fragments whose legal holds keep this row's words. If it is empty, only a
    # hold on the whole workspace does. None is for a row whose erased fields are nobody's words.
    held_with: ClassVar[str | None] = ""

    objects = GovernedQuerySet.as_manager()

    class Meta:
        abstract = True

    def save(self, *args: Any, **kwargs: Any) -> None:
        self.derive()
        with self._on_the_chain() as record:
            if record.actor is None:
                self.mark_out_of_band(kwargs)
            elif (
                not self._state.adding
                and key_of(self) not in record.changes
                and self._was_altered()
            ):
                # Otherwise this save would vouch for whatever had been done to the row with SQL.
                record.altered_outside.add(key_of(self))
                self.mark_out_of_band(kwargs)
            super().save(*args, **kwargs)

    def delete(self, *args: Any, **kwargs: Any) -> tuple[int, dict[str, int]]:
        with self._on_the_chain():
            return super().delete(*args, **kwargs)

    def erase(self, *fields: str, may_wait: bool = True) -> bool:
        """Empty some fields for good. The salt goes too, so no old digest can confirm a guess.

        Under a legal hold the row is saved with its words, which go when the hold ends, and the
        result is false. An erasure that may not wait is refused instead.
        """
        with self._on_the_chain():
            is_erased = empty([self], fields, may_wait=may_wait)
            self.save()
        return is_erased

    @classmethod
    def resume_erasure(cls, pk: int, fields: Sequence[str]) -> None:
        """Called inside a recording, when the hold that postponed an erasure has ended."""
        for row in cls._base_manager.filter(pk=pk):
            row.erase(*fields)

    def derive(self) -> None:
        """Called before any save, to fill in the columns that follow from the others."""

    def mark_out_of_band(self, save_options: dict[str, Any]) -> None:
        """Called before a save that no verb made."""

    def _was_altered(self) -> bool:
        return bool(integrity.altered(type(self)._base_manager.filter(pk=self.pk)))

    @contextmanager
    def _on_the_chain(self) -> Iterator[Recording]:
        # A bare save() would commit before post_save runs, so the transaction opens here.
        if record := current(self.chain_id):
            yield record
            return
        if not Chain.objects.filter(pk=self.chain_id).exists():
            raise ChainError(f"{self.chain_id} has no chain; use workspaces.create_workspace.")
        with hold_chain(self.chain_id, actor=None) as record:
            yield record
            record.event(events.RECORD_OUT_OF_BAND)


def empty(rows: Sequence[Governed], fields: Sequence[str], *, may_wait: bool) -> bool:
    """The first half of `Governed.erase`. The caller saves the rows, in the same recording."""
    held = postpone_held(rows, fields, may_wait=may_wait)
    for row in rows:
        if row.pk not in held:
            for name in fields:
                field: Any = row._meta.get_field(name)
                setattr(row, name, field.get_default())
            row.salt = new_salt()
    once_on_commit(rows[0].chain_id, scrub_write_ahead_log)
    return not held


def postpone_held(rows: Sequence[Governed], fields: Sequence[str], *, may_wait: bool) -> set[int]:
    """Whatever erases words calls this first, and leaves alone the rows whose keys it returns."""
    if rows[0].held_with is None:
        return set()
    replies: list[Any] = erasing.send(type(rows[0]), rows=rows, fields=fields, may_wait=may_wait)
    return {row.pk for _receiver, kept in replies for row in kept}


class Guarded(Governed):
    """A row that grants something, and stops granting it once changed outside a verb."""

    out_of_band = models.BooleanField(default=False, editable=False)

    class Meta:
        abstract = True

    def mark_out_of_band(self, save_options: dict[str, Any]) -> None:
        self.out_of_band = True
        if save_options.get("update_fields") is not None:
            save_options["update_fields"] = {*save_options["update_fields"], "out_of_band"}


def number_in(prefix: str, ref: str) -> int:
    """The number in an id as someone typed it, or else 0, which nothing has."""
    typed, _, digits = ref.upper().partition("-")
    readable = typed == prefix and digits.isascii() and digits.isdigit()
    return int(digits) if readable and len(digits) < 10 else 0


class Numbered(models.Model):
    """A row that people know by a short id, counted within its workspace: TF-00001."""

    SKIPPED = "numbers"  # the subject of a `record.numbers_skipped` entry, so that it is indexed

    prefix: ClassVar[str]

    workspace = models.ForeignKey("audit.Workspace", models.PROTECT, db_index=False)
    number = models.PositiveIntegerField(editable=False)

    class Meta:
        abstract = True
        constraints: ClassVar[list[models.BaseConstraint]] = [
            models.UniqueConstraint("workspace", "number", name="one_%(class)s_a_number")
        ]

    def __str__(self) -> str:
        return self.ref

    def save(self, *args: Any, **kwargs: Any) -> None:
        """Subclasses list `Governed` first, so that this runs under the chain's lock."""
        if self.number is None:
            self.number = self.last_number(self.workspace_id) + 1
        super().save(*args, **kwargs)

    @classmethod
    def last_number(cls, workspace_id: str) -> int:
        """The highest number given out, counting those of rows that a restore lost."""
        rows = cls._default_manager.filter(workspace_id=workspace_id).order_by("-number")
        skips = Entry.objects.filter(Entry.about(cls.SKIPPED), workspace=workspace_id)
        newest = Chain.objects.filter(pk=workspace_id).values_list(
            models.Subquery(rows.values("number")[:1]),
            models.Subquery(skips.order_by("-seq").values("text")[:1]),
        )
        last, skip = newest.get()
        skipped = Entry(text=skip).facts["last"] if skip else {}
        return max(last or 0, skipped.get((cls._meta.concrete_model or cls)._meta.label_lower, 0))

    @property
    def ref(self) -> str:
        return f"{self.prefix}-{self.number:05d}"

    @classmethod
    def number_in(cls, ref: str) -> int:
        return number_in(cls.prefix, ref)

    @classmethod
    def with_ref(cls, workspace_id: str, ref: str) -> models.QuerySet[Self]:
        return cls._default_manager.filter(workspace_id=workspace_id, number=cls.number_in(ref))


class ChainedHistory(models.Model):
    chain_seq = models.PositiveBigIntegerField(null=True, editable=False)

    class Meta:
        abstract = True


def history(*, without: tuple[str, ...] = ()) -> Any:
    """A readable before and after. Who acted is the chain's to say, so no user is stored."""
    return HistoricalRecords(
        bases=[ChainedHistory], excluded_fields=["salt", *without], get_user=lambda **_: None
    )


# Signal receivers that hand every change to a governed row to the open recording.


def connect_receivers() -> None:
    for model in apps.get_models():
        if issubclass(model, Governed):
            post_save.connect(_saved, sender=model)
            post_delete.connect(_deleted, sender=model)
    post_create_historical_record.connect(_history_written)


def _saved(instance: Governed, raw: bool, update_fields: object, **_: Any) -> None:
    if raw:  # loaddata is restoring rows together with the chain that recorded them
        return
    record = _open_recording(instance)
    if record.actor is None or update_fields:
        # The instance may hold values that the database never got, or got in another form.
        instance = type(instance)._base_manager.get(pk=instance.pk)
    record.note_change(instance)


def _deleted(instance: Governed, **_: Any) -> None:
    _open_recording(instance).note_change(instance, deleted=True)


def _history_written(instance: Governed, history_instance: Any, **_: Any) -> None:
    _open_recording(instance).history_rows.append(history_instance)


def _open_recording(instance: Governed) -> Recording:
    if record := current(instance.chain_id):
        return record
    raise ChainError(f"{type(instance).__name__} was changed without its chain; use a verb.")
