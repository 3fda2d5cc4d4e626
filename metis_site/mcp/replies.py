"""Bounds the reply of a tool that has no `max_chars`, since clients refuse a long one outright."""

from collections.abc import Iterator
from typing import Any

from fragments.stores.passages import size_of
from retrieval.broker import DEFAULT_MAX_CHARS

CUT = {"more": {"type": "string", "description": "What was left out, and how to get it."}}
PAGED = CUT | {"next_offset": {"type": "integer"}}

_ROOM = DEFAULT_MAX_CHARS - 300  # the rest is for `more`


def paged(rows: list[Any], offset: int, limit: int) -> dict[str, Any]:
    kept = max(_fitting(rows, _ROOM), 1)
    if len(rows) <= kept < limit or not rows:
        return {"result": rows}
    more = f"There may be more; call again with offset {offset + kept}."
    return {"result": rows[:kept], "next_offset": offset + kept, "more": more}


def cut(reply: dict[str, Any], rest: str, *, keep_last: bool = False) -> dict[str, Any]:
    """Shortens the longest lists, and nothing else."""
    left_out = 0
    if size_of(reply) > DEFAULT_MAX_CHARS:
        for rows in sorted(_lists(reply), key=size_of, reverse=True):
            room = _ROOM - size_of(reply) + size_of(rows)
            spare = len(rows) - _fitting(rows[::-1] if keep_last else rows, room)
            rows[:] = rows[spare:] if keep_last else rows[: len(rows) - spare]
            left_out += spare
    if not left_out:
        return reply
    return reply | {"more": f"{left_out:,} entries did not fit in this reply. {rest}".strip()}


def _fitting(rows: list[Any], room: int) -> int:
    for count, row in enumerate(rows):
        if (room := room - size_of([row])) < 0:
            return count
    return len(rows)


def _lists(node: Any) -> Iterator[list[Any]]:
    if isinstance(node, list):
        yield node
    elif isinstance(node, dict):
        for value in node.values():
            yield from _lists(value)
