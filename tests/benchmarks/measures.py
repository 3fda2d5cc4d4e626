"""Each measure yields rows of the report."""

import asyncio
import json
import time
from contextlib import AsyncExitStack
from functools import partial

import mcp

from tests.benchmarks import workload
from tests.benchmarks.timing import Row, Times, figure, interleaved, ratio
from tests.site import PUMP_DEMO

SLOW_PAGE = 2_000  # milliseconds; such a page is timed only once


def against_the_peer(site, peer, effort):
    key, situations = peer.key("agent:line"), workload.situations(100)
    with site.started(), peer.serving() as http:

        def ask_the_peer():
            answer = http.post(f"{workload.BASE}/retrieve", {"context": next(situations)}, key)
            assert len(answer["guidance"]) == workload.SERVED, answer

        theirs, ours = interleaved([ask_the_peer, site.ask], effort, [1, 25])
    measure = f"The peer's retrieval against ours, {site.fragments:,} fragments"
    yield ratio(measure, theirs, ours)


def over_stdio(site, peer, effort):
    """Each on its own pump demo, with the official client."""
    site.run("demo", PUMP_DEMO)
    peer.run("demo", PUMP_DEMO)
    program, *words = site.command
    servers = [
        mcp.StdioServerParameters(command=str(peer.program), args=["mcp"], env=peer.env),
        mcp.StdioServerParameters(command=program, args=[*words, "mcp"], env=site.env),
    ]

    async def five_calls(client, times):
        listed = await client.call_tool("list_tacit_memory", {})
        conditions = listed.structured_content["result"][0]["conditions"]
        given = {name: one for name, one in conditions.items() if one and isinstance(one, str)}
        asked = {"context": {"risk_class": "moderate", **given}}
        for _ in range(5):
            began = time.perf_counter()
            answer = await client.call_tool("retrieve_guidance", asked)
            times.append(1_000 * (time.perf_counter() - began))
            assert len(answer.structured_content["guidance"]) == 1, answer.structured_content

    async def by_turns():
        times = [Times(), Times()]
        async with AsyncExitStack() as stack:
            clients = [await stack.enter_async_context(mcp.Client(one)) for one in servers]
            for round_ in range(effort + 1):
                for client, taken in zip(clients, times, strict=True):
                    await five_calls(client, taken if round_ else Times())
        return times

    yield ratio("The peer's retrieval against ours, over stdio", *asyncio.run(by_turns()), least=10)


def starting(small, large, effort):
    times = [Times(), Times()]
    for _ in range(max(effort // 4, 1)):
        for site, taken in zip((large, small), times, strict=True):
            began = time.perf_counter()
            with site.started():
                site.ask()
                taken.append(1_000 * (time.perf_counter() - began))
    yield ratio("Start to first answer, large against small", *times, most=1.25)


def retrieving(small, large, effort):
    calls = [small.ask, small.floor, large.ask, large.floor]
    few, few_floor, many, many_floor = interleaved(calls, effort * 2, 5 + effort)
    yield ratio("Retrieval against the floor, small", few, few_floor, most=2.5)
    yield ratio("Retrieval against the floor, large", many, many_floor, most=2.5)
    yield ratio("Retrieval, large against small", many, few, most=1.25)
    yield _memory("retrievals", small, large)


def _memory(after, small, large):
    sizes = large.megabytes(), small.megabytes()
    said = " against ".join(f"{figure(size)} MB" for size in sizes)
    return Row(f"Memory after {after}, large against small", said, sizes[0] / sizes[1], most=1.25)


def reading(small, large, effort, page_names):
    def describe(site):
        chain = json.loads(site.http.send("GET", workload.BASE, key=site.key))["evidence_chain"]
        assert chain["verified"]

    def brief(site):
        site.ask("agent-context", task="Inspect the machine")

    def open_page(site, name):
        url, session = site.pages[name]
        site.http.page(url, session)

    def compared(call, *arguments, each=1, rounds=effort):
        return interleaved([partial(call, s, *arguments) for s in (large, small)], rounds, each)

    def compared_page(name):
        once = compared(open_page, name, rounds=1)
        return once if once[0].median > SLOW_PAGE else compared(open_page, name)

    for _ in range(50 * effort - 50):  # as many entries since its checkpoint as the small one has
        large.ask()
    yield ratio("`describe_workspace`, large against small", *compared(describe), most=3)
    pages = {name: compared_page(name) for name in page_names}
    rows = [ratio(f"Page `{name}`, large against small", *t, most=3) for name, t in pages.items()]
    rows.sort(key=lambda row: -row.result)
    yield from rows[: max(3, sum(row.is_missed for row in rows))]
    slowest = max(pages, key=lambda name: pages[name][0].median)
    yield Row(
        f"The slowest of {len(pages)} pages, large", f"`{slowest}`", pages[slowest][0].median, " ms"
    )
    yield ratio("Task context, large against small", *compared(brief, each=10), most=3)
    yield _memory("every page", small, large)


def harder_calls(site, effort):
    """They have no target, and show what the usual retrieval leaves out."""
    usual, path = next(site.situations), f"{workload.BASE}/retrieve"
    pumps = workload.machines(site.fragments)[::5][:25]
    crowded = usual | pumps[0] | {"equipment_id": [pump["equipment_id"] for pump in pumps]}

    def about_many():
        served = site.http.post(path, {"context": crowded}, site.key)["guidance"]
        assert len(served) == 2 * len(pumps) + 1

    def at_high_risk():
        answer = site.http.post(path, {"context": usual | {"risk_class": "high"}}, site.key)
        assert answer["escalation_task_id"]

    def over_mcp():
        call = {"name": "retrieve_guidance", "arguments": {"context": next(site.situations)}}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}
        answer = site.http.post("/mcp", message, site.key)["result"]["structuredContent"]
        assert len(answer["guidance"]) == workload.SERVED

    calls = {
        f"Serving {2 * len(pumps) + 1} fragments": about_many,
        "Joining an escalation": at_high_risk,
        "Over remote MCP": over_mcp,
    }
    base, *others = interleaved([site.ask, *calls.values()], effort, 5)
    for name, times in zip(calls, others, strict=True):
        yield ratio(f"{name}, against the usual retrieval", times, base)


def under_floors(site, effort):
    """Each is compared with each situation. They are about other machines, so none applies."""
    floors = 24 * effort
    with site.started():
        without = interleaved([site.ask, site.floor], effort, 10)
        site.inside("probes.add_floors", floors)
        under = interleaved([site.ask, site.floor], effort, 10)
    drift = under[1].median / without[1].median
    said = f"{under[0]} against {without[0]}"
    slower = under[0].median / without[0].median / drift
    yield Row(f"Under {floors} more risk floors, against the usual retrieval", said, slower)


def storing(site, effort):
    before, calls = site.bytes_stored(), 5 * effort**2
    for _ in range(calls):
        site.ask()
    size = (site.bytes_stored() - before) / calls
    yield Row("Stored for each retrieval", f"over {calls:,}", size / 1_000, " KB", most=4)


def counting(small, large):
    sent = {s: s.inside("probes.queries", s.key, next(s.situations)) for s in {small, large}}
    few, many = sent[small], sent[large]
    yield Row("Statements in a retrieval, large", f"{few} when small", many, "", most=min(few, 14))


def verifying(small, large, effort):
    found = {site: site.inside("probes.verifying", 1 + effort // 10) for site in {small, large}}
    few, many = found[small], found[large]
    hashing, links, with_ledger = map(Times, many["times"])
    yield ratio("Link verification against reading and hashing", links, hashing, most=3)
    yield ratio("The same, with the ledger compared too", with_ledger, hashing)
    said = f"{many['entries']:,} entries; {few['bytes'] / 1e6:.1f} MB for {few['entries']:,}"
    yield Row("Memory that verification allocates", said, many["bytes"] / 1e6, " MB")
