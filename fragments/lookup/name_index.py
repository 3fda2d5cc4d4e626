"""Keeps `AssetWord`, `ConditionValue` and their edition in step with every save."""

from collections.abc import Iterator
from typing import Any
from weakref import WeakSet

from django.db.models.signals import post_delete, post_save

from audit.chain.bulk import saved_together
from audit.chain.recording import Recording, current
from audit.db import prepared
from fragments.conditions.fields import EXCLUSIONS
from fragments.conditions.matching import flattened
from fragments.conditions.values import as_list
from fragments.lookup.speech import words
from fragments.models import Asset, AssetWord, ConditionValue, Fragment, Mention, NamesEdition

OUTLINE, DESIGNATOR, DESCRIBED = "outline", "designator", "described"

_renewed: WeakSet[Recording] = WeakSet()


def connect() -> None:
    post_save.connect(_asset_saved, sender=Asset)
    saved_together.connect(_assets_saved, sender=Asset)
    post_delete.connect(_register_changed, sender=Asset)
    post_save.connect(_fragment_saved, sender=Fragment)


def key_of(workspace_id: str, kind: str, word: str) -> int:
    return Mention.key_of(f"{workspace_id} {kind}", word)


def asset_keys(workspace_id: str, equipment_id: str, description: str) -> set[int]:
    parts = words.words_of(equipment_id)
    described = {
        words.stem(word) for word in words.words_of(description) if word not in words.SMALL
    }
    return {
        key_of(workspace_id, OUTLINE, words.outline(parts)),
        *(key_of(workspace_id, DESIGNATOR, one) for one in words.designators(parts)),
        *(key_of(workspace_id, DESCRIBED, one) for one in described),
    }


def values_in(conditions: dict[str, Any]) -> Iterator[tuple[str, str, bool]]:
    """The field, the value and whether it is a range, as `ConditionValue` has them."""
    for tests in (flattened(conditions), *conditions.get(EXCLUSIONS, ())):
        for field in tests.keys() - {"risk_class"}:
            for one in as_list(tests[field]):
                yield (
                    (field, one, False)
                    if isinstance(one, str)
                    else (field, one.get("unit", ""), True)
                )


def _asset_saved(instance: Asset, created: bool, raw: bool, **_: Any) -> None:
    if not raw:
        _assets_saved([instance], [] if created else [instance])


def _assets_saved(rows: list[Asset], revised: list[Asset], **_: Any) -> None:
    AssetWord.objects.filter(asset__in=revised).delete()
    prepared.insert(
        [
            AssetWord(asset_id=row.pk, key=key)
            for row in rows
            for key in asset_keys(row.workspace_id, row.equipment_id, row.description)
        ]
    )
    _register_changed(rows[0])


def _register_changed(instance: Asset, **_: Any) -> None:
    """Once in a recording, which may save hundreds."""
    if (record := current(instance.workspace_id)) and record not in _renewed:
        _renewed.add(record)
        NamesEdition(workspace_id=instance.workspace_id).save()


def _fragment_saved(instance: Fragment, raw: bool, **_: Any) -> None:
    if raw or instance.promoted_at is None:
        return
    is_in_use = instance.in_use and not instance.erased_at
    wanted = set(values_in(instance.current.conditions)) if is_in_use else set()
    own = ConditionValue.objects.filter(fragment=instance)
    stored = set(own.values_list("field", "value", "is_range"))
    if wanted == stored:
        return
    own.delete()
    others = ConditionValue.objects.filter(workspace=instance.workspace_id)
    if not all(others.filter(field=f, value=v, is_range=r).exists() for f, v, r in wanted ^ stored):
        NamesEdition(workspace_id=instance.workspace_id).save()
    alike = {"workspace_id": instance.workspace_id, "fragment_id": instance.pk}
    prepared.insert([ConditionValue(**alike, field=f, value=v, is_range=r) for f, v, r in wanted])
