"""Signal receivers that hand every change to a governed row to the open recording."""

from typing import Any

from django.apps import apps
from django.db.models.signals import post_delete, post_save
from simple_history.signals import post_create_historical_record

from audit.chain.governed import Governed
from audit.chain.recording import Recording, current
from audit.chain.writer import ChainError


def connect() -> None:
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
