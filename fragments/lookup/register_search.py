"""Finds assets by what people call them. Each search reads a bounded part of `AssetWord`."""

from collections.abc import Iterable

from django.db.models import Count, Exists, OuterRef, Q, QuerySet

from fragments.lookup.name_index import DESCRIBED, DESIGNATOR, OUTLINE, key_of
from fragments.lookup.speech.machine import Machine
from fragments.models import Asset, AssetWord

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
