"""Made-up sensors with a habit planted in them, exported as a historian does."""

import numpy as np
import polars as pl
from scipy.signal import lfilter

from metis_site.insight import log_mining

START = np.datetime64("2026-03-02T06:00:00", "ms")
# Each sensor's level, the size of its steps, and how much of a step is left a second later.
SENSORS = {
    "Casing [°C]": (61, 0.1, 0.99),
    "Amps [A]": (12, 0.4, 0.3),
    "Suction [bar]": (2, 0.02, 0.9),
    "Ambient [°C]": (24, 0.01, 0.9999),
    "Flow [L/min]": (120, 0.5, 0.8),
}
CASING, AMPS, SUCTION, AMBIENT, FLOW = SENSORS
SLOWED = "Speed SP falls"


def drifting(seed, seconds=20_000):
    random = np.random.default_rng(seed)
    return {
        name: level + lfilter([step], [1, -memory], random.normal(size=seconds))
        for name, (level, step, memory) in SENSORS.items()
    }


def planted(sensors, cue=CASING, *, seed=0, lasts=(40, 70), delay=(5, 30), jump=8, apart=240):
    """Makes the cue jump, in standard deviations. Returns the seconds at which someone acts.

    They act four times in five, and the flow then drops. With no cue, they act for no reason.
    """
    random, actions, at = np.random.default_rng([seed, 1]), [], 100
    rise, drop = jump * sensors[cue or FLOW].std(), 8 * sensors[FLOW].std()
    while at < len(sensors[FLOW]) - apart:
        if cue:
            sensors[cue][at : at + random.integers(*lasts)] += rise
        if random.random() < 0.8:
            actions.append(acted := at + random.integers(*delay))
            sensors[FLOW][acted : acted + 25] -= drop
        at += int(apart * random.uniform(0.6, 1.4))
    return np.array(actions)


def rows_of(tag, seconds, values):
    times = START + (1_000 * np.asarray(seconds)).astype("timedelta64[ms]")
    return pl.DataFrame({"Timestamp": times, "TagName": tag, "Value": pl.Series(values).cast(str)})


def export(sensors, actions=(), step=1):
    """A row for each tag and moment. The set point has a row only when it changes."""
    tags = [rows_of(n, step * np.arange(len(v)), v.round(3)) for n, v in sensors.items()]
    if len(actions):
        seconds = np.r_[0, np.column_stack([actions, actions + 25]).ravel()]
        tags.append(rows_of("Speed SP", step * seconds, [100, *[80, 100] * len(actions)]))
    return pl.concat(tags).sort("Timestamp", maintain_order=True)


def as_file(frame, name="export.csv", times="%Y-%m-%d %H:%M:%S%.f", **options):
    return name, frame.write_csv(datetime_format=times, **options).encode()


def mined(frame, action=SLOWED, **options):
    return log_mining.mine([as_file(frame)], action, **options)


def cues(findings):
    """Each pattern's readings, with the bounds of each."""
    return [one.conditions["environmental_conditions"] for one in findings.patterns]


def at_random(seed):
    """What is found when actions come at random times: alone, in bursts, or more and more often."""
    random = np.random.default_rng([seed, 2])
    sensors = drifting(seed, seconds := int(random.integers(8_000, 30_000)))
    count = int(random.integers(25, 150))
    times = [
        random.random(count),
        random.random(count // 3).repeat(3) + random.normal(0, 0.01, count // 3 * 3),
        np.sqrt(random.random(count)),
    ][seed % 3]
    actions = np.unique((times.clip(0.01, 0.99) * seconds).astype(int))
    actions = actions[np.diff(actions, prepend=-99) > 30]
    for acted in actions:
        sensors[FLOW][acted : acted + 25] -= 7
    return mined(export(sensors, actions))
