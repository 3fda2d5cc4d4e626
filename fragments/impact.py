"""Which fragments a change to the vocabulary or the asset register would touch."""

from collections.abc import Mapping
from dataclasses import dataclass

from fragments import states
from fragments.conditions.matching import Conditions
from fragments.conditions.vocabulary import EVERY_FIELD
from fragments.models import Fragment

LISTED = 50


@dataclass(frozen=True)
class Impact:
    count: int
    listed: list[Fragment]


def touched(workspace_id: str, affected: Mapping[str, set[str]]) -> Impact:
    """Those that name an affected value, in a condition or an exclusion. In use ones come first."""
    living = Fragment.objects.filter(workspace_id=workspace_id).exclude(state__in=states.FINAL)
    anywhere, found = affected.get(EVERY_FIELD, set()), []
    for pk, state, conditions in living.values_list(
        "pk", "state", "revision__conditions"
    ).iterator():
        mentioned = Conditions.of(conditions).mentioned
        if any(
            values & anywhere or values & affected.get(n, set()) for n, values in mentioned.items()
        ):
            found.append((state not in states.IN_USE, pk))
    first = [pk for _, pk in sorted(found)[:LISTED]]
    rows = living.select_related("revision").in_bulk(first)
    return Impact(len(found), [rows[pk] for pk in first])
