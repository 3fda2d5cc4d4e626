"""The whole job: search a log in the way that suits it, and show nothing that could say who."""

import numpy as np

from fragments.discovery.logs import Finding, Findings, LeftOut, Why
from fragments.discovery.mining import episodes
from fragments.discovery.mining.columns import Column
from fragments.discovery.mining.episodes import Episodes
from fragments.discovery.mining.holdout import FEWEST_ACTIONS
from fragments.discovery.mining.jobs import Jobs
from fragments.discovery.mining.log import Log
from fragments.discovery.mining.rules import Between, Test

FEWEST_IN_A_RANGE = 10  # a range that takes in fewer badge numbers as good as names their holders
ENOUGH_EXPLAINED = 0.8


def find(log: Log, before: int | None = None) -> Findings:
    """`before` is in seconds. If it is left out, a few are tried. The result is repeatable."""
    if not log.is_a_series:
        return _findings(log, Jobs(log))
    tried = []
    for seconds in episodes.windows(log, before):
        tried.append(found := _findings(log, Episodes(log, seconds)))
        if _explained(found) >= ENOUGH_EXPLAINED:
            break
    best = max(
        tried, key=lambda found: (round(_explained(found), 1), found.ended, not found.is_too_rare)
    )
    return best.model_copy(update={"left_out": found.left_out})


def _explained(found: Findings) -> float:
    """The share of the actions that a pattern accounts for. Too short a window misses some cues."""
    return sum(one.taken / one.log_taken for one in found.patterns)


def _findings(log: Log, cases: Jobs | Episodes) -> Findings:
    is_enough = cases.actions >= FEWEST_ACTIONS
    patterns, ended = _patterns(log, cases) if is_enough else ([], 0)
    return Findings(
        action=log.action.words,
        rows=log.rows,
        taken=cases.actions,
        place=log.place,
        time_column=log.time_column,
        patterns=patterns,
        before=cases.before,
        ended=ended,
        is_too_rare=not is_enough,
        left_out=[
            LeftOut(column=heading.text or f"column {heading.place + 1}", reason=why)
            for heading, why in sorted(log.left_out.items(), key=lambda pair: pair[0].place)
        ],
    )


def _patterns(log: Log, cases: Jobs | Episodes) -> tuple[list[Finding], int]:
    """Every column is searched, so that the user can be told of one that matters but is hidden."""
    while columns := [column for column in cases.columns if column.heading not in log.left_out]:
        found, ended = cases.patterns(columns)
        tests = (test for tests, _ in found for test in tests)
        withheld = [column.heading for column, test in tests if _could_say_who(column, test)]
        if not withheld:
            return [finding for _, finding in found], ended
        log.left_out |= dict.fromkeys(withheld, Why.NOT_INCLUDED)
    return [], 0


def _could_say_who(column: Column, test: Test) -> bool:
    if not isinstance(test, Between):
        return bool(test.places & column.hidden)
    return (
        column.may_be_badges
        and len(np.unique(column.values[test.passes(column.values)])) < FEWEST_IN_A_RANGE
    )
