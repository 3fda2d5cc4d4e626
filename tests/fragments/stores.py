"""Fills the stores in batches, far faster than the verbs could, with a chain that verifies."""

from itertools import count

from django.db.models import Max
from django.utils import timezone

from fragments import events
from fragments.conditions.matching import Conditions
from fragments.models import IndexedSection, MemoryItem
from fragments.stores import index
from tests.retrieval import stock


def stock_items(plant, items):
    ids = count((MemoryItem.objects.aggregate(last=Max("pk"))["last"] or 0) + 1)
    for some in stock.in_batches(items, 200):  # as a loaded file has them
        with stock.batch(plant.workspace.pk) as filled:
            rows = []
            for item in some:
                identity = Conditions.of(item.get("context", {})).identity
                (keys,) = MemoryItem.combinations(identity, most=1)
                rows.append(MemoryItem(pk=next(ids), workspace=plant.workspace, **item, **keys))
                filled.add(rows[-1])
                for section in index.rows_for(rows[-1]):
                    filled.put(IndexedSection, **section)
            filled.event(events.MEMORY_SAVED, plant.quality.uri, timezone.now(), rows)
