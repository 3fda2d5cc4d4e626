"""What a chain entry says of the items that an agent was given: a few hundred bytes, at any size.

Each store has a list such as "3:1-4,9 7 20-24": parts 1 to 4 and 9 of item 3, and all of items 7
and 20 to 24. Each item's version is the last that the chain recorded up to entry `as_of`.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from itertools import groupby, islice
from typing import Any

from audit.chain.models import Change, Entry
from fragments.models.memory import MemoryItem, Store
from fragments.stores.passages import Passage

LONGEST = 900  # characters in all lists; the entry is stored twice, and a retrieval may take 4 KB
_EXPLAINED = 120  # items of each store


def most_passages(max_chars: int) -> int:
    """A reply of the default size holds no more than its entry can list."""
    return max(120, max_chars // 200)


def of(given: Sequence[Passage]) -> dict[str, Any] | None:
    """If the lists are too long together, the longest give way to their counts and digests."""
    if not given:
        return None
    stores = {store.value: [one for one in given if one.store == store] for store in Store}
    lists = {name: _listed(some) for name, some in stores.items() if some}
    receipt: dict[str, Any] = {"as_of": max(one.version for one in given)}
    room = LONGEST
    for name, listed in sorted(lists.items(), key=lambda pair: len(pair[1])):
        room -= len(listed)
        summed = {"count": len(stores[name]), "sha256": sha256(listed.encode()).hexdigest()}
        receipt[name] = listed if room >= 0 else summed
    return receipt


def in_words(entry: Entry) -> Iterator[str]:
    """Each item that an entry lists, with the entry that recorded the version given."""
    receipt = entry.facts.get("given", {})
    for store in (store for store in Store if isinstance(receipt.get(store.value), str)):
        spans = (token.partition(":")[0].split("-") for token in receipt[store.value].split())
        every = (pk for span in spans for pk in range(int(span[0]), int(span[-1]) + 1))
        ids = list(islice(every, _EXPLAINED))
        changes = Change.objects.filter(
            model=MemoryItem._meta.label_lower, row__in=map(str, ids), seq__lte=receipt["as_of"]
        )
        versions = dict(changes.order_by("seq").values_list("row", "seq"))
        names = dict(MemoryItem.objects.filter(pk__in=ids).values_list("pk", "source"))
        for pk in ids:
            name, version = names.get(pk, "since removed"), versions.get(str(pk))
            yield f"The {store.label} {pk} ({name}) was given as entry {version} recorded it."


def _listed(passages: list[Passage]) -> str:
    parts = defaultdict(list)
    for one in passages:
        parts[one.item_id].append(one.excerpt.part or 1)
    whole = {one.item_id for one in passages if len(parts[one.item_id]) == (one.excerpt.parts or 1)}
    partial = (f"{pk}:{','.join(_runs(parts[pk]))}" for pk in sorted(parts.keys() - whole))
    return " ".join([*partial, *_runs(whole)])


def _runs(numbers: Iterable[int]) -> Iterator[str]:
    for _, run in groupby(enumerate(sorted(numbers)), key=lambda pair: pair[1] - pair[0]):
        first, *rest = (number for _, number in run)
        yield f"{first}-{rest[-1]}" if rest else str(first)
