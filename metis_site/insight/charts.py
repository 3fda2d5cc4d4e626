"""Stacked bars, in percentages that a template draws as SVG. There is no script."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import accumulate


@dataclass(frozen=True)
class Part:
    series: str
    count: int
    start: str  # as text, which no locale will give a decimal comma
    size: str


@dataclass(frozen=True)
class Bar:
    label: str
    total: int
    parts: list[Part]


@dataclass(frozen=True)
class Chart:
    legend: list[tuple[str, str, int]]  # each series, its name and its total
    bars: list[Bar]
    longest: int

    @classmethod
    def of(cls, series: Mapping[str, str], rows: Mapping[str, Mapping[str, int]]) -> "Chart":
        table = {label: [row.get(one, 0) for one in series] for label, row in rows.items()}
        longest = max(map(sum, table.values()))

        def percent(count: int) -> str:
            return f"{100 * count / (longest or 1):.2f}"

        def bar(label: str, counts: list[int]) -> Bar:
            placed = zip(series, counts, accumulate([0, *counts]), strict=False)
            return Bar(
                label, sum(counts), [Part(s, n, percent(at), percent(n)) for s, n, at in placed]
            )

        legend = [
            (s, name, sum(row.get(s, 0) for row in rows.values())) for s, name in series.items()
        ]
        return cls(legend, [bar(*row) for row in table.items()], longest)
