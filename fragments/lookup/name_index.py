"""The index of assets' and values' names: keeping it in step, and searching it."""

from collections.abc import Iterable, Iterator
from typing import Any
from weakref import WeakSet

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.db.models.signals import post_delete, post_save

from audit.chain.bulk import saved_together
from audit.chain.recording import Recording, current
from audit.db import prepared
from fragments.conditions.fields import EXCLUSIONS
from fragments.conditions.matching import flattened
from fragments.conditions.vocabulary import as_list
from fragments.lookup.speech import sentence
from fragments.lookup.speech.equipment import Machine
from fragments.models import Asset, AssetWord, ConditionValue, Fragment, Mention, NamesEdition

# Keeps `AssetWord`, `ConditionValue` and their edition in step with every save.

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
    parts = sentence.words_of(equipment_id)
    described = {
        sentence.stem(word) for word in sentence.words_of(description) if word not in sentence.SMALL
    }
    return {
        key_of(workspace_id, OUTLINE, sentence.outline(parts)),
        *(key_of(workspace_id, DESIGNATOR, one) for one in sentence.designators(parts)),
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


# Finds assets by what people call them. Each search reads a bounded part of `AssetWord`.

MOST_FOUND = 200
MOST_DESCRIBED = 60
MOST_WORDS_READ = 20_000


class RegisterSearch:
    def __init__(self, workspace_id: str) -> None:
        self.workspace_id = workspace_id

    def outlined(self, outlines: Iterable[str]) -> list[Machine]:
        return self._machines(self._having(OUTLINE, outlines))

    def designated(self, designator: str, kinds: Iterable[str]) -> tuple[list[Machine], bool]:
        """Those with this number that may be of these kinds, and whether that is all of them."""
        called, spelt = Q(), Q()
        for kind in kinds:
            called |= Q(equipment_family__icontains=kind) | Q(description__icontains=kind)
            spelt |= Q(key__startswith=kind[0]) | Q(key__contains=f"_{kind[0]}")
        rows = self._having(DESIGNATOR, [designator])
        for narrowing in (Q(), called | spelt, called):
            if len(found := self._machines(rows.filter(narrowing))) < MOST_FOUND:
                return found, narrowing is not called
        return found, False

    def described(self, stems: Iterable[str]) -> list[Machine]:
        """Those with the most of these words. The commonest words may be left out of the count."""
        rarest, read = [], 0
        for key, count in self._counted(stems):
            if (read := read + count) <= MOST_WORDS_READ:
                rarest.append(key)
        shared = (
            AssetWord.objects.filter(key__in=rarest).values_list("asset").annotate(n=Count("*"))
        )
        best = [pk for pk, _ in shared.order_by("-n", "asset")[:MOST_DESCRIBED]]
        return self._machines(Asset.objects.filter(pk__in=best))

    def described_by_all(self, stems: Iterable[str]) -> list[Machine]:
        """Those whose descriptions have every one of these words."""
        wanted = set(stems)
        keys = [key for key, _ in self._counted(wanted)]
        if not keys or len(keys) < len(wanted):
            return []
        rows = AssetWord.objects.filter(key=keys[0])
        for key in keys[1:]:
            rows = rows.filter(Exists(AssetWord.objects.filter(key=key, asset=OuterRef("asset"))))
        return self._machines(Asset.objects.filter(pk__in=rows.values("asset")[:MOST_FOUND]))

    def _counted(self, stems: Iterable[str]) -> list[tuple[int, int]]:
        """The key of each word that a description has, and how many have it, rarest first."""
        keys = [key_of(self.workspace_id, DESCRIBED, stem) for stem in stems]
        rows = AssetWord.objects.filter(key__in=keys).values_list("key").annotate(n=Count("*"))
        return list(rows.order_by("n", "key"))

    def _having(self, kind: str, words: Iterable[str]) -> QuerySet[Asset]:
        """The keys hold the workspace. Naming it too would have the database read all its rows."""
        keys = [key_of(self.workspace_id, kind, word) for word in words]
        return Asset.objects.filter(pk__in=AssetWord.objects.filter(key__in=keys).values("asset"))

    def _machines(self, rows: QuerySet[Asset]) -> list[Machine]:
        found = rows.values_list("workspace", "equipment_id", "description", *Asset.FILLS)
        return [
            Machine(equipment_id, description, dict(zip(Asset.FILLS, places, strict=True)))
            for workspace_id, equipment_id, description, *places in found[:MOST_FOUND]
            if workspace_id == self.workspace_id
        ]
