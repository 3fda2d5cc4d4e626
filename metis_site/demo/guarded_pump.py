"""A careless agent, which knows nothing of Metis, works a mock pump through the guard."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from asgiref.sync import async_to_sync, sync_to_async

from audit.models import Workspace
from audit.people.actors import Actor
from fragments import storing
from fragments.models.fragment import Attribution
from metis_site.demo import story
from retrieval import stops

SCENARIO, SHORT, NAME = "guarded-pump", "guard", "A guarded pump"
PUMP = "P-101"
CONDITIONS = {"equipment_id": PUMP, "operating_mode": "high_load"}
ACCOUNT = "At high load I close that valve ten percent at a time, or the line hammers."


def play(workspace: Workspace) -> Iterator[story.Step]:
    story.enrol(workspace)
    story.register(workspace, "pump", PUMP, description="Cooling water pump")
    fragment = storing.offer_know_how(
        Actor.named(workspace, story.WORKER),
        account=ACCOUNT,
        context=CONDITIONS,
        attribution=Attribution.ANONYMOUS,
    )
    story.approve(workspace, fragment.ref, CONDITIONS)
    lead = Actor.named(workspace, story.LEAD)
    yield from async_to_sync(_work_the_pump)(lead)
    yield story.the_record(Actor.local_agent(workspace))


async def _work_the_pump(lead: Actor) -> list[story.Step]:
    from mcp import Client  # which the other demos need not wait for

    from metis_site.demo import mock_pump
    from metis_site.guard.connections import LocalMetis, upstream_at
    from metis_site.guard.rules import read_rules
    from metis_site.guard.server import Guard

    metis = LocalMetis(lead.workspace.pk, run=lambda work: sync_to_async(work)())
    async with upstream_at(lambda: Client(mock_pump.build())) as upstream:
        guard = Guard(read_rules(mock_pump.RULES), metis, upstream)
        async with Client(await guard.server()) as agent:
            return [step async for step in _steps(agent, lead)]


async def _steps(agent: Any, lead: Actor) -> AsyncIterator[story.Step]:
    async def call(tool: str, **arguments: Any) -> str:
        result = await agent.call_tool(tool, {"pump": PUMP, **arguments})
        return " ".join(result.content[0].text.split())

    async def set_valve(percent: int) -> str:
        said = await call("set_valve", percent=percent, mode="high_load")
        return f"The agent asks for {percent}%, and is told: {said}"

    yield "Shown", await set_valve(0)
    yield "Heeded", await set_valve(90)
    stop = await sync_to_async(stops.place_stop)(lead, equipment_id=PUMP, reason="A seal leaks.")
    yield "Stopped", f"A quality lead stops {PUMP}. {await set_valve(80)}"
    yield "Unmoved", await call("read_valve")
    await sync_to_async(stops.lift_stop)(lead, stop_id=stop.stop_id, reason="It is mended.")
    yield "Released", f"The lead lifts {stop.stop_id}. {await set_valve(80)}"
