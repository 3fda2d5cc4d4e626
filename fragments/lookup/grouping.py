"""Puts fragments that read alike side by side. It only orders; people judge what they mean."""

from collections import defaultdict
from collections.abc import Sequence

from fragments.conditions.values import normalise
from fragments.lookup.likeness import likeness, stems
from fragments.lookup.whereabouts import Whereabouts

LEAST_LIKENESS = 0.5
_SUBJECTS = ("equipment_family", "equipment_id", "product_family", "line", "area")


def alike(fragments: Sequence[tuple[str, str, Whereabouts]]) -> list[list[int]]:
    """Takes each one's workspace, account and whereabouts, and groups their positions.

    A fragment joins the group whose first member it most resembles, among those about the same
    kind of machine. Comparing only with the first keeps a group from drifting off its subject.
    """
    groups: list[list[int]] = []
    firsts: dict[object, list[tuple[frozenset[str], list[int]]]] = defaultdict(list)
    for position, (workspace_id, account, where) in enumerate(fragments):
        words, rivals = stems(account), firsts[workspace_id, _subject(where)]
        scored = ((likeness(words, theirs), group) for theirs, group in rivals)
        score, group = max(scored, key=lambda pair: pair[0], default=(0, []))
        if score < LEAST_LIKENESS:
            groups.append(group := [])
            rivals.append((words, group))
        group.append(position)
    return groups


def _subject(where: Whereabouts) -> frozenset[str]:
    return frozenset(map(normalise, next(filter(None, map(where.of, _SUBJECTS)), [])))
