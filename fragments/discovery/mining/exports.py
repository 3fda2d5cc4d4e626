"""Gathers the cells of an export's files, as a column for each heading or tag, with their times.

A wide table has a row for each moment or job. A long one has a row for each tag and moment.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import chain
from math import isnan, nan

import polars as pl

from audit.refusals import InvalidInput, quoted
from fragments.conditions import fields
from fragments.discovery import logs
from fragments.discovery.mining import headings
from fragments.discovery.mining.columns import Numbers, looked_up, sample
from fragments.discovery.mining.headings import Heading
from fragments.formats.values import ORDERS, Order, WrittenMoment, is_a_time_of_day, moment_in

# What exports call the columns of a long table, in the order of preference.
_TAG = (
    "tag(name|id|path)?|field|(pi)?point(name|id)?",
    "(item|node|entity|sensor|signal|variable|var|parameter|metric|channel|attribute)(id|name)?",
    "measurement|name",
)
_VALUE = ("value", "(tag|var|numeric|raw)value|val|reading|wert|state")
_QUALITY = ("(opc|data)?quality(code)?", "status(code)?")
_UNIT = ("(eng|engineering)?units?|uom|unitofmeasure(ment)?",)

Batch = tuple[list[str], pl.DataFrame]  # a file's header, and the text of some of its rows


@dataclass
class Source:
    batches: Iterator[Batch]
    rows: int = 0  # where that is known before the file is read
    name: str = ""  # the file's, without its ending


@dataclass
class Cells:
    """One column or tag. A cell is null where its file has no such column."""

    name: str
    unit: str
    texts: pl.Series
    stamps: pl.DataFrame | None  # see `_stamps`; the columns of a wide table share theirs
    is_an_event: bool = False


@dataclass
class Export:
    cells: list[Cells] = field(default_factory=list)
    rows: int = 0
    time_column: str = ""
    is_long: bool = False


def long_columns(header: Sequence[str], named: str = "") -> list[Heading] | None:
    """The columns of the tag and the value, then of the time if the user named all three."""
    found = headings.read_headings(header)
    if not named:
        tag, value = _headed(found, _TAG), _headed(found, _VALUE)
        return [tag, value] if tag and value else None
    if len(names := named.split(",")) != 3:
        raise InvalidInput(f"is {quoted(named)}; write it as TIME,TAG,VALUE.", field="long")
    time, tag, value = (headings.find_heading(found, name, "long") for name in names)
    return [tag, value, time]


def gather(
    sources: Sequence[Source], action: str, long: str = "", *, may_be_long: bool = True
) -> Export:
    """`action` is the name of its column or tag. A table that has such a column is wide."""
    export, frames, units = Export(), [], dict[str, str]()
    tags: dict[str, list[pl.DataFrame]] = defaultdict(list)
    expected = sum(source.rows for source in sources)
    for source in sources:
        batches = _tagged(source, action) if may_be_long and not long else source.batches
        header, first = next(batches)
        first, rest = _stripped(first), (_stripped(batch) for _, batch in batches)
        has_units = first.height and headings.is_a_row_of_units(first.row(0))
        named = headings.read_headings(header, first.row(0) if has_units else ())
        first = first.slice(1) if has_units else first
        pair = long_columns(header, long)
        clock = pair[2:] if pair and long else _time_columns(named, first)
        if clock and any(map(_SPREADSHEET_DAY.fullmatch, first[:100, clock[0].place])):
            clock[0] = replace(clock[0], unit=clock[0].unit or _SINCE_1900)
        if pair and not long:
            # "Name" may head a column of people, unless the action is one of the names.
            names = first[:, pair[0].place].str.to_lowercase()
            is_of_tags = pair[0].words != ("name",) or export.is_long or action.lower() in names
            if not (may_be_long and clock and is_of_tags) or headings.called(named, action):
                pair = None
        logs.check_log_size(columns=len(named), rows=expected, is_long=bool(pair))
        export.time_column = export.time_column or (clock[0].text if clock else "")
        export.is_long |= bool(pair)
        for batch in chain([first], rest):
            export.rows += batch.height
            stamps = _stamps(batch, clock)
            if pair:
                for tag, (part, unit) in _by_tag(batch, stamps, named, *pair[:2]):
                    tags[tag].append(part)
                    units[tag] = units.get(tag) or unit
            else:
                units |= {_name(one, named): one.unit for one in named}
                batch.columns = [_name(one, named) for one in named]
                frames.append(batch.hstack(stamps))
            logs.check_log_size(columns=len(units), rows=export.rows, is_long=export.is_long)
    if frames:
        wide = pl.concat(frames, how="diagonal")
        stamps = wide.select(_HOUR, _SECONDS) if _HOUR in wide.columns else pl.DataFrame()
        for name in wide.drop(stamps.columns).columns:
            text, own = name.partition("\n")[0], stamps if stamps.width else None
            export.cells.append(Cells(text, units[name], wide[name], own))
    for tag, parts in tags.items():
        whole = pl.concat(parts)
        export.cells.append(Cells(tag, units[tag], whole["text"], whole.drop("text")))
    return export


def _tagged(source: Source, action: str) -> Iterator[Batch]:
    """A file of just times and values, perhaps with a quality and a unit, is named for its tag."""
    for header, batch in source.batches:
        named = headings.read_headings(header)
        known = [_headed(named, spellings) for spellings in (_VALUE, _QUALITY, _UNIT)]
        if known[0] and len({*named} - {*known}) == 1 and not headings.called(named, action):
            yield [*header, "Tag"], batch.with_columns(tag=pl.lit(source.name))
        else:
            yield header, batch


def _stripped(batch: pl.DataFrame) -> pl.DataFrame:
    return batch.select(pl.all().str.strip_chars(" \t\0\xa0"))  # fixed widths leave NULs


def _name(heading: Heading, among: list[Heading]) -> str:
    """Files are joined by their headings, so a repeated heading gets its place after it."""
    is_repeated = any(one.text == heading.text for one in among[: heading.place])
    return f"{heading.text}\n{heading.place * is_repeated}"


def _headed(named: list[Heading], spellings: Sequence[str]) -> Heading | None:
    return next(
        (h for one in spellings for h in named if re.fullmatch(one, "".join(h.words))), None
    )


def _by_tag(
    batch: pl.DataFrame, stamps: pl.DataFrame, named: list[Heading], tag: Heading, value: Heading
) -> Iterator[tuple[str, tuple[pl.DataFrame, str]]]:
    """Each tag's rows and unit. A column that names the machine or its place counts as a tag."""
    others = [one for one in named if one not in (tag, value)]
    quality, unit = (_headed(others, spellings) for spellings in (_QUALITY, _UNIT))
    texts = batch[:, value.place].replace("", "n/a")
    if quality:
        texts = texts.set(~_is_good(batch[:, quality.place]), "n/a")
    rows = stamps.with_columns(
        text=texts, tag=batch[:, tag.place], unit=batch[:, unit.place] if unit else pl.lit("")
    )
    # This drops footers, repeated headers and InfluxDB's annotations, which have no time.
    is_data = stamps[_SECONDS].is_not_null() & (batch[:, tag.place] != "")
    for (name,), part in rows.filter(is_data).partition_by("tag", as_dict=True).items():
        yield name, (part.drop("tag", "unit"), part["unit"][0] or value.unit)
    for one in others:
        if one.key in fields.IDENTITY and one != unit:
            part = stamps.with_columns(text=batch[:, one.place]).filter(is_data)
            yield one.text, (part.filter(pl.col("text").ne_missing(pl.col("text").shift())), "")


def _is_good(quality: pl.Series) -> pl.Series:
    """Classic OPC says good with 192 to 219, and bad with 0, which to other systems means good."""
    said = quality.drop_nulls().unique().to_list()
    good = [one for one in said if re.match(r"(?i)good|ok\b|(19[2-9]|2[01]\d)$", one)]
    usual = [one for one in quality.mode() if not re.search("(?i)bad|uncertain|fail", one)]
    return quality.is_in([*(good or usual), ""])


# Reads times. Only each distinct hour is read as a date, so a million times take under a second.

_HOUR, _SECONDS = "hour", "seconds"
_PAST_THE_HOUR = r":\d\d(?::\d\d(?:[.,]\d+)?)?"
_SPREADSHEET_DAY, _SINCE_1900 = re.compile(r"[345]\d{4}[.,]\d{5,}"), "days since 1900"
_SECONDS_IN = {"ms": 0.001, "min": 60, "h": 3_600, "d": 86_400}


def holds_times(cells: pl.Series) -> bool:
    some = sample(cells.head(3_000))
    return 2 * sum(bool(moment_in(cell)) or is_a_time_of_day(cell) for cell in some) > len(some)


def _time_columns(named: list[Heading], batch: pl.DataFrame) -> list[Heading]:
    """The column of dates, and that of the time of day where that is apart. Or one of numbers."""
    first = {one: (sample(batch[:100, one.place]) or [""])[0] for one in named}
    timed = [one for one in named if holds_times(batch[:, one.place])]
    of_day = [one for one in timed if is_a_time_of_day(first[one])]
    if dated := [one for one in timed if one not in of_day]:
        # InfluxDB's `_start` and `_stop` come before `_time`.
        best = max(dated, key=lambda one: (one.names_a_clock, batch[:, one.place].n_unique() > 1))
        return [best] if ":" in first[best] else [best, *of_day[:1]]
    return [one for one in named if one.names_a_clock and re.fullmatch(r"[\d.,]+", first[one])][:1]


def _stamps(batch: pl.DataFrame, clock: list[Heading]) -> pl.DataFrame:
    """Each time as the text of its whole hour, and the seconds since. A number has no hour."""
    if not clock:
        return pl.DataFrame()
    text = pl.concat_str(pl.nth([one.place for one in clock]), separator=" ")
    hour, past = text.str.replace(_PAST_THE_HOUR, ":00"), text.str.extract(_PAST_THE_HOUR, 0)
    minutes, seconds = past.str.slice(1, 2), past.str.slice(4).str.replace(",", ".")
    number = 60 * minutes.cast(float) + seconds.cast(float, strict=False).fill_null(0)
    number = number.fill_null(pl.when(text.str.contains(r"^\d|\d{4}$")).then(0.0))
    if batch.height and not holds_times(batch.head(100).select(text).to_series()):
        hour, number = pl.lit(""), text.str.replace(",", ".").cast(float, strict=False)
        usual = batch.select(number.median()).item() or 0
        # Time since 1970 may be counted in milliseconds, microseconds or nanoseconds.
        scale = next((1_000.0**-n for n in (3, 2, 1) if usual > 1e8 * 1_000**n), 1)
        if clock[0].unit == _SINCE_1900:
            number, scale = number - 25_569, 86_400
        number = (number * _SECONDS_IN.get(clock[0].unit, scale)).round(3)
    return batch.select(hour.cast(pl.Categorical).alias(_HOUR), number.alias(_SECONDS))


class Clock:
    """Settles for all of a log's files which number is the day, and whether zones can be used."""

    def __init__(self, every_stamps: Sequence[pl.DataFrame]) -> None:
        hours = {hour for stamps in every_stamps for hour in stamps[_HOUR].unique().drop_nulls()}
        moments = {hour: moment for hour in hours if (moment := moment_in(hour))}
        # A time with no zone is the plant's own, and can only be compared with others as written.
        is_zoned = all(moment.zone for moment in moments.values())
        either = (
            {hour: _seconds(moment, order, is_zoned) for hour, moment in moments.items()}
            for order in ORDERS
        )
        # Reading 03/04 the wrong way round throws a log's days all over the year.
        self._hours = min(either, key=lambda one: _scatter(one.values()))
        self._hours[""] = 0

    def seconds(self, stamps: pl.DataFrame) -> Numbers:
        """NaN where a cell holds no time."""
        past_the_hour: Numbers = stamps[_SECONDS].to_numpy()
        return looked_up(stamps[_HOUR], self._hours) + past_the_hour


def _seconds(moment: WrittenMoment, order: Order, is_zoned: bool) -> float:
    """Since 1970."""
    try:
        days = (moment.date.read(moment.date.evident_order or order) - date(1970, 1, 1)).days
    except ValueError:
        return nan
    minutes = 60 * moment.time.hour if moment.time else 0
    if is_zoned and (zone := re.search(r"([+-])(\d\d?):?(\d\d)?", moment.zone)):
        minutes -= int(f"{zone[1]}1") * (60 * int(zone[2]) + int(zone[3] or 0))
    return 86_400 * days + 60 * minutes


def _scatter(seconds: Iterable[float]) -> float:
    known = [one for one in seconds if not isnan(one)]
    return max(known, default=0) - min(known, default=0)
