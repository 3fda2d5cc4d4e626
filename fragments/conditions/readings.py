"""Readings to try against some ranges: one on each bound, and one in each gap between bounds."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import count, pairwise

from fragments.conditions import units
from fragments.conditions.ranges import Range


def around(ranges: list[Range], avoiding: Iterable[str] = ()) -> list[str]:
    """Readings with a unit come first, since each range takes a bare number in its own unit."""
    spellings = dict.fromkeys(span.unit for span in ranges if span.unit)
    if len({unit.kind for unit in map(units.find_unit, spellings) if unit}) > 1:
        spellings["K"] = None  # the one unit that is of two kinds
    numbers = [n for text in avoiding if (n := Range(()).in_own_unit(text)) is not None]
    return [
        f"{number} {unit}".strip()
        for unit in (*spellings, "")
        for number in _on_and_between(sorted({*_bounds_in(unit, ranges), *numbers}))
    ]


def _bounds_in(spelling: str, ranges: list[Range]) -> Iterator[Fraction]:
    target = units.find_unit(spelling)
    for span in ranges:
        source = units.find_unit(span.unit)
        for bound in (Fraction(number) for _, number in span.bounds):
            if not spelling:
                yield bound
            elif source and target and (same := units.convert(bound, source, target)) is not None:
                yield same


def _on_and_between(points: list[Fraction]) -> Iterator[str]:
    if not points:
        return
    for low, high in pairwise([points[0] - 2, *points, points[-1] + 2]):
        middles = (round((low + high) / 2, places) for places in count())
        yield from _decimal(next(middle for middle in middles if low < middle < high))
    for point in points:
        yield from _decimal(point)


def _decimal(number: Fraction) -> Iterator[str]:
    """Nothing for a third, say. A bound like that is tried in its own unit, where it is exact."""
    for places in range(number.denominator.bit_length()):
        if (scaled := number * 10**places).denominator == 1:
            yield f"{Decimal(f'{scaled}e-{places}'):f}"
            return
