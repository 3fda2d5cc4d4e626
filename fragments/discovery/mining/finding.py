"""The whole job: read a log, search most of its rows, and keep what the rest confirm."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fragments.conditions.matching import nested
from fragments.conditions.validation import clean_conditions
from fragments.discovery.mining import giveaways, profiles, rounding
from fragments.discovery.mining.checking import Holdout, run_length
from fragments.discovery.mining.columns import Column
from fragments.discovery.mining.grid import Grid
from fragments.discovery.mining.log import Log, read_log
from fragments.discovery.mining.rules import Between, Rows, Rule, Test
from fragments.discovery.mining.search import Search
from fragments.discovery.results import Finding, Findings, LeftOut, Why

MOST_PATTERNS = 4
FEWEST_ACTIONS = 12
FEWEST_IN_A_RANGE = 10  # a range that takes in fewer badge numbers as good as names their holders


def find(
    header: Sequence[str], rows: Iterable[Sequence[str]], action: str, **choices: Any
) -> Findings:
    """`action` is COLUMN=VALUE. `choices` are those of `read_log`. The result is repeatable."""
    log = read_log(header, rows, action, **choices)
    is_enough = log.taken.sum() >= FEWEST_ACTIONS
    for column in log.columns:
        if is_enough and giveaways.gives_away(column, log.taken):
            log.left_out[column.heading] = Why.GIVEAWAY
    _put_in_order(log)
    holdout = Holdout.of(log.taken, by_time=log.time is not None)
    # Every column is searched, so that the user can be told of one that matters but is not shown.
    while True:
        log.columns = [column for column in log.columns if column.heading not in log.left_out]
        whole = Rows([column.values for column in log.columns], log.taken)
        rules, ended = _confirmed(log, whole, holdout) if is_enough and log.columns else ([], 0)
        tests = [(log.columns[place], test) for rule in rules for place, test in rule.items()]
        withheld = [column.heading for column, test in tests if _could_say_who(column, test)]
        if not withheld:
            break
        log.left_out |= dict.fromkeys(withheld, Why.NOT_INCLUDED)
    return Findings(
        action=log.action,
        rows=len(log.taken),
        taken=int(log.taken.sum()),
        place=log.place,
        time_column=log.time_column,
        patterns=[_described(rule, log.columns, whole, holdout) for rule in rules],
        ended=ended,
        is_too_rare=not is_enough,
        left_out=[
            LeftOut(column=heading.text or f"column {heading.place + 1}", reason=why)
            for heading, why in sorted(log.left_out.items(), key=lambda pair: pair[0].place)
        ],
    )


def _could_say_who(column: Column, test: Test) -> bool:
    if not isinstance(test, Between):
        return bool(test.places & column.hidden)
    return (
        column.may_be_badges
        and len(np.unique(column.values[test.passes(column.values)])) < FEWEST_IN_A_RANGE
    )


def _put_in_order(log: Log) -> None:
    if log.time is not None and len(np.unique(log.time[~np.isnan(log.time)])) < 2:
        log.time, log.time_column = None, ""
    if log.time is not None:
        order = np.argsort(np.nan_to_num(log.time, nan=-np.inf), kind="stable")
    elif np.count_nonzero(np.diff(log.taken)) <= 2:  # someone sorted it by the action
        order = np.random.default_rng(0).permutation(len(log.taken))
    else:
        return
    log.taken = log.taken[order]
    for place, column in enumerate(log.columns):  # one at a time, so the log is never held twice
        log.columns[place] = replace(column, values=column.values[order])


def _confirmed(log: Log, whole: Rows, holdout: Holdout) -> tuple[list[Rule], int]:
    """The rules that hold, those that explain most first, and how many more have ended."""
    searched = Rows([values[~holdout.held] for values in whole.values], whole.taken[~holdout.held])
    categories = [len(column.labels) for column in log.columns]
    rules = Search(Grid(searched, categories, run_length(whole.taken))).rules()
    rules = [holdout.trimmed(r, whole, whole.clear_of(_besides(rules, r))) for r in rules]
    rules.sort(key=lambda rule: -int((searched.inside(rule) & searched.taken).sum()))
    for rule in rules[::-1]:  # the weakest first, as it may only be hiding a part of another
        if not holdout.confirms(rule, whole, whole.clear_of(_besides(rules, rule))):
            rules = _besides(rules, rule)

    kept = [
        rule
        for rule in rules
        if not holdout.shows_it_ended(rule, whole, whole.clear_of(_besides(rules, rule)))
    ]
    return kept[:MOST_PATTERNS], len(rules) - len(kept)


def _besides(rules: list[Rule], rule: Rule) -> list[Rule]:
    return [other for other in rules if other is not rule]


def _described(rule: Rule, columns: list[Column], whole: Rows, holdout: Holdout) -> Finding:
    inside = whole.inside(rule)
    flat = {columns[p].heading.key: _condition(rule[p], columns[p]) for p in sorted(rule)}
    return Finding(
        conditions=clean_conditions(nested(flat)),
        rows=int(inside.sum()),
        taken=int(whole.taken[inside].sum()),
        held_out_rows=int((inside & holdout.held).sum()),
        held_out_taken=int(whole.taken[inside & holdout.held].sum()),
        chart=[profiles.profile(rule, place, columns[place], whole) for place in sorted(rule)],
    )


def _condition(test: Test, column: Column) -> Any:
    if isinstance(test, Between):
        return {**rounding.as_range(test), "unit": column.unit or None}
    labels = sorted(column.labels[place] for place in test.places)
    return labels if len(labels) > 1 else labels[0]
