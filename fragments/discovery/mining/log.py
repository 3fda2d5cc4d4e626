"""Makes a log of an export's cells: the action, and a track of values for each column or tag."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from audit.refusals import InvalidInput, quoted
from fragments.conditions import fields, spelling
from fragments.conditions.vocabulary import NO_TERMS, Vocabulary, loosely, normalise
from fragments.discovery.logs import Tag, Why
from fragments.discovery.mining import columns, exports, headings
from fragments.discovery.mining.columns import Column, Mask, Numbers
from fragments.discovery.mining.exports import Cells, Source
from fragments.discovery.mining.headings import Heading

_SAYS_NOTHING = {"action", "actions", "operator_action", "action_taken", "event", "activity"}
_TRENDS = {"rises": "rose", "falls": "fell", "changes": "changed"}
QUICKEST_JOB = 15  # seconds; rows that come more often than this are samples


@dataclass(frozen=True)
class Track:
    """A column's values in the order of their times. With no clock, a time is a row's number."""

    column: Column
    times: Numbers
    is_an_event: bool = False  # otherwise each value holds until the next
    is_filled: Mask | bool = True

    def in_series(self) -> "Track":
        """Without the rows that have no time, or whose empty cell means that nothing changed."""
        if (kept := np.isfinite(self.times) & self.is_filled).all():
            return self
        column = replace(self.column, values=self.column.values[kept])
        return Track(column, self.times[kept], self.is_an_event)

    @cached_property
    def step(self) -> float:
        """The usual time from one value to the next."""
        gaps = np.diff(self.times)
        return float(np.median(gaps[gaps > 0])) if gaps.any() else np.inf

    def at(self, moments: Numbers) -> Numbers:
        if moments is self.times:  # rows of one table, several of which may have the same time
            return self.column.values
        latest = np.searchsorted(self.times, moments, side="right") - 1
        return np.where(latest >= 0, self.column.values[latest], np.nan)


@dataclass(frozen=True)
class Acts:
    words: str  # such as "eased off"
    times: Numbers
    taken: Mask  # at each of those times
    state: Track | None  # what the action changes, where the log says


@dataclass
class Log:
    rows: int
    time_column: str
    is_a_series: bool
    action: Acts = field(init=False)
    tracks: list[Track] = field(default_factory=list)
    left_out: dict[Heading, Why] = field(default_factory=dict)
    place: dict[str, str] = field(default_factory=dict)  # identity fields that never change


def parts_of(action: str) -> tuple[str, str, str]:
    """The name of its column or tag, and then either its value or its trend."""
    name, _, value = (part.strip() for part in action.partition("="))
    if name and normalise(value):
        return name, value, ""
    if parts := re.fullmatch(rf"(?i)(.+?)\s+({'|'.join(_TRENDS)})", action.strip()):
        return parts[1], "", parts[2].lower()
    raise InvalidInput(
        f"is {quoted(action)}; write it as COLUMN=VALUE, or as TAG rises, falls or changes.",
        field="action",
    )


class Reader:
    """Reads the files at once. Call `log` or `tags`, once."""

    def __init__(
        self,
        sources: Sequence[Source],
        action: str = "",
        *,
        events: Sequence[Source] = (),
        long: str = "",
        ignore: Sequence[str] = (),
        include: Sequence[str] = (),
        vocabulary: Vocabulary = NO_TERMS,
    ) -> None:
        self.name, self.value, self.trend = parts_of(action) if action else ("", "", "")
        self.export = exports.gather(sources, self.name, long)
        if not self.export.rows:
            raise InvalidInput("The log has a header, but no rows.")
        every, self.export.cells = self.export.cells, []
        journal = exports.gather(events, self.name, may_be_long=False).cells
        every += [replace(one, is_an_event=True) for one in journal]
        if events and any(one.stamps is None for one in every):
            raise InvalidInput("Events are joined by time, so every file needs a column of times.")
        named = headings.read_headings([one.name for one in every], [one.unit for one in every])
        self.cells = dict(zip(named, every, strict=True))
        included = {headings.find_heading(named, name, "include") for name in include}
        self.disclosure = headings.Disclosure(included, vocabulary)
        self.unread = {one: Why.UNNAMED for one in named if not one.text}
        self.unread |= {headings.find_heading(named, n, "ignore"): Why.IGNORED for n in ignore}
        stamps = {id(one.stamps): one.stamps for one in every if one.stamps is not None}
        self.clock = exports.Clock([*stamps.values()])
        self.marks = {min(m) for one in every if (m := columns.marks_in(one.texts)[0])}
        self._last_order: tuple[object, Numbers, np.ndarray] | None = None

    def log(self, before: int | None = None) -> Log:
        """`before` says how to read it: 0 as a table of jobs, and more as a time series."""
        in_journal = [one for one, cells in self.cells.items() if cells.is_an_event]
        among = in_journal if headings.called(in_journal, self.name) else list(self.cells)
        heading = self._heading_of_action(among)
        cells = self.cells[heading]
        texts, times = self._in_order(cells)
        has_a_clock = cells.stamps is not None and len(times) > 0 and times[0] < times[-1]
        log = Log(self.export.rows, self.export.time_column if has_a_clock else "", False)
        read = self._trend if self.trend else self._value
        log.action = read(heading, texts, times)
        needs_a_series = bool(self.trend or in_journal or before)
        if needs_a_series and not has_a_clock:
            raise InvalidInput(
                f"needs to know when each {quoted(heading.text)} was, but no column of dates and "
                "times says so.",
                field="action",
            )
        if not cells.is_an_event:  # a journal's other entries may be cues
            del self.cells[heading]
        self._read_tracks(log, log.action.times[log.action.taken] if cells.is_an_event else None)
        log.is_a_series = needs_a_series or (before is None and has_a_clock and _is_sampled(log))
        if log.is_a_series:
            _check_series(log)
        elif log.action.taken.all():
            raise InvalidInput(
                "is in every row; the log also needs the times when it was not taken.",
                field="action",
            )
        return log

    def tags(self) -> list[Tag]:
        """Every column or tag that could be the action. Those that change in steps come first."""
        log = Log(self.export.rows, self.export.time_column, False)
        self._read_tracks(log)
        most = max((len(track.times) for track in log.tracks), default=0)
        found = []
        for track in log.tracks:
            column, name = track.column, track.column.heading.text
            shown = [
                f"{name}={label}"
                for place, label in enumerate(column.labels)
                if spelling.opposite(label) == "false"
                or (track.is_an_event and place not in column.hidden)
            ]
            steps = np.diff(column.values[~np.isnan(column.values)])
            trends = {"falls": steps < 0, "rises": steps > 0}
            if column.labels:
                trends = {} if shown or track.is_an_event else {"changes": steps != 0}
            if log.time_column and np.count_nonzero(steps) < most / 10:
                shown += [f"{name} {trend}" for trend, seen in trends.items() if seen.any()]
            found.append(Tag(name=name, actions=shown[:12]))
        return sorted(found, key=lambda tag: not tag.actions)

    def _heading_of_action(self, among: list[Heading]) -> Heading:
        name = self.name
        if not (self.export.is_long or headings.called(among, name)):
            for one in among:
                if (self.cells[one].texts.str.to_lowercase() == name.lower()).any():
                    raise InvalidInput(
                        f"is needed, since the log seems to have a row for each tag, named in "
                        f"{quoted(one.text)}; give its three columns as TIME,TAG,VALUE.",
                        field="long",
                    )
        heading = headings.find_heading(among, name, "action")
        if headings.plainly_says_who(heading, self.value):
            raise InvalidInput(
                "names a person or a crew. Metis looks for what is done, never for who does it.",
                field="action",
            )
        return heading

    def _in_order(self, cells: Cells) -> tuple[pl.Series, Numbers]:
        """Rows with no time come first. The columns of one table get the very same times."""
        if self._last_order is None or self._last_order[0] is not cells.stamps:
            times = np.arange(float(len(cells.texts)))
            if cells.stamps is not None:
                times = np.nan_to_num(self.clock.seconds(cells.stamps), nan=-np.inf)
            order = np.argsort(times, kind="stable")
            self._last_order = cells.stamps, times[order], order
        return cells.texts.gather(self._last_order[2]), self._last_order[1]

    def _read_tracks(self, log: Log, without_events_at: Numbers | None = None) -> None:
        for heading in list(self.cells):
            cells = self.cells.pop(heading)  # so that its text is freed once it has been read
            texts, times = self._in_order(cells)
            column = self.unread.get(heading) or self._column(heading, texts, cells.is_an_event)
            if isinstance(column, Why):
                log.left_out[heading] = column
            elif cells.is_an_event:
                other = ~np.isin(times, [] if without_events_at is None else without_events_at)
                column = replace(column, values=column.values[other])
                log.tracks.append(Track(column, times[other], is_an_event=True))
            elif len(column.labels) == 1 and not np.isnan(column.values).any():
                log.left_out[heading] = Why.CONSTANT
                if heading.key in fields.IDENTITY and not column.hidden:
                    log.place[heading.key] = column.labels[0]
            else:
                is_filled = (texts != "").fill_null(False).to_numpy()
                log.tracks.append(Track(column, times, is_filled=is_filled))

    def _column(self, heading: Heading, texts: pl.Series, is_an_event: bool) -> Column | Why:
        if heading.text == self.export.time_column or exports.holds_times(texts):
            return Why.TIME
        if is_an_event:
            return columns.categories(heading, texts, self.disclosure)
        column = columns.read_column(heading, texts, self.disclosure, self.marks)
        is_a_count = column == Why.IDS or (isinstance(column, Column) and not column.labels)
        return Why.TIME if heading.names_a_clock and is_a_count else column

    def _value(self, heading: Heading, texts: pl.Series, times: Numbers) -> Acts:
        value, seen = self.value, texts.drop_nulls().unique().to_list()
        is_a_switch, wanted = spelling.opposite(value), loosely(normalise(value))
        same = [
            cell
            for cell in seen
            if loosely(normalise(cell)) == wanted or (is_a_switch and spelling.is_same(value, cell))
        ]
        if not same:
            values = sorted(set(seen) - {""})
            may_list = 0 < len(values) <= 12 and all(
                spelling.opposite(one) or self.disclosure.allows(heading, one) for one in values
            )
            hint = f"it has {', '.join(map(quoted, values))}" if may_list else "check its spelling"
            raise InvalidInput(
                f"is in no row: {quoted(heading.text)} is never {quoted(value)}; {hint}.",
                field="action",
            )
        name, said = " ".join(heading.words), value.replace("_", " ")
        words = said if heading.key in _SAYS_NOTHING else f"{name}: {said}"
        if spelling.is_same("true", value) or normalise(value) == "x":
            words = name
        if texts.has_nulls():  # it is in only some of the files
            texts, times = texts.drop_nulls(), times[texts.is_not_null().to_numpy()]
        taken = texts.is_in(same).to_numpy()
        if self.cells[heading].is_an_event or taken.all():
            return Acts(words, times, taken, None)
        # A status such as "Bad" does not say that the action has stopped.
        is_known = ~texts.is_in([cell for cell in seen if cell and columns.is_blank(cell)])
        state = Track(Column(heading, taken.astype(float)), times, is_filled=is_known.to_numpy())
        return Acts(words, times, taken, state.in_series())

    def _trend(self, heading: Heading, texts: pl.Series, times: Numbers) -> Acts:
        # A set point is read as a measurement, even one that is only ever 0 or 1.
        plain = replace(heading, key="setting", unit=heading.unit or "%")
        column = columns.read_column(plain, texts, self.disclosure, self.marks)
        if isinstance(column, Why):
            why = "never changes" if column == Why.CONSTANT else "holds no setting that can be read"
            raise InvalidInput(f"is in no row: {quoted(heading.text)} {why}.", field="action")
        if column.labels and self.trend != "changes":
            raise InvalidInput(
                f"needs numbers, but {quoted(heading.text)} holds words; write TAG=VALUE, or TAG "
                "changes.",
                field="action",
            )
        state = Track(column, times, is_filled=~np.isnan(column.values)).in_series()
        values = state.column.values
        steps = np.diff(values, prepend=values[:1])
        # A position that is measured, and not set, jitters between its real moves.
        jitter = 8 * np.median(np.abs(steps))
        if not column.labels and np.abs(steps).max() > jitter:
            steps[np.abs(steps) <= jitter] = 0
            state = Track(replace(column, values=values[0] + steps.cumsum()), state.times)
        taken = {"rises": steps > 0, "falls": steps < 0, "changes": steps != 0}[self.trend]
        return Acts(f"{heading.name} {_TRENDS[self.trend]}", state.times, taken, state)


def _is_sampled(log: Log) -> bool:
    """Whether rows are samples of a running process, where jobs would each be a fresh start."""
    times, taken, tracks = log.action.times, log.action.taken, log.tracks
    if any(track.times is not times and len(track.times) > 1.1 * len(times) for track in tracks):
        return True  # the action is logged only when it changes
    gaps = np.diff(times[np.isfinite(times)])
    usual = np.median(gaps)
    if not (np.abs(gaps - usual) < usual / 2).mean() > 2 / 3:
        return False
    if usual > QUICKEST_JOB and Why.IDS in log.left_out.values():
        return False  # jobs have numbers
    readings = (track.column.values for track in tracks if not track.column.labels)
    lasting = [columns.persistence(one[~np.isnan(one)]) > 0.5 for one in readings]
    action_lasts = columns.persistence(taken) > 0.75
    return bool(usual <= QUICKEST_JOB or action_lasts or 2 * sum(lasting) > len(lasting))


def _check_series(log: Log) -> None:
    log.tracks = [track.in_series() for track in log.tracks]
    readings = [track for track in log.tracks if len(track.times) and not track.is_an_event]
    for track in readings:
        clashes = (np.diff(track.times) == 0) & (np.abs(np.diff(track.column.values)) > 0)
        if clashes.sum() > max(len(track.times) / 3, 10):
            raise InvalidInput(
                f"{quoted(track.column.heading.text)} has several values at the same time. Export "
                "one machine at a time, and with the seconds in each time."
            )
    if not readings:
        raise InvalidInput("The log has no readings that change, besides the action.")
    begun = log.action.times[log.action.taken]
    start, end = min(one.times[0] for one in readings), max(one.times[-1] for one in readings)
    if len(begun) and not ((begun >= start) & (begun <= end)).any():
        raise InvalidInput(
            "is never within the time of the readings; check their dates and time zones.",
            field="action",
        )
