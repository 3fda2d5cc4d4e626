"""What `metis guard` adds to a call to a plant's tool, counted in retrievals."""

import asyncio
import sys
import time
from contextlib import AsyncExitStack
from itertools import islice

import mcp
from mcp.client.oauth import BearerAuth

from tests.benchmarks import sites, workload
from tests.benchmarks.timing import Row, Times

FRAGMENTS, ENTRIES = 100, 1_000
SITUATIONS, ROUNDS = 10, 50
COMPARED = (("local", "over stdio"), ("remote", "over /mcp"), ("remote", "over REST"))
PUMP = [sys.executable, "-m", "metis_site.demo.mock_pump"]
MOVE = {"pump": "P-1", "percent": 50, "mode": "high_load"}


def measure(scratch, postgres=None):
    built = sites.built(scratch, FRAGMENTS, ENTRIES)
    site = sites.copy(built, scratch / "site", FRAGMENTS, postgres)
    situations = list(islice(site.situations, SITUATIONS))
    paths = (f'context.{name} = "$.{name}"\n' for name in situations[0] if name != "risk_class")
    rules = scratch / "guard.toml"
    unguarded = "[tools.read_valve]\nguarded = false\n"
    rules.write_text(f'{unguarded}[tools.set_valve]\nrisk_class = "moderate"\n{"".join(paths)}')
    with site.started():
        times = asyncio.run(_by_turns(site, rules, situations))
    for where, retrieval in COMPARED:
        guarded, bare, one = times[where], times["bare"], times[retrieval]
        yield Row(
            f"What the guard adds to a call, with a {where} Metis, in retrievals {retrieval}",
            f"{guarded} against {bare}; a retrieval takes {one}",
            (guarded.median - bare.median) / one.median,
            "",
            most=1.5,
        )


async def _by_turns(site, rules, situations):
    chosen, url = ["--workspace", workload.WORKSPACE], f"http://127.0.0.1:{site.port}"
    guard = [*site.command, "guard", str(rules), *chosen, "--", *PUMP]
    async with AsyncExitStack() as stack:

        def started(command, **env):
            program, *words = command
            server = mcp.StdioServerParameters(command=program, args=words, env=site.env | env)
            return mcp.Client(server)

        async def caller(client, tool, arguments):
            await stack.enter_async_context(client)
            await client.list_tools()

            async def call(situation):
                return not (await client.call_tool(tool, arguments(situation))).is_error

            return call

        async def over_rest(situation):
            site.ask(context=situation)
            return True

        move = "set_valve", lambda situation: MOVE | situation
        retrieve = "retrieve_guidance", lambda situation: {"context": situation}
        calls = {
            "bare": await caller(started(PUMP), *move),
            "local": await caller(started(guard), *move),
            "remote": await caller(started(guard, METIS_URL=url, METIS_KEY=site.key), *move),
            "over stdio": await caller(started([*site.command, "mcp", *chosen]), *retrieve),
            "over /mcp": await caller(
                mcp.Client(f"{url}/mcp", auth=BearerAuth(site.key)), *retrieve
            ),
            "over REST": over_rest,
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
