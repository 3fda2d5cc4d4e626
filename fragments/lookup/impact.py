"""Which fragments a change to the vocabulary or the asset register would touch."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product

from fragments.models import Fragment, Mention

LISTED = 50
COUNTED_MOST = 1_000
_KEYS_A_QUERY = 500


@dataclass(frozen=True)
class Impact:
    count: int
    listed: list[Fragment]
    is_capped: bool  # there are more than `count`


def touched(workspace_id: str, affected: Mapping[str, set[str]]) -> Impact:
    """Those that name an affected value, in a condition or an exclusion. In use ones come first."""
    keys = [Mention.key_of(name, value) for name, values in affected.items() for value in values]
    found: dict[int, bool] = {}
    for in_use, start in product((True, False), range(0, len(keys), _KEYS_A_QUERY)):
        some = keys[start : start + _KEYS_A_QUERY]
        # A lookup by `in`, since SQLite takes no index for a bare boolean.
        naming = Mention.objects.filter(workspace=workspace_id, in_use__in=[in_use], key__in=some)
        for pk in naming.values_list("fragment", flat=True).iterator():
            if len(found) > COUNTED_MOST:
                break
            found[pk] = in_use
    first = sorted(found, key=lambda pk: (not found[pk], pk))[:LISTED]
    rows = Fragment.objects.select_related("revision").in_bulk(first)
    return Impact(
        min(len(found), COUNTED_MOST), [rows[pk] for pk in first], len(found) > COUNTED_MOST
    )
