"""Seeded plants with a known truth. `python -m tests.metis_site.report.plants` measures them."""

from dataclasses import dataclass
from datetime import date

import numpy as np

from metis_site.report.comparison import Calendar, Comparison, Occasion

SINCE = date(2024, 3, 1)


@dataclass(frozen=True)
class Kind:
    machines: int = 40
    covered: int = 8
    rate: float = 1  # faults a month
    before: int = 24  # months
    after: int = 12
    chosen_on: int = 6  # the covered machines are the worst of this many months
    bursts: float = 1  # the variance of a machine's rate from one spell to the next
    spell: int = 1  # months
    unlike: float = 0.3  # the spread of the machines' own rates
    trend: float = 0  # a year, for all
    season: float = 0
    drift: float = 0  # the spread of the machines' own trends
    shared: float = 0  # the variance of spells that the covered machines have together
    copies: float = 0  # further orders for one fault, on other days

    def faults(self, seed, ratio=1.0):
        """By machine and month, with the covered machines first."""
        random, months = np.random.default_rng(seed), np.arange(-self.before, self.after)
        spells = (months + self.before + random.integers(self.spell)) // self.spell

        def bursts(variance, rows):
            variance = variance or 1e-9
            return random.gamma(1 / variance, variance, (rows, spells[-1] + 1))[:, spells]

        own = random.normal(0, [self.unlike, self.drift], (self.machines, 2))
        logs = own[:, :1] + (own[:, 1:] + self.trend) * months / 12
        logs += self.season * np.sin(2 * np.pi * (months / 12 + random.random()))
        rates = self.rate * np.exp(logs) * bursts(self.bursts, self.machines)
        past = random.poisson(rates[:, : self.before])
        worst = np.argsort(-past[:, -self.chosen_on :].sum(axis=1), kind="stable")
        rates, past = rates[worst], past[worst]
        rates[: self.covered, self.before :] *= ratio
        counts = np.hstack([past, random.poisson(rates[:, self.before :])])
        if self.shared:
            together = rates[: self.covered] * bursts(self.shared, 1)
            counts[: self.covered] = random.poisson(together)
        return counts + random.poisson(self.copies * counts)

    def claims(self, runs, ratio=1.0, first_seed=0):
        """The shares of plants in which it finds fewer faults, and more."""
        before = Calendar.of(SINCE, [Calendar(SINCE).day(-self.before)]).before
        kept, fewer, more = [*before, *range(self.after)], 0, 0
        for seed in range(first_seed, first_seed + runs):
            occasions = [
                Occasion(str(n), "", n < self.covered, month)
                for n, row in enumerate(self.faults(seed, ratio).tolist())
                for month in kept
                for _ in range(row[month + self.before])
            ]
            if compared := Comparison.of(occasions):
                low, high = compared.interval()
                fewer, more = fewer + (high < 1), more + (low > 1)
        return fewer / runs, more / runs


KINDS = {
    "bursts": Kind(),
    "steady": Kind(bursts=0, unlike=0),
    "heavy bursts": Kind(bursts=3),
    "spells of three months": Kind(spell=3, bursts=0.5),
    "chosen on a year": Kind(chosen_on=12),
    "falling, with seasons": Kind(trend=-0.4, season=0.6, after=7),
    "rising, with seasons": Kind(trend=0.4, season=0.6, after=7),
    "very unlike machines": Kind(unlike=1),
    "shared spells": Kind(shared=0.3),
    "duplicated orders": Kind(bursts=0.3, copies=1.5),
    "short history": Kind(before=12, after=4),
    "one of five machines": Kind(machines=5, covered=1),
    "rare faults": Kind(rate=0.1),
}
# No count of orders can tell these from an effect. The manual says so.
LIMITS = {
    "chosen on all their history": Kind(chosen_on=24),
    "own trends": Kind(drift=0.2),
}

if __name__ == "__main__":
    import sys

    runs = int(sys.argv[1]) if sys.argv[1:] else 1_000
    for name, kind in (KINDS | LIMITS).items():
        (fewer, more), found = kind.claims(runs, 1, 10_000), kind.claims(runs, 0.4, 10_000)[0]
        sys.stdout.write(f"{name}: falsely fewer {fewer:.1%}, more {more:.1%}; found {found:.0%}\n")
