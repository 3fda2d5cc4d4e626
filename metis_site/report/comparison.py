"""Compares the faults on covered machines with those on like ones, before and after a day.

The like machines carry whatever trend or season all share. It uses no database and no clock.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass
from datetime import date, timedelta
from math import ceil, floor, sqrt
from typing import Literal, NamedTuple

RISK = 0.05  # of a finding, either way, where nothing changed
YEAR = 12
MONTH = 365.25 / YEAR  # days
FEWEST_FAULTS = 10

Period = Literal["before", "left_out", "after"]
COMPARED: tuple[Period, Period] = ("before", "after")

# Each maps (is covered, is after) to a number of faults.
Table = dict[tuple[bool, bool], float]


class Occasion(NamedTuple):
    """A day on which a machine had such a fault. Month 0 is the first with the guidance."""

    machine: str
    family: str
    is_covered: bool
    month: int


@dataclass(frozen=True)
class Calendar:
    """Months of equal length, counted from the first day of the guidance."""

    since: date
    before: range = range(0)

    @classmethod
    def of(cls, since: date, days_with_orders: Iterable[date]) -> "Calendar":
        """Guidance is sought after a bad spell, and bad spells end by themselves.

        So the baseline leaves out the last six months, and up to twelve while a year remains.
        """
        months = map(cls(since).month, days_with_orders)
        first = min((month for month in months if month >= -3 * YEAR), default=0)
        return cls(since, range(first, max(-YEAR, min(first + YEAR, -YEAR // 2))))

    def month(self, day: date) -> int:
        return floor((day - self.since).days / MONTH)

    def day(self, month: int) -> date:
        return self.since + timedelta(ceil(month * MONTH))

    def period(self, day: date) -> Period | None:
        if (month := self.month(day)) < self.before.start:
            return None
        return "after" if month >= 0 else "before" if month in self.before else "left_out"

    def quarter(self, day: date) -> date:
        """Its first day. A quarter is cut short where the baseline begins or ends."""
        month = self.month(day)
        starts = (month - month % 3, self.before.start, self.before.stop)
        return self.day(max(one for one in starts if one <= month))


@dataclass(frozen=True)
class Comparison:
    table: Table
    scatters: list[tuple[float, int]]  # each a variance over that of chance, and its freedom

    @classmethod
    def of(cls, occasions: Collection[Occasion]) -> "Comparison | None":
        """None if there are too few. The occasions are those of the baseline and of after."""
        weighed = list(_weighed(occasions))
        table = dict.fromkeys([(c, a) for c in (True, False) for a in (True, False)], 0.0)
        for one, weight in weighed:
            table[one.is_covered, one.month >= 0] += weight
        fewest = min(table[side, True] + table[side, False] for side in (True, False))
        divisors = (table[True, False], table[False, False], table[False, True])
        # A machine may have a spell of its own, and so may all the covered ones at once.
        scatters = [
            _scatter(weighed, lambda one: (one.machine, one.is_covered, one.month >= 0)),
            _scatter(weighed, lambda one: (one.month, one.month >= 0, one.is_covered)),
        ]
        if fewest < FEWEST_FAULTS or not all(divisors) or min(n for _, n in scatters) < 1:
            return None
        return cls(table, scatters)

    @property
    def ratio(self) -> float:
        """The change on the covered machines, over the change on the like ones."""
        return self._ratio_at(0)

    def interval(self, tested: int = 1) -> tuple[float, float]:
        """Cornfield's score interval, widened by the worse scatter, and by Bonferroni's rule."""
        from scipy.optimize import brentq
        from scipy.special import ndtri, stdtrit

        level = 1 - RISK / tested / 2
        reach = max(ndtri(level), *(sqrt(s) * stdtrit(n, level) for s, n in self.scatters))

        def excess(shift: float) -> float:
            return shift**2 * sum(1 / count for count in self._cells(shift)) - float(reach) ** 2

        a, b, c, d = self._cells(0)
        inside = 1 - 1e-12  # no cell may be empty
        low = self._ratio_at(brentq(excess, -min(a, d) * inside, 0)) if a else 0.0
        return low, self._ratio_at(brentq(excess, 1e-9, min(b, c) * inside))

    def _cells(self, shift: float) -> tuple[float, float, float, float]:
        """The table with the same totals, had the covered machines had `shift` more after."""
        a, b, c, d = self.table.values()
        return a + shift, b - shift, c - shift, d + shift

    def _ratio_at(self, shift: float) -> float:
        a, b, c, d = self._cells(shift)
        return a * d / (b * c)


def _weighed(occasions: Collection[Occasion]) -> Iterable[tuple[Occasion, float]]:
    """Gives the like machines the covered ones' mix of families, as each has its own trend."""
    counts = Counter((one.family, one.is_covered) for one in occasions)
    shares = {f: counts[f, True] / n for (f, is_covered), n in counts.items() if not is_covered}
    # Scaled so that the weights add up to the number of faults that they are worth.
    squares = sum(counts[f, False] * share**2 for f, share in shares.items())
    scale = sum(counts[f, True] for f in shares) / (squares or 1)
    for one in occasions:
        if share := shares.get(one.family):
            yield one, 1 if one.is_covered else share * scale


def _scatter(
    weighed: list[tuple[Occasion, float]], place: Callable[[Occasion], tuple[Hashable, bool, bool]]
) -> tuple[float, int]:
    """Pearson's dispersion. `place` gives a fault's unit, that unit's group, and a yes or no."""
    totals: dict[Hashable, float] = defaultdict(float)
    yeses: dict[Hashable, float] = defaultdict(float)
    units = set()
    for one, weight in weighed:
        unit, group, is_yes = place(one)
        units.add((unit, group))
        for key in ((unit, group), group):
            totals[key] += weight
            yeses[key] += weight * is_yes
    squares = 0.0
    for key in units:
        if 0 < (share := yeses[key[1]] / totals[key[1]]) < 1:
            squares += (yeses[key] - totals[key] * share) ** 2 / (totals[key] * share * (1 - share))
    return squares / max(len(units) - 2, 1), len(units) - 2
