"""A log as people really save it reads like a clean one."""

import io
from datetime import datetime, timedelta

import numpy as np
import openpyxl
import pytest

from audit.refusals import InvalidInput
from fragments.discovery import logs
from fragments.discovery.mining import finding
from fragments.discovery.mining.headings import read_headings
from metis_site.insight import log_mining
from tests.discovery.habits import acted, read

LOAD = np.random.default_rng(0).uniform(500, 2_500, 400).round(1)
LOAD[abs(LOAD - 2_000) < 50] = 2_200  # so that chance in 400 rows cannot move the bound
TAKEN = acted(LOAD > 2_000)
HEAVY = {"environmental_conditions": {"load": {"above": 2_000, "unit": "kg"}}}


def lines(header="Load [kg],Eased", row="{},{}", number=str, words=("no", "yes")):
    rows = (row.format(number(n), words[int(did)]) for n, did in zip(LOAD, TAKEN, strict=True))
    return "\n".join([header, *rows])


def german(number):
    return f"{number:,.1f}".translate(str.maketrans(",.", ".,"))


def workbook():
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["When", "Load [kg]", "Eased"])
    for place, (load, did) in enumerate(zip(LOAD, TAKEN, strict=True)):
        when = datetime.fromisoformat("2026-01-01") + timedelta(hours=place)
        book.active.append([when, float(load), bool(did)])
    book.save(file)
    return file.getvalue()


def mine(data, action="Eased=yes", **options):
    data = data.encode() if isinstance(data, str) else data
    return log_mining.mine([("log.csv", data)], action, **options)


SAVED = {
    "clean": lines,
    "decimal commas": lambda: lines("Load (kg);Eased", "{};{}", lambda n: str(n).replace(".", ",")),
    "points for thousands": lambda: lines("Load in kg;Eased", "{};{}", german),
    "commas for thousands": lambda: lines(row='"{}",{}', number="{:,.1f}".format),
    "spaces for thousands": lambda: lines(number=lambda n: f"{n:,.1f}".replace(",", "\u00a0")),
    "units in the cells": lambda: lines("Load,Eased", "{} kg,{}"),
    "other units in the cells": lambda: lines(number=lambda n: f"{n / 1_000:.4f} t"),
    "a row of units": lambda: lines("Load,Eased\nkg,-"),
    "a title": lambda: lines("Crane 2\n\nLoad [kg],Eased"),
    "UTF-16 with tabs": lambda: lines("Load [kg]\tEased", "{}\t{}").encode("utf-16"),
    "ones and blanks": lambda: lines(words=("", "1.0")),
    "a workbook": workbook,
}


@pytest.mark.parametrize("way", SAVED)
def test_the_same_log_gives_the_same_pattern_however_it_was_saved(way):
    (pattern,) = mine(SAVED[way]()).patterns
    assert (pattern.conditions, pattern.rows) == (HEAVY, (LOAD > 2_000).sum())


@pytest.mark.parametrize(
    ("speeds", "beside", "wanted"),
    [
        (["1,551", "987"], ["4.5", "5"], [1_551, 987]),
        (["1,551", "987"], ["4,5", "5"], [1.551, 987]),
        (["1.551", "987"], ["4,5", "5"], [1_551, 987]),
        (["1.551", "987"], ["4", "5"], [1.551, 987]),
        (["1,551", "987"], ["4", "5"], "ambiguous"),
    ],
)
def test_a_mark_that_may_be_thousands_follows_the_other_columns_or_is_reported(
    speeds, beside, wanted
):
    log = read(["Speed", "Gap", "Eased"], zip(speeds, beside, "10", strict=True), "Eased=1")
    found = {t.column.heading.key: t.column.values.tolist() for t in log.tracks}
    assert (found | {heading.key: why for heading, why in log.left_out.items()})["speed"] == wanted


@pytest.mark.parametrize(
    ("heading", "key", "unit"),
    [
        ("Air temperature [K]", "air_temperature", "K"),
        ("Oil temp °C", "oil_temp", "°C"),
        ("Level (tank 2)", "level_tank_2", ""),
        ("torque_nm", "torque_nm", ""),
        ("EquipmentID", "equipment_id", ""),
        ("Shift", "shift_pattern", ""),
        ("Line [bar]", "measured_line", "bar"),
        ("Material loss", "measured_material_loss", ""),
        ("Driver temperature [°C]", "driver_temperature", "°C"),
        ("Lead time", "lead_time", ""),
        ("Product name", "product_name", ""),
    ],
)
def test_a_heading_gives_a_field_or_a_reading_with_its_unit(heading, key, unit):
    (read,) = read_headings([heading])
    assert (read.key, read.unit) == (key, unit)


def test_two_columns_with_one_name_stay_two_readings():
    assert [one.key for one in read_headings(["Oil [°C]", "Oil [bar]"])] == ["oil", "oil_column_2"]


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        (lines(), {"action": "Eased"}, "write it as COLUMN=VALUE"),
        (lines(), {"action": "Easd=yes"}, "did you mean Eased"),
        (lines(), {"action": "Eased=maybe"}, "it has 'no', 'yes'"),
        (lines(), {"ignore": ["Lode"]}, "ignore names 'Lode', which is no column"),
        (lines(), {"include": ["Lode"]}, "include names 'Lode', which is no column"),
        (lines(words=("JSMITH", "KLEE")), {}, "is never 'yes'; check its spelling"),
        (lines(words=("yes", "yes")), {}, "is in every row"),
        (lines("Load,Operator ID"), {"action": "Operator ID=yes"}, "never for who does it"),
        ("Load,Eased\n", {}, "no rows"),
        ("Eased," + ",".join(f"c{n}" for n in range(200)) + "\nyes", {}, "the limit is 200"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_log_that_cannot_be_used_is_refused_with_the_cause(text, options, said):
    with pytest.raises(InvalidInput, match=said):
        mine(text, **options)


def test_an_operators_action_is_an_action_and_not_a_person():
    log = lines("Load [kg],Operator action", words=("none", "ease_off"))
    findings = mine(log, "operator action=Ease off")
    assert (findings.action, len(findings.patterns)) == ("Ease off", 1)


@pytest.mark.parametrize(
    ("limit", "value"), [("MOST_ROWS", 399), ("MOST_CELLS", 799), ("MOST_BYTES", 1_000)]
)
def test_a_log_past_a_limit_is_refused_before_its_rows_are_read(monkeypatch, limit, value):
    monkeypatch.setattr(logs, limit, value)
    monkeypatch.setattr(finding, "find", None)  # it must not get so far
    with pytest.raises(InvalidInput, match="the limit is"):
        mine(lines())


def test_a_log_at_the_limit_is_read_even_if_its_cells_hold_line_breaks(monkeypatch):
    monkeypatch.setattr(logs, "MOST_ROWS", 400)
    assert mine(lines() + "\n").rows == 400
    assert mine(lines("Load,Eased,Note", '{},{},"One\ntwo"')).rows == 400
