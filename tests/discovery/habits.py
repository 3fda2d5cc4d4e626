"""Made-up logs with habits planted in them, and how well some patterns recover a habit."""

from datetime import UTC, datetime, timedelta

import numpy as np

from fragments.conditions.matching import Conditions, Match, Situation, nested
from fragments.discovery.mining import finding
from fragments.discovery.mining.exports import Source
from fragments.discovery.mining.log import Reader
from metis_site.insight.log_files import batches_of

HEADINGS = {
    "torque": "Torque [Nm]",
    "tool_wear": "Tool wear (min)",
    "speed": "Speed [rpm]",
    "air": "Air [°C]",
    "coolant": "Coolant [°C]",
    "vibration": "Vibration [mm/s]",
    "grade": "Grade",
    "line": "Line",
    "equipment_id": "Equipment",
}


def readings(count, seed):
    """Speed follows torque and coolant follows air, so each has a look-alike."""
    random = np.random.default_rng(seed)
    torque, air = random.normal(40, 10, count), random.normal(22, 4, count)
    return {
        "torque": torque.round(1),
        "tool_wear": random.integers(0, 250, count),
        "speed": (2_200 - 16 * torque + random.normal(0, 60, count)).astype(int),
        "air": air.round(1),
        "coolant": (air + 10 + random.normal(0, 1.5, count)).round(1),
        "vibration": random.lognormal(0, 0.6, count).round(3),
        "grade": random.choice(["L", "M", "H"], count, p=[0.6, 0.3, 0.1]),
        "line": random.integers(1, 6, count),
        "equipment_id": np.char.add("LATHE-", random.integers(1, 41, count).astype(str)),
    }


def worn(log):
    return (log["torque"] > 50) & (log["tool_wear"] > 150)


def acted(inside, seed=1, within=0.7, outside=0.02):
    chance = np.where(inside, within, outside)
    return np.random.default_rng([seed, 99]).random(len(inside)) < chance


def hours(count, form="%Y-%m-%d %H:%M"):
    start = datetime(2026, 1, 1, tzinfo=UTC)
    return np.array([f"{start + timedelta(hours=n):{form}}" for n in range(count)])


def table(log, taken):
    columns = {HEADINGS.get(name, name): values for name, values in log.items()}
    columns["Eased off"] = np.where(taken, "yes", "no")
    cells = (np.asarray(values).astype(str).tolist() for values in columns.values())
    return list(columns), [list(row) for row in zip(*cells, strict=True)]


def as_csv(log, taken):
    header, rows = table(log, taken)
    return "\n".join(map(",".join, [header, *rows])).encode()


def read(header, rows, action, **options):
    return Reader([Source(batches_of(header, rows))], action, **options).log()


def mined(log, taken, **options):
    included = {"include": ["Grade"]} if "grade" in log else {}
    return finding.find(read(*table(log, taken), "Eased off=yes", **included | options))


def matched(conditions, log):
    """The rows on which the gate's own matching would serve these conditions."""
    served = True
    for name, wanted in Conditions.of(conditions).tests.items():
        distinct, places = np.unique(log[name], return_inverse=True)
        situations = (Situation.of(nested({name: str(value)})) for value in distinct)
        served = (
            served & np.array([one.match(name, wanted) is Match.YES for one in situations])[places]
        )
    return served


def f1(every_conditions, habit, fresh):
    found = np.zeros(len(fresh["torque"]), dtype=bool)
    for conditions in every_conditions:
        found |= matched(conditions, fresh)
    return float(2 * (found & habit(fresh)).sum() / (found.sum() + habit(fresh).sum()))


def between(values, low, high):
    return (values >= low) & (values <= high)


HABITS = {
    "two thresholds": worn,
    "a band": lambda log: between(log["air"], 20, 23),
    "a narrow band": lambda log: between(log["tool_wear"], 120, 130),
    "a category": lambda log: log["grade"] == "H",
    "a category and a band": lambda log: (log["grade"] == "M") & between(log["torque"], 35, 48),
    "some lines": lambda log: np.isin(log["line"], [2, 5]) & (log["vibration"] > 1.2),
    "three machines in forty": lambda log: np.isin(
        log["equipment_id"], ["LATHE-3", "LATHE-17", "LATHE-30"]
    ),
    "two habits": lambda log: worn(log) | ((log["grade"] == "H") & (log["air"] < 22)),
    "two that share a test": lambda log: worn(log) | ((log["torque"] > 50) & (log["grade"] == "M")),
    "three habits": lambda log: worn(log) | (log["vibration"] > 2.5) | (log["air"] < 16),
    "both extremes": lambda log: (log["torque"] < 25) | (log["torque"] > 57),
    "three tests": lambda log: (log["speed"] < 1_550) & (log["air"] > 22) & (log["grade"] == "L"),
    "opposite corners": lambda log: (log["torque"] > 40) == (log["tool_wear"] > 125),
    "a look-alike column": lambda log: log["coolant"] > 37,
    "most of the time": lambda log: log["tool_wear"] > 50,
}
