"""Times `metis load facts` at several sizes, while an agent keeps asking the gate.

Run from the checkout: python -m tests.benchmarks.load_facts [ROWS...]
"""

import asyncio
import sys
import tempfile
import time
from pathlib import Path

from tests.site import PUMP_DEMO, Site

AT_THE_PUMP = {
    "equipment_family": "centrifugal_pump",
    "operating_mode": "high_load",
    "risk_class": "low",
}


def measure(rows, folder):
    site, file = Site(folder / "home"), folder / "facts.csv"
    site.run("demo", PUMP_DEMO)
    lines = (f"Plate {n},Rated at {n} kW.,PUMP-{n},line_{n % 20}" for n in range(rows))
    file.write_text("\n".join(["source,content,equipment_id,line", *lines]))

    async def ask_while_loading(client):
        await client.call_tool("retrieve_guidance", {"context": AT_THE_PUMP})  # warms it up
        began, waits = time.perf_counter(), []
        load = await asyncio.create_subprocess_exec(
            *site.command, "load", "facts", file, env=site.env, stdout=sys.stderr
        )
        while load.returncode is None:
            asked = time.perf_counter()
            assert not (
                await client.call_tool("retrieve_guidance", {"context": AT_THE_PUMP})
            ).is_error
            waits.append(time.perf_counter() - asked)
            await asyncio.sleep(0.1)
        assert load.returncode == 0
        return time.perf_counter() - began, max(waits)

    return site.over_mcp(ask_while_loading)


if __name__ == "__main__":
    for size in map(int, sys.argv[1:] or (5_000, 50_000)):
        with tempfile.TemporaryDirectory() as scratch:
            seconds, longest = measure(size, Path(scratch))
        print(f"{size:,} rows in {seconds:.1f} s; the longest retrieval took {longest:.2f} s")
