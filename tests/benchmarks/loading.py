"""Loads rows and documents at two sizes, under a cap on memory, while an agent asks the gate.

Run it alone with: python -m tests.benchmarks --only loading
"""

import asyncio
import os
import random
import resource
import shutil
import subprocess
import tempfile
import time
import zipfile
from dataclasses import dataclass, field
from functools import cache
from itertools import pairwise

from tests.benchmarks.sites import say
from tests.benchmarks.timing import Row, figure
from tests.metis_site.loading import producers
from tests.site import PUMP_DEMO, Site

AT_THE_PUMP = {
    "equipment_family": "centrifugal_pump",
    "operating_mode": "high_load",
    "risk_class": "low",
}
CAP = 1_000_000_000
REVIEWER = "human:loader"
WORDS = ("open", "close", "check", "the", "suction", "valve", "seal", "casing", "oil", "slowly")


@dataclass(frozen=True)
class Sizes:
    rows: int
    documents: int
    pages: int


FULL = Sizes(rows=200_000, documents=300, pages=20)


@dataclass
class Run:
    status: int = 0
    seconds: float = 0
    cpu_seconds: float = 0
    megabytes: float = 0  # the most that the command or its reader of documents held
    longest_silence: float = 0
    waits: list[float] = field(default_factory=list)
    said: str = ""


def measure(scratch, sizes):
    seed = Site(scratch / "home")
    seed.run("demo", PUMP_DEMO)
    seed.run("member", "add", REVIEWER, "--role", "reviewer")
    for name, size, make, words in (
        ("facts from CSV", sizes.rows, _facts, ["facts"]),
        ("assets from XLSX", sizes.rows, _assets, ["assets", "--as", REVIEWER]),
        (
            "documents",
            sizes.documents,
            lambda *given: _documents(*given, sizes.pages),
            ["procedures", "--new"],  # the demo has an SOP-17 too
        ),
    ):
        runs = []
        for count in (size // 4, size):
            say(f"loading {count:,} {name}")
            (folder := scratch / f"{words[0]}-{count}").mkdir()
            runs.append(run := _while_asking(_copy(seed, folder), *words, make(folder, count)))
            assert run.status == 0, run.said
            assert f"Loaded: {count:,} created" in run.said, run.said
        quarter, whole = runs
        what = f"{size:,} {name}"
        cpu = f"{figure(whole.cpu_seconds)} s against {figure(quarter.cpu_seconds)} s"
        figures = f"{cpu}; {figure(whole.seconds)} s in all"
        yield Row(
            f"{what}, CPU against a quarter of them",
            figures,
            whole.cpu_seconds / quarter.cpu_seconds,
            most=5,
        )
        yield Row(f"{what}, memory", "under a cap of 1 GB", whole.megabytes, " MB", most=1_000)
        yield Row(f"{what}, longest silence", "", whole.longest_silence, " s", most=20)
        yield Row(
            f"{what}, longest retrieval", f"of {len(whole.waits):,}", max(whole.waits), " s", most=1
        )
    (folder := scratch / "refused").mkdir()
    for name, kind, file in _past_the_limits(folder):
        run = _capped(seed, kind, file)
        assert (run.status, "the limit" in run.said) == (1, True), run.said
        yield Row(
            f"Refusing {name}, CPU", f"{figure(run.megabytes)} MB", run.cpu_seconds, " s", most=5
        )


def _copy(site, folder):
    return Site(shutil.copytree(site.home, folder / "home"))


def _capped(site, *words):
    run, heard = Run(), [time.perf_counter()]
    with tempfile.TemporaryFile("w+") as out:
        command = [*site.command, "load", *words]
        process = subprocess.Popen(
            command, env=site.env, stdout=out, stderr=subprocess.PIPE, text=True
        )
        resource.prlimit(process.pid, resource.RLIMIT_AS, (CAP, CAP))
        with process.stderr:
            for line in process.stderr:
                heard.append(time.perf_counter())
                run.said += line
        _, status, used = os.wait4(process.pid, 0)
        heard.append(time.perf_counter())
        out.seek(0)
        run.said += out.read()
    run.status = process.returncode = os.waitstatus_to_exitcode(status)
    run.seconds, run.cpu_seconds = heard[-1] - heard[0], used.ru_utime + used.ru_stime
    run.megabytes = used.ru_maxrss / 1_000
    run.longest_silence = max(later - earlier for earlier, later in pairwise(heard))
    return run


def _while_asking(site, *words):
    async def ask(client):
        await client.call_tool("retrieve_guidance", {"context": AT_THE_PUMP})  # warms it up
        load, waits = asyncio.create_task(asyncio.to_thread(_capped, site, *words)), []
        while not load.done():
            asked = time.perf_counter()
            answer = await client.call_tool("retrieve_guidance", {"context": AT_THE_PUMP})
            assert not answer.is_error
            waits.append(time.perf_counter() - asked)
            await asyncio.sleep(0.2)
        load.result().waits = waits
        return load.result()

    return site.over_mcp(ask)


def _facts(folder, count):
    with (path := folder / "facts.csv").open("w") as file:
        file.write("source,content,equipment_id,line,site\n")
        file.writelines(
            f"Plate {n},Rated at {n} kW.,M-{n},line_{n % 20},north\n" for n in range(count)
        )
    return path


def _assets(folder, count):
    import openpyxl

    sheet = (book := openpyxl.Workbook(write_only=True)).create_sheet()
    sheet.append(["equipment_id", "equipment_family", "line", "area", "site", "description"])
    for n in range(count):
        sheet.append([f"M-{n}", f"family_{n % 50}", n % 20, f"area_{n % 7}", "north", f"Mixer {n}"])
    book.save(path := folder / "assets.xlsx")
    return path


def _documents(folder, count, pages):
    """Half are DOCX and half PDF. Each page has a heading, 20 steps and a table."""
    (path := folder / "procedures").mkdir()
    for number in range(count):
        ending = ("docx", "pdf")[number % 2]
        (path / f"SOP-{number}.{ending}").write_bytes(_document(ending, number % 10, pages))
    return path


@cache  # making one takes longer than reading it
def _document(ending, seed, pages):
    chance, parts = random.Random(seed), []
    for page in range(pages):
        steps = (" ".join(chance.choices(WORDS, k=22)).capitalize() + "." for _ in range(20))
        torques = ([f"M{size}", f"{chance.randrange(99)} Nm"] for size in range(4))
        parts.append(("heading", f"Section {page + 1} {chance.choice(WORDS)}"))
        parts += [*(("step", step) for step in steps), ("table", [["Bolt", "Torque"], *torques])]
    return getattr(producers, ending)(parts, header=f"SOP-{seed}, revision A")


def _past_the_limits(folder):
    (rows := folder / "rows.csv").write_text("source,content\n" + "a,b\n" * 5_000_000)
    yield "5 million rows", "facts", rows
    with (large := folder / "large.csv").open("w") as file:
        file.truncate(5_000_000_000)
    yield "a file of 5 GB", "facts", large
    with (
        zipfile.ZipFile(packed := folder / "packed.zip", "w", zipfile.ZIP_DEFLATED) as archive,
        archive.open("SOP-1.txt", "w") as part,
    ):
        part.writelines(bytes(1_000_000) for _ in range(1_100))
    yield "a ZIP that unpacks to 1.1 GB", "procedures", packed
    yield "a workbook that unpacks to 1.1 GB", "facts", packed
