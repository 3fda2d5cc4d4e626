"""The index of assets' and values' names: keeping it in step, and searching it."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any
from weakref import WeakSet

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.db.models.signals import post_delete, post_save

from audit.chain.bulk import saved_together
from audit.chain.recording import Recording, current
from audit.db import prepared
from fragments.conditions import spelling
from fragments.conditions.fields import EXCLUSIONS
from fragments.conditions.matching import flattened
from fragments.conditions.vocabulary import as_list, normalise
from fragments.models import Asset, AssetWord, ConditionValue, Fragment, Mention, NamesEdition

# Words as they compare: without case, accents, endings or leading zeros.


# They never say which thing is meant.
_SMALL = (
    "a an the this that these those my our your its his her their it he she they we i you me us "
    "s m re ve d am is are be being been was were has have had got getting do does did "
    "of on in at to for from by with into onto out off over under up down and or but so as "
    "there here now just still again very really quite bit some any all no not"
)
SMALL = frozenset(_SMALL.split())

_ENDING = re.compile(r"(?<=\w{3})(ing|ed|(?<=[sxzh])es|(?<![su])s)$")


@lru_cache(maxsize=8_192)
def stem(word: str) -> str:
    """The same for stall, stalls, stalled and stalling. It is stored in `AssetWord`'s keys."""
    if word.isdecimal():
        return word.lstrip("0") or "0"
    bare = re.sub(r"(?<=\w\w)ie[sd]$", "y", word)
    if bare != word:
        return bare
    bare = _ENDING.sub("", _ENDING.sub("", word) if word.endswith("ings") else word)
    return re.sub(r"(?<=\w\w)([^\Wls])\1$", r"\1", re.sub(r"(?<=\w{3})e$", "", bare))


def words_of(value: str) -> tuple[str, ...]:
    return spelling.words(normalise(value))


def stems_of(value: str) -> tuple[str, ...]:
    return tuple(map(stem, words_of(value)))


def outline(words: Iterable[str]) -> str:
    """The same for FAN-12, fan12 and Fan 012. Numbers stay apart, since 1-11 is not 11-1."""
    spaced = "".join(f" {stem(word)} " if word.isdecimal() else word for word in words)
    return " ".join(spaced.split())


def designators(words: tuple[str, ...]) -> set[str]:
    """What tells a machine from others of its kind: the numbers in its id, or a last letter."""
    numbers = {stem(word) for word in words if word.isdecimal()}
    return numbers or {word for word in words[1:][-1:] if len(word) == 1}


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
    parts = words_of(equipment_id)
    described = {stem(word) for word in words_of(description) if word not in SMALL}
    return {
        key_of(workspace_id, OUTLINE, outline(parts)),
        *(key_of(workspace_id, DESIGNATOR, one) for one in designators(parts)),
        *(key_of(workspace_id, DESCRIBED, one) for one in described),
    }


def values_in(conditions: dict[str, Any]) -> Iterator[tuple[str, str, bool]]:
    """The field, the value and whether it is a range, as `ConditionValue` has them."""
    for tests in (flattened(conditions), *conditions.get(EXCLUSIONS, ())):
        for name in tests.keys() - {"risk_class"}:
            for one in as_list(tests[name]):
                is_range = not isinstance(one, str)
                yield name, one.get("unit", "") if is_range else one, is_range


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


@dataclass(frozen=True)
class Machine:
    """An asset, or with no `places` an id that only the vocabulary or a fragment has."""

    name: str
    description: str = ""
    places: Mapping[str, str] = field(default_factory=dict, compare=False)

    @property
    def parts(self) -> tuple[str, ...]:
        return words_of(self.name)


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
        for key, count in self._counted(set(stems) - SMALL):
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
        keys = [key_of(self.workspace_id, DESCRIBED, one) for one in stems]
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
