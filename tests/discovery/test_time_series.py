"""Historians' exports as they come, and what is found before an action in them."""

import io
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from openpyxl import Workbook

from audit.refusals import InvalidInput, TooLarge
from fragments.discovery import logs
from metis_site.insight import log_files, log_mining
from tests.discovery.historian import (
    AMPS,
    CASING,
    FLOW,
    SLOWED,
    SUCTION,
    as_file,
    at_random,
    cues,
    drifting,
    export,
    mined,
    planted,
    rows_of,
)

SENSORS = {name: values for name, values in drifting(0, 9_000).items() if name in (CASING, FLOW)}
ACTIONS = planted(SENSORS)
EXPORT, READINGS = export(SENSORS, ACTIONS), export(SENSORS)
HOT = [{"casing": {"above": 65, "unit": "°C"}}]
TIME, TAG, VALUE = map(pl.col, EXPORT.columns)


def sides(findings):
    """Whether each pattern's readings are high or low."""
    return sorted(
        [(name, bool({"above", "min"} & {*bounds})) for name, bounds in cue.items()]
        for cue in cues(findings)
    )


@pytest.mark.parametrize(
    ("habit", "name", "window"),
    [
        ({"cue": CASING}, "casing", 60),
        ({"cue": AMPS, "lasts": (2, 4)}, "amps", 60),
        ({"cue": SUCTION, "jump": -5}, "suction", 60),
        ({"cue": FLOW}, "flow", 60),
        ({"cue": AMPS, "lasts": (2, 4), "delay": (70, 110), "apart": 500}, "amps", 120),
        ({"cue": AMPS, "lasts": (2, 4), "apart": 90}, "amps", 30),
    ],
)
def test_the_cue_is_found_and_the_effect_is_not(habit, name, window):
    sensors = drifting(1)
    found = mined(export(sensors, planted(sensors, **habit)))
    assert (sides(found), found.before) == ([[(name, "jump" not in habit)]], window)


@pytest.mark.parametrize("needs_both", [True, False])
def test_two_cues_make_one_pattern_if_both_are_needed_and_else_two(needs_both):
    sensors, actions, random = drifting(2, 40_000), [], np.random.default_rng(0)
    for at in range(200, 39_000, 300):
        is_hot, is_starved = [(1, 0), (0, 1), (1, 1)][random.integers(2 + needs_both)]
        sensors[CASING][at : at + 50] += 6 * is_hot
        sensors[SUCTION][at : at + 50] -= 0.4 * is_starved
        if is_hot + is_starved > needs_both and random.random() < 0.8:
            actions.append(at + random.integers(5, 30))
    hot, starved = ("casing", True), ("suction", False)
    wanted = [[hot, starved]] if needs_both else [[hot], [starved]]
    assert sides(mined(export(sensors, np.array(actions)))) == wanted


def test_a_cue_that_comes_like_clockwork_is_found_if_it_is_sometimes_ignored():
    sensors, starts = drifting(1), np.arange(100, 19_800, 300)
    for at in starts:
        sensors[CASING][at : at + 45] += 6
    actions = starts[np.random.default_rng(0).random(len(starts)) < 0.85] + 5
    assert sides(mined(export(sensors, actions))) == [[("casing", True)]]


@pytest.mark.parametrize("seconds", [40, 150])
def test_an_effect_that_has_faded_is_no_cue_for_the_next_action(seconds):
    actions = planted(sensors := drifting(2), None)
    for at in actions:
        sensors[CASING][at:] -= 5 * np.exp(-np.arange(20_000 - at) / seconds)
    assert mined(export(sensors, actions)).patterns == []


def test_a_reading_that_rises_through_its_bound_is_given_no_narrow_range():
    sensors = drifting(1)
    actions = planted(sensors, delay=(2, 6), lasts=(6, 12))
    (cue,) = cues(mined(export(sensors, actions, step=10)))
    assert {*cue["casing"]} == {"above", "unit"}


@pytest.mark.parametrize("seed", range(3))
def test_actions_at_random_times_give_no_pattern(seed):
    found = at_random(seed)
    assert (found.patterns, found.is_too_rare) == ([], False)


def test_spells_are_counted_and_the_chart_shows_the_reading_around_the_action():
    (pattern,) = mined(EXPORT, before=60).patterns
    assert len(ACTIONS) - 2 <= pattern.taken == pattern.log_taken <= len(ACTIONS) < pattern.rows
    medians = {point.seconds: point.median for point in pattern.chart[0].around}
    assert (min(medians), max(medians)) == (-120, 60)
    assert medians[-60] < 64 < medians[0]


def wide(frame):
    return frame.pivot("TagName", index="Timestamp", values="Value")


def workbook(frame):
    book, saved = Workbook(), io.BytesIO()
    for row in [frame.columns, *frame.with_columns(VALUE.cast(float)).rows()]:
        book.active.append(row)
    book.save(saved)
    return "export.xlsx", saved.getvalue()


def spoilt(text, **columns):
    """Every seventh reading is bad."""
    is_bad = (pl.int_range(pl.len()) % 7 == 0) & (TAG != "Speed SP")
    columns = {"Value": (text, VALUE)} | columns
    marked = {
        name: pl.when(is_bad).then(pl.lit(bad)).otherwise(good)
        for name, (bad, good) in columns.items()
    }
    return as_file(EXPORT.with_columns(**marked))


def influx():
    frame = EXPORT.select(
        result=pl.lit(""),
        _start=TIME.min(),
        _time=TIME,
        _value=VALUE,
        _field=TAG,
        _measurement=pl.lit("pump"),
    )
    name, text = as_file(frame, times="%Y-%m-%dT%H:%M:%SZ")
    return name, b"#group,true,false,false,true,true\n#default,,,,,\n" + text


EXPORTED = {
    "in parts, newest first": lambda: [*map(as_file, EXPORT.reverse().iter_slices(7_000))],
    "parts that overlap": lambda: [as_file(EXPORT[:12_000]), as_file(EXPORT[5_000:])],
    "a file for each tag": lambda: [
        as_file(part.drop("TagName"), f"{tag}.csv".replace("/", " "))
        for (tag,), part in EXPORT.group_by(TAG)
    ],
    "a table for each tag": lambda: [
        as_file(wide(part)) for part in EXPORT.partition_by("TagName")
    ],
    "wide, with gaps": lambda: [as_file(wide(EXPORT))],
    "wide, and filled": lambda: [as_file(wide(EXPORT).fill_null(strategy="forward"))],
    "German": lambda: [
        as_file(
            EXPORT.with_columns(VALUE.str.replace(".", ",", literal=True)),
            times="%d.%m.%Y %H:%M:%S",
            separator=";",
        )
    ],
    "American, over noon": lambda: [
        as_file(EXPORT.with_columns(TIME + timedelta(hours=5)), times="%-m/%-d/%Y %-I:%M:%S %p")
    ],
    "PI's dates": lambda: [as_file(EXPORT, times="%d-%b-%y %H:%M:%S%.3f")],
    "date and time apart": lambda: [
        as_file(EXPORT.select(TAG, VALUE, Date=TIME.dt.date(), Time=TIME.dt.strftime("%T")))
    ],
    "milliseconds since 1970": lambda: [as_file(EXPORT.with_columns(TIME.dt.epoch("ms")))],
    "over a change of clocks": lambda: [
        as_file(
            EXPORT.with_columns(
                (TIME + timedelta(days=26, hours=18))
                .dt.replace_time_zone("UTC")
                .dt.convert_time_zone("Europe/Berlin")
            ),
            times="%Y-%m-%dT%H:%M:%S%:z",
        )
    ],
    "a spreadsheet's day numbers": lambda: [
        as_file(READINGS.with_columns(TIME.dt.epoch("s") / 86_400 + 25_569)),
        as_file(EXPORT.filter(TAG == "Speed SP")),
    ],
    "status text": lambda: [spoilt("[-11059] No Good Data For Calculation")],
    "quality in words": lambda: [spoilt("999", Quality=("Bad", pl.lit("Good")))],
    "OPC's quality": lambda: [spoilt("999", Quality=(0, 192))],
    "InfluxDB": lambda: [influx()],
    "a workbook": lambda: [
        workbook(EXPORT.filter((TIME.dt.second() % 5 == 0) | (TAG == "Speed SP")))
    ],
}


@pytest.mark.parametrize("way", EXPORTED)
def test_the_same_readings_give_the_same_cue_however_they_were_exported(way, monkeypatch):
    monkeypatch.setattr(log_files, "TOP", 20_000)  # so that both readers have a part
    assert cues(log_mining.mine(EXPORTED[way](), SLOWED)) == HOT


def test_headings_that_do_not_tell_are_asked_for():
    odd = EXPORT.rename({"Timestamp": "Kiedy", "TagName": "Co", "Value": "Ile"})
    with pytest.raises(InvalidInput, match=r"long is needed, since .* named in 'Co'"):
        mined(odd)
    assert cues(mined(odd, long="Kiedy,Co,Ile")) == HOT


@pytest.mark.parametrize("action", ["Mode=MAN", "Mode changes"])
def test_a_state_that_is_logged_on_change_is_an_action(action):
    modes = EXPORT.with_columns(
        VALUE.replace({"100": "AUTO", "80": "MAN"}), TAG.replace("Speed SP", "Mode")
    )
    assert cues(mined(modes, action)) == HOT


def journal(*entries):
    rows = pl.concat(rows_of(event, seconds, seconds) for event, seconds in entries)
    return [as_file(rows.select(Time=TIME, Event=TAG, User=pl.lit("zzed")).sort("Time"))]


def test_a_journal_gives_the_action_and_its_other_entries_may_be_the_cue():
    events = journal(("Slowed", ACTIONS), ("Acknowledged", ACTIONS + 70))
    assert cues(mined(READINGS, "Event=Slowed", events=events)) == HOT
    events = journal(("Slowed", ACTIONS), ("Seal alarm", ACTIONS - 20))
    quiet = export({AMPS: drifting(3, 9_000)[AMPS]})
    found = mined(quiet, "Event=Slowed", events=events, include=["Event"])
    assert cues(found) == [{"event": "Seal alarm"}]
    assert "Seal" not in mined(quiet, "Event=Slowed", events=events).model_dump_json()


@pytest.mark.parametrize(
    ("frame", "options", "said"),
    [
        (EXPORT, {"action": "Sped SP falls"}, "is no column or tag; .* Speed SP"),
        (EXPORT, {"long": "Timestamp,Value"}, "write it as TIME,TAG,VALUE"),
        (wide(EXPORT).drop("Timestamp"), {}, "no column of dates and times"),
        (pl.concat([EXPORT, export(drifting(4, 9_000))]), {}, "one machine at a time"),
        (
            READINGS,
            {"action": "Event=Slowed", "events": journal(("Slowed", ACTIONS + 86_400))},
            "check their dates and time zones",
        ),
    ],
)
def test_an_export_that_cannot_be_used_is_refused_with_the_cause(frame, options, said):
    with pytest.raises(InvalidInput, match=said):
        mined(frame, **options)


def test_files_that_together_pass_the_limit_are_refused_at_the_first(monkeypatch):
    monkeypatch.setattr(logs, "MOST_LONG_ROWS", 20_000)
    read = []
    with pytest.raises(TooLarge, match="the limit is 20,000"):
        log_mining.mine([as_file(EXPORT)] * 2, SLOWED, progress=lambda *done: read.append(done))
    assert read == []
