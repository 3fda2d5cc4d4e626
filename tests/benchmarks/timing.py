"""Timing calls, and saying how they compare."""

import time
from dataclasses import dataclass
from math import ceil
from statistics import median


class Times(list):
    """In milliseconds."""

    @property
    def median(self):
        return median(self)

    @property
    def p99(self):
        return sorted(self)[ceil(0.99 * len(self)) - 1]

    def __str__(self):
        tail = f", p99 {figure(self.p99)}" if len(self) >= 100 else ""
        return f"{figure(self.median)} ms{tail}"

    def take(self, call):
        began = time.perf_counter()
        call()
        self.append(1_000 * (time.perf_counter() - began))


def interleaved(calls, rounds, each=1):
    """Time several calls by turns, so that whatever else the machine does falls on all alike.

    `each` is how many calls make a turn, for all or for each. The first round only warms up.
    """
    counts = each if isinstance(each, list) else [each] * len(calls)
    times = [Times() for _ in calls]
    for round_ in range(rounds + 1):
        for call, count, taken in zip(calls, counts, times, strict=True):
            for _ in range(count):
                (taken if round_ else Times()).take(call)
    return times


def figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


@dataclass(frozen=True)
class Row:
    measure: str
    figures: str
    result: float
    unit: str = "×"
    most: float | None = None
    least: float | None = None

    HEADING = "| Measure | Figures | Result | Target |\n| --- | --- | --- | --- |"

    @property
    def is_missed(self):
        is_over = self.most is not None and self.result > self.most
        return is_over or (self.least is not None and self.result < self.least)

    def __str__(self):
        bounds = {"at most": self.most, "at least": self.least}
        target = "".join(f"{word} {n}{self.unit}" for word, n in bounds.items() if n is not None)
        result = f"{figure(self.result)}{self.unit}" + " (missed)" * self.is_missed
        return f"| {self.measure} | {self.figures} | {result} | {target} |"


def ratio(measure, times, base, **target):
    return Row(measure, f"{times} against {base}", times.median / base.median, **target)
