"""Hands a log's files to the mining, in this process or in one of its own."""

import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from audit.refusals import TooLarge, Unavailable
from fragments.conditions.vocabulary import Definition, Vocabulary
from fragments.discovery.logs import Findings, Tag
from metis_site.ops.capped_child import Child, ChildDied

MOST_SECONDS = 600
_one_at_a_time = threading.Lock()


def mine(
    files: Sequence[tuple[str, bytes | Path]],
    action: str = "",
    *,
    events: Sequence[tuple[str, bytes | Path]] = (),
    long: str = "",
    before: int | None = None,
    terms: Sequence[dict[str, Any]] = (),
    sheet: str | None = None,
    encoding: str | None = None,
    progress: Callable[[int, int], object] = lambda done, total: None,
    **choices: Any,
) -> Findings | list[Tag]:
    """With no action, lists the tags. `terms` are plain data, which can go to another process."""
    from fragments.discovery.mining import log
    from metis_site.insight.log_files import FileReader

    headings = [log.parts_of(action)[0] if action else "", long.partition(",")[0]]
    sources = FileReader(headings, sheet, encoding, progress).sources([*files, *events])
    vocabulary = Vocabulary(Definition(**term) for term in terms)
    choices |= {"events": sources[len(files) :], "long": long, "vocabulary": vocabulary}
    reader = log.Reader(sources[: len(files)], action, **choices)
    if not action:
        return reader.tags()
    read = reader.log(before)

    from fragments.discovery.mining import finding  # a second's import, after the quick refusals

    return finding.find(read, before)


def mine_in_child(*arguments: Any, **options: Any) -> Findings | list[Tag]:
    """For a server, whose retrievals must not share an interpreter or its memory with a log."""
    if not _one_at_a_time.acquire(blocking=False):
        raise Unavailable("Another log is being read just now; try again in a minute.")
    try:
        with Child(seconds=MOST_SECONDS) as child:
            return child.call(mine, *arguments, **options)
    except ChildDied as error:
        raise TooLarge(
            "The server could not finish reading the log; try a shorter one, or `metis discover`."
        ) from error
    finally:
        _one_at_a_time.release()
