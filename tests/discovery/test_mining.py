"""Habits that are planted in a log are found, and nothing else is."""

import re

import numpy as np
import pytest

from fragments.conditions.matching import flattened
from fragments.conditions.vocabulary import Definition, Vocabulary
from tests.discovery.habits import HABITS, acted, f1, hours, matched, mined, readings, worn

FRESH = readings(1_500, seed=1_000)
WORN = {
    "environmental_conditions": {
        "torque": {"above": 50, "unit": "Nm"},
        "tool_wear": {"above": 150, "unit": "min"},
    }
}


def score(findings, habit):
    return f1([pattern.conditions for pattern in findings.patterns], habit, FRESH)


def left_out(findings):
    return {one.column: one.reason for one in findings.left_out}


@pytest.mark.parametrize(("seed", "name"), list(enumerate(HABITS)))
def test_a_planted_habit_is_recovered_on_fresh_rows_in_a_few_short_patterns(seed, name):
    log = readings(3_000, seed)
    findings = mined(log, acted(HABITS[name](log), seed))
    assert score(findings, HABITS[name]) >= 0.9
    assert len(findings.patterns) <= 4
    assert all(len(flattened(pattern.conditions)) <= 3 for pattern in findings.patterns)


@pytest.mark.parametrize("seed", range(8))
def test_shuffled_actions_give_no_pattern(seed):
    log = readings((300, 2_000)[seed % 2], seed)
    taken = acted(worn(log), seed, outside=(0.02, 0.3)[seed // 4])
    assert mined(log, np.random.default_rng(seed).permutation(taken)).patterns == []


def test_bounds_are_round_and_the_counts_are_those_of_the_gates_own_matching():
    log = readings(12_000, 3)
    taken = acted(worn(log), within=0.85)
    (pattern,) = mined(log, taken).patterns
    assert pattern.conditions == WORN
    inside = matched(WORN, log)
    assert (pattern.rows, pattern.taken) == (inside.sum(), taken[inside].sum())
    assert 0.2 < pattern.held_out_rows / pattern.rows < 0.45
    for profile in pattern.chart:
        assert {bar.inside for bar in profile.bars} == {True, False}
        assert all(bar.inside == (bar.rate > 0.5) for bar in profile.bars)


def test_a_bound_says_which_side_its_own_number_is_on():
    log = {"passes": np.random.default_rng(0).integers(1, 10, 1_000)}
    (pattern,) = mined(
        log, acted((log["passes"] >= 5) & (log["passes"] <= 6)), include=["passes"]
    ).patterns
    assert list(np.unique(log["passes"][matched(pattern.conditions, log)])) == [5, 6]


def test_an_action_in_one_row_of_two_hundred_is_found():
    def habit(log):
        return (log["torque"] > 60) & (log["tool_wear"] > 175)

    log = readings(15_000, 5)
    taken = acted(habit(log), outside=0.0005)
    assert taken.mean() < 0.006
    found = [pattern.conditions for pattern in mined(log, taken).patterns]
    assert f1(found, habit, log) >= 0.9


def test_a_handful_of_actions_is_too_few_to_tell():
    log = readings(1_000, 0)
    findings = mined(log, log["torque"] > np.sort(log["torque"])[-6])
    assert (findings.patterns, findings.is_too_rare) == ([], True)


def test_missing_cells_and_dead_sensors_neither_hide_a_habit_nor_add_one():
    log, random = readings(4_000, 2), np.random.default_rng(2)
    taken = acted(worn(log))
    for name in ("torque", "tool_wear", "air", "grade"):
        nothing = random.choice(["", "n/a", "I/O Timeout", "-9999" * (name != "grade")], len(taken))
        log[name] = np.where(random.random(len(taken)) < 0.15, nothing, log[name].astype(str))
    findings = mined(log, taken)
    assert len(findings.patterns) == 1
    assert score(findings, worn) >= 0.9


@pytest.mark.parametrize("form", ["%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p"])
def test_a_habit_that_has_ended_is_not_reported_however_the_rows_are_ordered(form):
    log = readings(3_000, 4)
    taken = acted(worn(log) & (np.arange(3_000) < 2_200))
    log["Logged"] = hours(3_000, form)
    order = np.random.default_rng(0).permutation(3_000)
    findings = mined({name: values[order] for name, values in log.items()}, taken[order])
    assert (findings.patterns, findings.ended, findings.time_column) == ([], 1, "Logged")


def test_two_things_that_only_drift_together_make_no_pattern():
    log, along = readings(4_000, 6), np.linspace(0, 1, 4_000)
    log |= {"air": (15 + 15 * along + log["air"] / 8).round(1), "Logged": hours(4_000)}
    taken = np.random.default_rng(0).random(4_000) < 0.01 + 0.4 * along
    assert mined(log, taken).patterns == []


def test_a_habit_is_found_in_a_column_that_drifts_out_of_its_range():
    log = readings(4_000, 6)
    season = 22 + 8 * np.sin(np.linspace(0, 2 * np.pi, 4_000))
    log |= {"air": (season + (log["air"] - 22) / 3).round(1), "Logged": hours(4_000)}
    assert score(mined(log, acted(log["air"] > 27)), lambda log: log["air"] > 27) >= 0.9


@pytest.mark.parametrize("seed", [2, 3])
def test_slow_sensors_and_an_action_that_comes_in_runs_make_no_pattern(seed):
    random = np.random.default_rng(seed)
    log = {f"Level {n}": random.normal(size=4_000).cumsum().round(2) for n in range(6)}
    taken = np.repeat(random.random(40) < 0.25, 100)
    assert mined(log | {"Logged": hours(4_000)}, taken).patterns == []


def test_a_habit_is_found_where_each_decision_lasts_for_ten_rows():
    log = readings(1_500, 1)
    taken = np.repeat(acted(worn(log)), 10)
    findings = mined({name: np.repeat(values, 10) for name, values in log.items()}, taken)
    assert score(findings, worn) >= 0.9


@pytest.mark.parametrize("by", ["the action", "torque"])
def test_a_log_that_someone_has_sorted_gives_the_same_habit(by):
    log = readings(3_000, 7)
    taken = acted(worn(log))
    order = np.argsort(log.get(by, taken), kind="stable")
    findings = mined({name: values[order] for name, values in log.items()}, taken[order])
    assert score(findings, worn) >= 0.9


def test_ids_times_and_columns_that_give_the_action_away_are_left_out_and_reported():
    log, random = readings(2_500, 8), np.random.default_rng(8)
    taken, count = acted(worn(log)), 2_500
    log |= {
        "Row": np.arange(count),
        "Ticket": np.char.add("T", random.permutation(count).astype(str)),
        "Order no": random.integers(1_000, 1_200, count),
        "Logged": hours(count),
        "Epoch": 1_700_000_000 + 60 * np.arange(count),
        "Site": np.full(count, "North"),
        "Copy": np.where(taken ^ (random.random(count) < 0.002), "Y", "N"),
        "Reason": np.where(taken & (random.random(count) < 0.5), "chatter", ""),
        "Feed [%]": np.where(taken, random.normal(70, 4, count), random.normal(100, 4, count)),
        "Trim": np.where(taken, random.choice([-2, -1, 1, 2], count), 0),
    }
    findings = mined(log, taken, ignore=["speed"])
    assert left_out(findings) == {
        **dict.fromkeys(["Row", "Ticket", "Order no"], "id"),
        **dict.fromkeys(["Logged", "Epoch"], "time"),
        **dict.fromkeys(["Copy", "Reason", "Feed [%]", "Trim"], "gives_action_away"),
        "Site": "constant",
        "Speed [rpm]": "ignored",
    }
    assert findings.place == {"site": "North"}
    assert score(findings, worn) >= 0.9


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("Operator", ["zz1", "zz2"]),
        ("REPORTEDBY", ["ZZSMITH", "ZZJONES"]),
        ("CHANGEBY", ["4471", "4472", "5120"]),
        ("PERSNUM", [str(4_471 + 3 * n) for n in range(25)]),
        ("Kto", ["zzkowalski", "zznowak"]),
        ("operator_smith", ["1", "0"]),
        ("BadgeNo", ["4471", "4472"]),
        ("Shift crew", ["zzA", "zzB"]),
        ("Completed by", ["zz1", "zz2"]),
        ("Name", ["zz1", "zz2"]),
        ("Opérateur", ["zz1", "zz2"]),
        ("Field 7", ["zz@example.org", "zy@example.org"]),
        ("Field 7", ["J. Zzed", "K. Zzod"]),
        ("Field 7", ["Maria Zzed", "Quill Zzod"]),
        ("Shift", ["Crew zz", "Crew zy"]),
    ],
)
def test_a_habit_of_one_person_or_crew_is_never_shown(heading, values):
    who = np.random.default_rng(0).choice(values, 200 * len(values))
    findings = mined({heading: who}, acted(who == values[0]))
    assert (findings.patterns, left_out(findings)) == ([], {heading: "not_included"})
    assert not re.search("zz|4471", findings.model_dump_json().lower())


def test_what_the_other_columns_explain_is_still_found_once_the_people_are_left_out():
    log = readings(3_000, 3)
    who = np.random.default_rng(3).choice(["ZZSMITH", "ZZJONES"], 3_000)
    log |= {"REPORTEDBY": who, "CHANGEBY": who}
    findings = mined(log, acted(worn(log) & (who == "ZZSMITH")))
    assert left_out(findings) == dict.fromkeys(["REPORTEDBY", "CHANGEBY"], "not_included")
    assert score(findings, worn) >= 0.9
    assert "ZZ" not in findings.model_dump_json()


@pytest.mark.parametrize(
    ("values", "found"), [(["steel", "brass"], "steel"), (["5", "3", "1"], {"min": 5})]
)
def test_a_column_that_is_included_by_name_is_shown(values, found):
    stock = np.random.default_rng(0).choice(values, 600)
    (pattern,) = mined({"Stock": stock}, acted(stock == values[0]), include=["stock"]).patterns
    assert pattern.conditions == {"environmental_conditions": {"stock": found}}


def test_known_terms_are_shown_and_the_other_values_of_their_column_are_not():
    stock = np.random.default_rng(0).choice(["Inox", "brass", "ask ZZSMITH"], 900)
    known = Vocabulary([Definition("stock", "steel", ("inox",)), Definition("", "brass")])
    (pattern,) = mined({"Stock": stock}, acted(stock == "Inox"), vocabulary=known).patterns
    assert [bar.label for bar in pattern.chart[0].bars] == ["Inox", "brass"]
    findings = mined({"Stock": stock}, acted(stock == "ask ZZSMITH"), vocabulary=known)
    assert (findings.patterns, left_out(findings)) == ([], {"Stock": "not_included"})
