"""One page of a search of the stores, or of a single item."""

from collections.abc import Iterable
from itertools import chain, zip_longest
from typing import Annotated

from pydantic import Field

from audit.refusals import Conflict, InvalidInput, NotFound
from fragments.models.memory import Store
from fragments.stores import receipt
from fragments.stores.passages import Passage, Reader
from fragments.stores.ranking import Ranking
from fragments.stores.scope import Scope

ItemId = Annotated[int, Field(ge=1, le=2**32)]
Start = Annotated[int, Field(ge=0, le=10**6)]

_FRAME = 400  # characters, for all of a reply but its passages


class Page:
    def __init__(self, scope: Scope, start: int, max_chars: int) -> None:
        self.reader, self._start, self._max_chars = Reader(scope), start, max_chars
        self.passages: list[Passage] = []
        self.next_start: int | None = None

    def of_item(self, item_id: int) -> "Page":
        parts = self.reader.parts_of([item_id])
        if self.reader.altered:
            raise Conflict(
                f"Item {item_id} differs from the record, so it is not given; tell a reviewer."
            )
        if not parts:
            raise NotFound(f"There is no item {item_id} here; search with query.")
        return self._filled(parts[self._start :], has_more=False)

    def of_search(self, query: str, only: Store | None) -> "Page":
        """The stores take turns, since their scores do not compare."""
        stores = [only] if only else list(Store)
        end = self._start + receipt.most_passages(self._max_chars)
        ranked = (Ranking(self.reader.scope, store, query).matches(end + 1) for store in stores)
        keys = [key for key in chain(*zip_longest(*ranked)) if key is not None]
        return self._filled(self.reader.at(keys[self._start : end]), has_more=len(keys) > end)

    def _filled(self, passages: Iterable[Passage | None], *, has_more: bool) -> "Page":
        room, place = self._max_chars - _FRAME, self._start
        for passage in passages:
            if passage and (room := room - passage.size) < 0:
                if not self.passages:
                    needed = (
                        f"is too small for the next part; give {passage.size + _FRAME} or more."
                    )
                    raise InvalidInput(needed, field="max_chars")
                has_more = True
                break
            self.passages += [passage] if passage else []
            place += 1
        self.next_start = place if has_more else None
        return self
