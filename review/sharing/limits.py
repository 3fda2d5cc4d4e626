"""What the receiving reviewers may make of a copy: map it and narrow it, but no more.

Only people know that one plant's `high_load` is another's `full_rate`, so a name may be replaced by
any other. Whatever means the same in every plant, such as a range or a risk, can only narrow.
"""

from collections.abc import Callable, Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeVar

from audit.refusals import InvalidInput
from fragments.conditions import fields
from fragments.conditions.matching import Conditions, Tests
from fragments.conditions.ranges import Range
from fragments.conditions.sentences import label
from fragments.models import Fragment
from review.sharing.models import Copy

T = TypeVar("T")

_PLACES = ("equipment_family", "line", "area", "site")  # naming the very machines settles these
_ENDS = {"min": 1, "above": 1, "max": -1, "below": -1}  # the direction in which each narrows


def check(fragment: Fragment, content: Mapping[str, Any]) -> None:
    if (share := Copy.share_of(fragment)) is None:
        return
    offered, origin = share.revision, share.workspace
    for name in ("account", "category"):
        if content[name] != getattr(offered, name):
            raise InvalidInput(f"came from {origin}, and cannot be changed here.", field=name)
    for one in offered.use_constraints:
        with_a_check = one | {"needs_human_check": True}
        if one not in content["use_constraints"] and with_a_check not in content["use_constraints"]:
            raise InvalidInput(f"must keep {origin}'s “{one['text']}”", field="use_constraints")
    if lost := _loosened(Conditions.of(offered.conditions), Conditions.of(content["conditions"])):
        raise InvalidInput(
            f"are wider than at {origin}, in {', '.join(lost)}; keep each, in your own terms, or "
            "narrow it.",
            field="conditions",
        )


def _loosened(before: Conditions, after: Conditions) -> list[str]:
    lost = [*map(label, _widened(before.tests, after.tests))]
    if _unpaired(before.exclusions, after.exclusions, lambda was, now: not _widened(now, was)):
        lost.append("the exclusions")
    starts_earlier = before.valid_from and not (
        after.valid_from and after.valid_from >= before.valid_from
    )
    ends_later = before.valid_until and not (
        after.valid_until and after.valid_until <= before.valid_until
    )
    return [*lost, "the dates"] if starts_earlier or ends_later else lost


def _widened(wide: Tests, narrow: Tests) -> list[str]:
    """The fields of `wide` that `narrow` drops, or in which it takes more."""

    def is_kept(name: str, new_name: str) -> bool:
        # A reading may go by another name, but not by one that stands for another reading.
        is_renamed = name not in (*narrow, *fields.NAMED) and new_name not in (*wide, *fields.NAMED)
        if not (name == new_name or is_renamed):
            return False
        was, now = wide[name], narrow[new_name]
        if name == "risk_class":
            return now <= was
        ranges = [one for one in was if isinstance(one, Range)]
        has_more_names = sum(isinstance(one, str) for one in now) > len(was) - len(ranges)
        return (name == "equipment_id" or not has_more_names) and all(
            any(_is_inside(one, outer) for outer in ranges) for one in now if isinstance(one, Range)
        )

    settled = _PLACES if "equipment_id" in narrow else ()
    return _unpaired([name for name in wide if name not in settled], narrow, is_kept)


def _unpaired(needed: Iterable[T], offered: Iterable[T], fits: Callable[[T, T], bool]) -> list[T]:
    """Those that find no partner of their own."""
    free, left = list(offered), []
    for one in needed:
        if partners := [other for other in free if fits(one, other)]:
            free.remove(one if one in partners else partners[0])
        else:
            left.append(one)
    return left


def _is_inside(inner: Range, outer: Range) -> bool:
    def keeps_to(end: str, limit: Fraction) -> bool:
        for own_end, number in inner.bounds:
            value = outer.in_own_unit(f"{number} {inner.unit}")
            if value is not None and _ENDS[own_end] == _ENDS[end]:
                if value == limit:
                    return own_end == end or own_end in ("above", "below")
                return (value - limit) * _ENDS[end] > 0
        return False

    has_like_unit = bool(inner.unit) == bool(outer.unit)
    return has_like_unit and all(keeps_to(end, Fraction(number)) for end, number in outer.bounds)
