"""Patterns in a time series: what came before each action, against what came before other moments.

A row is a moment, and holds each tag's highest and lowest value in the window that ends there. So a
brief spike is seen, and an effect of the action is not. The rows are the moments when an action
began, among a regular grid of all the moments when it could have.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from math import inf

import numpy as np
from scipy.signal import correlate
from scipy.stats import hypergeom

from audit.refusals import InvalidInput
from fragments.discovery.logs import Finding, Point, Profile
from fragments.discovery.mining import holdout
from fragments.discovery.mining.columns import Column, Mask, Numbers
from fragments.discovery.mining.holdout import Holdout, at_least
from fragments.discovery.mining.log import Acts, Log, Track
from fragments.discovery.mining.rules import Found, Rows, Rule, as_conditions

WINDOWS = (15, 30, 60, 120, 300, 900, 1_800, 3_600, 14_400, 43_200, 172_800, 691_200)  # seconds
SLICES = 6  # moments of the grid in one window, unless the log is very long
ENOUGH_MOMENTS = 60_000
MOST_CELLS = 20_000_000
FEWEST_SPELLS = 5  # with the action; a chart of fewer could point to one occasion
MOST_USUAL = 2 / 3  # what holds for more of the time than this is the plant's state, and no cue


def windows(log: Log, before: int | None) -> list[int]:
    """Those to try: a minute or four samples, whichever is longer, two longer, and any shorter."""
    step = _step(log)
    least = sum(end - start for start, end in _spans(log, 60)) * 2 * len(log.tracks) / MOST_CELLS
    if before:
        if before < least:
            raise InvalidInput(
                f"is too short for so long a log; the limit is {least + 1:.0f} s.", field="before"
            )
        return [before]
    fitting = [one for one in WINDOWS if one >= max(4 * step, least)] or [WINDOWS[-1]]
    return [one for one in fitting if one >= 60][:3] + [one for one in fitting[::-1] if one < 60]


def _step(log: Log) -> float:
    return min(track.step for track in log.tracks if not track.is_an_event)


def _spans(log: Log, before: int) -> list[tuple[float, float]]:
    """When the log was running. No value holds through a long silence of every tag."""
    readings = [track.times for track in log.tracks if not track.is_an_event]
    size = min(max(before, 2 * _step(log)), WINDOWS[-1])
    # The first and last value in each block of time are enough, and far fewer to sort.
    ends = (np.flatnonzero(np.diff(times // size, prepend=-inf, append=inf)) for times in readings)
    kept = [
        np.r_[times[at[:-1]], times[at[1:] - 1]] for times, at in zip(readings, ends, strict=True)
    ]
    times = np.unique(np.concatenate(kept))
    breaks = np.flatnonzero(np.diff(times) > 10 * size)
    return list(zip(times[np.r_[0, breaks + 1]], times[np.r_[breaks, -1]], strict=True))


def _beginnings(action: Acts) -> tuple[Numbers, Numbers]:
    """The last moment before each action, and before each change of any kind in what it sets."""
    if (state := action.state) is None:
        begun = np.unique(action.times[action.taken & np.isfinite(action.times)]) - 1
        return begun, begun
    moved = np.flatnonzero(np.diff(state.column.values)) + 1
    gaps = state.times[moved] - state.times[moved - 1]
    # A tag that is polled changed at some time since it was last read.
    is_polled = len(moved) < len(state.times) / 2 and 2 * sum(gaps <= 1.5 * state.step) > len(gaps)
    moves = state.times[moved] - (max(state.step, 1) if is_polled else 1)
    return moves[np.isin(state.times[moved], action.times[action.taken])], moves


def extreme(track: Track, side: int, moments: Numbers, seconds: float) -> Numbers:
    """The highest value in the seconds up to each moment, or with a side of -1 the lowest."""
    first, stop = (np.searchsorted(track.times, at, "right") for at in (moments - seconds, moments))
    if not track.is_an_event:  # the value that held when the window opened
        first = np.maximum(first - 1, 0)
    values, pick = np.append(track.column.values, np.nan), np.fmax if side >= 0 else np.fmin
    found = pick.reduceat(values, np.column_stack([first, stop]).ravel())[::2]
    return np.where(stop > first, found, np.nan)


class Episodes:
    def __init__(self, log: Log, before: int) -> None:
        self.before, self.tracks = before, {track.column.heading: track for track in log.tracks}
        self.columns = [track.column for track in log.tracks]
        spans = np.array(_spans(log, before))
        length = float(np.diff(spans).sum())
        self.step = min(max(before / SLICES, length / ENOUGH_MOMENTS), before)
        grid = np.concatenate([np.arange(start + before, end, self.step) for start, end in spans])
        begun, moves = _beginnings(log.action)
        span = spans[np.searchsorted(spans[:, 0], begun, side="right") - 1]
        begun = begun[(begun >= span[:, 0] + before) & (begun <= span[:, 1])]
        self.moments = np.union1d(grid, begun)
        self.taken = np.isin(self.moments, begun)
        self.since = self.moments - np.r_[-inf, moves][np.searchsorted(moves, self.moments)]
        self.usable = self._comparable(log.action.state)
        self.actions = int((self.taken & self.usable).sum())

    def _comparable(self, state: Track | None) -> Mask:
        """The moments at which someone might have acted, to judge by the moments when they did."""
        # An action that closely follows another is part of the same episode, and sees its effects.
        usable: Mask = self.since >= 1.5 * self.before
        if (fresh := usable & self.taken).sum() < holdout.FEWEST_ACTIONS:
            return usable
        usable &= self.since >= np.quantile(self.since[fresh], 0.05, method="lower")
        if state and not state.column.labels:  # nobody slows a pump that is still slowed
            levels = state.at(self.moments)
            low, high = np.nanquantile(levels[fresh], (0.03, 0.97), method="nearest")
            usable &= ~((levels < low) | (levels > high))
        # Nights and shutdowns are far from any action. With them, "running" would be a pattern.
        begun = np.r_[-inf, self.moments[fresh], inf]
        after = np.searchsorted(begun, self.moments)
        distance = np.minimum(begun[after] - self.moments, self.moments - begun[after - 1])
        usable &= distance <= 5 * np.median(np.diff(begun[1:-1]))
        return usable

    def patterns(self, columns: list[Column]) -> tuple[list[Found], int]:
        """Those that hold, and how many more have ended."""
        features = [
            (self._with_quiet(self.tracks[column.heading]), side)
            for column in columns
            for side in ((0,) if column.labels else (1, -1))
        ]
        values = [self._values(*feature)[self.usable] for feature in features]
        whole = Rows(values, self.taken[self.usable])

        def inside(rule: Rule) -> Mask:
            every = [test.passes(self._values(*features[p])) for p, test in rule.items()]
            found: Mask = np.logical_and.reduce(every)
            return found

        along = np.arange(len(whole.taken)) / len(whole.taken)
        stretch = (along * np.clip(self.actions / 2, 12, holdout.MOST_STRETCHES)).astype(int)
        latest = along >= 1 - holdout.LATEST_SHARE
        periods, sides = (along * holdout.PERIODS).astype(int), [side for _, side in features]
        check = _Check(latest | (stretch % 3 == 1), latest, periods, 1, sides, self, inside)
        categories = [len(track.column.labels) for track, _ in features]
        rules, ended = holdout.confirmed(whole, categories, sides, check)
        return [self._described(rule, features, inside(rule), check) for rule in rules], ended

    def spells(self, inside: Mask, *marks: Mask) -> list[Mask]:
        """For each unbroken spell of these moments: whether it has an action, and then each mark.

        A mark is for the usable moments. A spell with none of those only follows an action.
        """
        spell = np.cumsum(inside & ~np.r_[False, inside[:-1]]) * inside
        size, usable = spell.max() + 1, spell[self.usable]
        counts = [np.bincount(spell, self.taken, size)]
        counts += [np.bincount(usable, mark, size) for mark in marks]
        is_counted = np.bincount(usable, minlength=size)[1:] > 0
        return [count[1:][is_counted] > 0 for count in counts]

    def _with_quiet(self, track: Track) -> Track:
        """Events get one more label, which is never shown, for the times when there is none."""
        if not track.is_an_event:
            return track
        labels, hidden = track.column.labels, track.column.hidden
        column = replace(track.column, labels=(*labels, ""), hidden=hidden | {len(labels)})
        return replace(track, column=column)

    def _values(self, track: Track, side: int) -> Numbers:
        if side:
            return extreme(track, side, self.moments, self.before)
        # Of the labels in a window the rarest counts, such as an alarm that came and went.
        column, count = track.column, len(track.column.labels)
        seen = column.values if track.is_an_event else track.at(self.moments)
        order = np.argsort(-np.bincount(seen[~np.isnan(seen)].astype(int), minlength=count))
        ranks = np.append(np.argsort(order), np.nan)[
            np.nan_to_num(column.values, nan=-1).astype(int)
        ]
        ranked = replace(track, column=replace(column, values=ranks))
        rarest = np.nan_to_num(extreme(ranked, 1, self.moments, self.before), nan=-1).astype(int)
        found: Numbers = np.append(order, count - 1 if track.is_an_event else np.nan)[rarest]
        return found

    def _described(
        self, rule: Rule, features: list[tuple[Track, int]], inside: Mask, check: Holdout
    ) -> Found:
        tests = [(features[place][0].column, rule[place]) for place in sorted(rule)]
        acted, held = self.spells(inside, check.held)
        others = self.usable & ~inside
        other_actions = int((others & self.taken).sum())
        other_times = max(round(others.sum() * self.step / self.before), other_actions, 1)
        begun = self.moments[inside & self.usable & self.taken]
        tracks = {features[p][0].column.heading: features[p][0] for p in sorted(rule)}
        return tests, Finding(
            conditions=as_conditions(tests),
            rows=len(acted),
            taken=int(acted.sum()),
            log_rows=len(acted) + other_times,
            log_taken=int(acted.sum()) + other_actions,
            held_out_rows=int(held.sum()),
            held_out_taken=int(acted[held].sum()),
            chart=[self._around(one, begun) for one in tracks.values() if not one.column.labels],
        )

    def _around(self, track: Track, begun: Numbers) -> Profile:
        """The reading from two windows before these actions until one after them."""
        points, step = [], self.before / SLICES
        for seconds in step * np.arange(-2 * SLICES, SLICES + 1):
            lows, highs = (extreme(track, side, begun + seconds, step) for side in (-1, 1))
            if not np.isnan(values := track.at(begun + seconds)).all():
                figures = map(np.nanquantile, (lows, values, highs), (0.1, 0.5, 0.9))
                low, median, high = (float(f"{figure:.5g}") for figure in figures)
                points.append(Point(seconds=round(seconds, 1), low=low, median=median, high=high))
        column = track.column
        return Profile(field=column.heading.key, unit=column.unit, bars=[], around=points)


@dataclass(frozen=True)
class _Check(Holdout):
    """Moments of the grid are no independent cases, so only actions and spells are counted."""

    sides: list[int]
    episodes: Episodes
    inside_at_every_moment: Callable[[Rule], Mask]

    def confirms(self, rule: Rule, rows: Rows, among: Mask) -> bool:
        """By luck, an action falls inside the rule as often as any moment does that is like it."""
        inside, chosen = rows.inside(rule), self.held & among
        (acted,) = self.episodes.spells(ever_inside := self.inside_at_every_moment(rule))
        if acted.sum() < FEWEST_SPELLS or inside.mean() > MOST_USUAL:
            return False
        taken, period = chosen & rows.taken, self.period
        hits, actions = (taken & inside).sum(), taken.sum()
        bursts = _burstiness(ever_inside, np.flatnonzero(self.episodes.usable)[taken])
        by_period = np.bincount(period, chosen & inside) / np.bincount(period, chosen).clip(1)
        # An effect that has faded tells how long ago the last action was, and so that the next is
        # due. So each action is also compared with the moments that had waited at least as long.
        waited = self.episodes.since[self.episodes.usable]
        order = np.flatnonzero(chosen)[np.argsort(-waited[chosen])]
        by_wait = inside[order].cumsum() / np.arange(1, len(order) + 1)
        tests = (by_period[period[taken]], holdout.MOST_CHANCE), (by_wait[taken[order]], 0.02)
        for shares, most in tests:
            luck = shares.sum() / max(actions, 1)
            is_raised = hits * (1 - luck) > holdout.LEAST_ODDS_RATIO * (actions - hits) * luck
            if not is_raised or at_least(hits / bursts, actions / bursts, luck) >= most:
                return False
        return True

    def trimmed(self, rule: Rule, rows: Rows, among: Mask) -> Rule:
        """Without any test that only cuts off a few spells in which nobody happened to act."""
        while len(rule) > 1:
            chances = {place: self._chance_of(place, rule, rows, among) for place in rule}
            # A tag's highest value comes just before its lowest. A test of both would only say
            # that the tag was moving, and the gate would read it as a narrow range.
            highs = [place for place in rule if self.sides[place] > 0 and place + 1 in rule]
            clashing = [*highs, *(place + 1 for place in highs)]
            weakest = max(clashing or chances, key=chances.__getitem__)
            if not clashing and chances[weakest] < 1e-4:
                break
            rule = {place: test for place, test in rule.items() if place != weakest}
        return rule

    def _chance_of(self, place: int, rule: Rule, rows: Rows, among: Mask) -> float:
        """Fisher's test of the spells that one test keeps against those that it cuts off."""
        inside = rows.inside(rule) & among
        cut_off = rows.inside(rule, without=place) & among & ~inside & ~np.isnan(rows.values[place])
        # Runs of rows end at an action, and at a gap in the usable moments.
        is_first = np.diff(np.flatnonzero(self.episodes.usable), prepend=-2) > 1
        run = np.cumsum(is_first | (np.diff(inside + 2 * cut_off, prepend=0) != 0))
        if rule[place].passes(rows.values[place]).mean() > 0.5:
            # What is usual may be missing just after an action, as that action's effect.
            cut_off &= ~np.isin(run, run[is_first])
        runs = [len(np.unique(run[some])) for some in (inside, cut_off)]
        acted = [len(np.unique(run[some & rows.taken])) for some in (inside, cut_off)]
        return float(hypergeom.sf(acted[0] - 1, sum(runs), sum(acted), runs[0])) if runs[1] else 1

    def shows_it_ended(self, rule: Rule, rows: Rows, among: Mask) -> bool:
        acted, lately = self.episodes.spells(self.inside_at_every_moment(rule), self.latest)
        return holdout.has_ended(acted[~lately], acted[lately])


def _burstiness(inside: Mask, actions: np.ndarray) -> float:
    """How many actions count as one, because a spell that takes in one takes in its neighbours."""
    centred, acted = inside - inside.mean(), np.bincount(actions, minlength=len(inside)) * 1.0
    alike, pairs = (correlate(one, one, method="fft")[len(one) - 1 :] for one in (centred, acted))
    lasts = np.argmax(alike <= 0)  # further apart than this, moments are as good as independent
    return 1 + 2 * float(alike[1:lasts] @ pairs[1:lasts]) / max(alike[0] * len(actions), 1)
