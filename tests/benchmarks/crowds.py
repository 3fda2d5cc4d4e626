"""Many agents on one workspace. Each sends its next call as soon as it has an answer."""

import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from copy import copy
from functools import partial
from itertools import count
from typing import NamedTuple

import psycopg

from tests.benchmarks import relay, workload
from tests.benchmarks.client import Client
from tests.benchmarks.timing import Row, Times, figure, interleaved

CLIENTS = 16
DELAY = 10  # milliseconds


class Turn(NamedTuple):
    times: Times
    errors: int
    seconds: float

    @classmethod
    def of(cls, call, ports, seconds):
        """A client for each port makes `call(http=...)` for that long."""

        def one_client(port):
            http, times, errors = Client(port), Times(), 0
            while time.perf_counter() < began + seconds:
                try:
                    times.take(partial(call, http=http))
                except (AssertionError, OSError):
                    errors += 1
            return cls(times, errors, 0)

        began = time.perf_counter()
        with ThreadPoolExecutor(len(ports)) as clients:
            together = cls.summed(list(clients.map(one_client, ports)))
        return together._replace(seconds=time.perf_counter() - began)

    @classmethod
    def summed(cls, turns):
        times, errors, seconds = zip(*turns, strict=True)
        return cls(Times(one for some in times for one in some), sum(errors), sum(seconds))

    @property
    def rate(self):
        return len(self.times) / self.seconds


def nearby(site, effort):
    """On one web process, with the database on the same machine."""
    turn = partial(Turn.of, ports=[site.port] * CLIENTS, seconds=effort / 8)
    turns = [(turn(site.ask), turn(site.floor)) for _ in range(min(effort, 4))]
    ours, floor = map(Turn.summed, zip(*turns, strict=True))
    times, rates = ours.times, f"{figure(ours.rate)} a second against {figure(floor.rate)}"
    errors = ours.errors + floor.errors
    yield Row(f"{CLIENTS} clients, errors", f"{len(times):,} retrievals", errors, "", most=0)
    share = 100 * ours.rate / floor.rate
    yield Row(f"{CLIENTS} clients, against the floor", rates, share, "%", least=40)
    spread = times.p99 / times.median
    yield Row(f"{CLIENTS} clients, p99 against median", str(times), spread, most=5)
    peak = site.megabytes()
    yield Row("Memory of a web worker", "its peak, after the agents' calls", peak, " MB", most=150)


def far_away(site, effort):
    """On two web processes, with PostgreSQL's replies delayed."""
    with ExitStack() as stack:
        url = stack.enter_context(relay.delayed(site.env["DATABASE_URL"], DELAY))
        hosts = [copy(site), copy(site)]
        for host in hosts:
            host.env = site.env | {"DATABASE_URL": url}
            stack.enter_context(host.started())
        with psycopg.connect(url, autocommit=True) as database:
            (trips,) = interleaved([partial(database.execute, "SELECT 1")], effort)
        yield Row("A round trip through the relay", "", trips.median, " ms", least=DELAY)

        ports = [host.port for host in hosts] * (CLIENTS // 2)
        Turn.of(site.ask, ports, effort / 8)  # opens the connections
        for name, call, clients, most in (
            ("1 agent", site.ask, ports[:1], 6),
            (f"{CLIENTS} agents", site.ask, ports, 2),
            (f"{CLIENTS} agents, one call in 20 a new escalation", _mixed(site), ports, 2.5),
        ):
            turn = Turn.of(call, clients, effort / 2)
            said = f"{figure(turn.rate)} a second; each waits {turn.times}"
            elapsed = 1_000 / turn.rate / DELAY
            yield Row(f"{name}, elapsed for each", said, elapsed, " round trips", most=most)
            yield Row(f"{name}, errors", f"{len(turn.times):,} retrievals", turn.errors, "", most=0)


def _mixed(site):
    calls = count()

    def ask(http):
        if (number := next(calls)) % 20:
            return site.ask(http=http)
        context = {"equipment_id": f"unknown-{number}", "risk_class": "high"}
        answer = http.post(f"{workload.BASE}/retrieve", {"context": context}, site.key)
        assert answer["escalation_task_id"]
        return None

    return ask
