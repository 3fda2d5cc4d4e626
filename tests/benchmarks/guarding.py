"""What `metis guard` adds to a call to a plant's tool, counted in retrievals."""

import asyncio
import sys
import time
from contextlib import AsyncExitStack
from itertools import islice

import mcp

from tests.benchmarks import sites, workload
from tests.benchmarks.timing import Row, Times

FRAGMENTS, ENTRIES = 100, 1_000
SITUATIONS, ROUNDS = 10, 50
PUMP = [sys.executable, "-m", "metis_site.demo.mock_pump"]
MOVE = {"pump": "P-1", "percent": 50, "mode": "high_load"}


def measure(scratch, postgres=None):
    built = sites.built(scratch, FRAGMENTS, ENTRIES)
    site = sites.copy(built, scratch / "site", FRAGMENTS, postgres)
    situations = list(islice(site.situations, SITUATIONS))
    paths = (f'context.{name} = "$.{name}"\n' for name in situations[0] if name != "risk_class")
    rules = scratch / "guard.toml"
    rules.write_text(f'[tools.set_valve]\nrisk_class = "moderate"\n{"".join(paths)}')
    with site.started():
        times = asyncio.run(_by_turns(site, rules, situations))
    for where, retrieval in (("local", "over stdio"), ("remote", "over HTTP")):
        guarded, bare, one = times[where], times["bare"], times[retrieval]
        yield Row(
            f"What the guard adds to a call, with a {where} Metis",
            f"{guarded} against {bare}; a retrieval {retrieval} takes {one}",
            (guarded.median - bare.median) / one.median,
            " retrievals",
            most=1.5,
        )


async def _by_turns(site, rules, situations):
    chosen, url = ["--workspace", workload.WORKSPACE], f"http://127.0.0.1:{site.port}"
    guard = [*site.command, "guard", str(rules), *chosen, "--", *PUMP]
    async with AsyncExitStack() as stack:

        async def caller(command, tool, arguments, **env):
            server = mcp.StdioServerParameters(
                command=command[0], args=command[1:], env=site.env | env
            )
            client = await stack.enter_async_context(mcp.Client(server))
            await client.list_tools()

            async def call(situation):
                return not (await client.call_tool(tool, arguments(situation))).is_error

            return call

        async def over_http(situation):
            site.ask(context=situation)
            return True

        move = "set_valve", lambda situation: MOVE | situation
        retrieve = "retrieve_guidance", lambda situation: {"context": situation}
        calls = {
            "bare": await caller(PUMP, *move),
            "local": await caller(guard, *move),
            "remote": await caller(guard, *move, METIS_URL=url, METIS_KEY=site.key),
            "over stdio": await caller([*site.command, "mcp", *chosen], *retrieve),
            "over HTTP": over_http,
        }
        times = {name: Times() for name in calls}
        for round_ in range(ROUNDS + 1):  # in the first, each guard shows the guidance
            for name, call in calls.items():
                for situation in situations:
                    began = time.perf_counter()
                    has_run = await call(situation)
                    if round_:
                        times[name].append(1_000 * (time.perf_counter() - began))
                        assert has_run, name
    return times
