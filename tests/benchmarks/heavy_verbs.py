"""The verbs that `lock_waits` times, each at its stated limit. It runs inside the site.

A scene sets things up, and yields a name and a call for each thing that is timed.
"""

import random
import time
from contextlib import contextmanager
from functools import partial
from unittest.mock import patch

from django.db import connection, transaction
from django.utils import timezone

from audit.chain import attesting, export, verification
from audit.doors.arguments import DOCUMENT_LIMIT
from audit.doors.files import REQUEST_LIMIT
from audit.people import keys, members, policy
from fragments import assets, changes, closed_fields, evidence, memory, terms
from fragments.discovery import crew, interviews, questions
from fragments.models import Fragment, MemoryItem
from fragments.records import upserts
from metis_site.insight import logs
from metis_site.loading import loader
from metis_site.loading.ingest import mapping, pushes, sources
from metis_site.ops.sweep import sweep_once
from metis_site.report import figures
from retrieval import floors, recall
from retrieval.scenarios import running, saving
from review import erasure, holds, reviews
from review.queue import bulk
from tests.benchmarks import probes, stocking, task_context, workload
from tests.benchmarks.sites import say
from tests.discovery import habits
from tests.fragments.stores import stock_items

ONE_PERSONS = 100  # fragments
CREW = 100


def stock(fragments, entries, cases):
    """Returns an agent's key."""
    stocking.build(fragments, entries)
    plant = probes.cast()
    stock_items(plant, task_context.items(100, cases))
    policy.set_policy(plant.admin, whisper_budget=100)
    if connection.vendor == "postgresql":
        connection.cursor().execute("VACUUM ANALYZE")  # as autovacuum would have
    return keys.create_key(plant.operator, uri=plant.agent.uri).key


def run_all(*only):
    """For each verb: its name, its start and end, and its longest transaction."""
    plant, timed = probes.cast(), []
    for scene in (one for one in SCENES if not only or one.__name__ in only):
        for name, call in scene(plant):
            with _transactions() as lengths:
                began = time.time()
                call()
            time.sleep(0.1)  # the next retrieval may have a cache to fill
            timed.append((name, began, time.time(), max(lengths, default=0)))
            say(f"{name}: {timed[-1][-1]:.2f} s")
    return timed


@contextmanager
def _transactions():
    """The processor time of each outermost transaction, with what runs at its commit."""
    lengths, starts = [], []
    enter, leave = transaction.Atomic.__enter__, transaction.Atomic.__exit__

    def entering(self):
        enter(self)
        starts.append(time.thread_time())

    def leaving(self, *error):
        leave(self, *error)
        lengths.append(time.thread_time() - starts.pop())

    with patch.multiple(transaction.Atomic, __enter__=entering, __exit__=leaving):
        yield lengths


def _approve_waiting(plant):
    (change,) = changes.list_changes(plant.process)
    assert changes.approve_change(plant.process, change_id=change.change_id).state == "applied"


def _load(plant, kind, heading, rows, actor=None):
    data = "\n".join([heading, *rows]).encode()
    planned = loader.plan(actor or plant.quality, kind, f"{kind}.csv", data)
    assert loader.apply_plan(planned).loaded, planned.summary.errors[:3]


def _text(characters, seed):
    chance = random.Random(seed)
    sentences = (task_context.sentence(chance, 12) for _ in range(characters // 90 + 1))
    return " ".join(sentences)[:characters].strip()


def _in_use(plant, count):
    rows = Fragment.objects.in_use().filter(workspace=plant.workspace).order_by("-number")
    return [row.ref for row in rows[:count]]


def vocabulary(plant):
    """Nearly every term is a kind of one parent, which is the worst case for overlap."""
    count = terms.MOST_TERMS - 10
    resin = {"product_family": "resin", "operating_mode": "cleaning"}

    def grades(alias):
        alike = {"field": "product_family", "parents": ["resin"]}
        return [{**alike, "term": f"grade {n}", "aliases": [f"{alias}{n}"]} for n in range(count)]

    save = partial(terms.save_terms, plant.quality)
    ruled_out = resin | {"exclusion_conditions": [{"product_family": "grade 7"}]}
    for number in range(20):
        plant.in_use(f"Flush it {number} times.", resin if number % 4 else ruled_out)
    yield f"`save_terms` with {count:,} new terms, which wait", partial(save, terms=grades("g"))
    yield f"the approval that adds {count:,} terms", partial(_approve_waiting, plant)
    yield f"`save_terms` with {count:,} revised terms", partial(save, terms=grades("code "))
    if changes.list_changes(plant.process):
        yield f"the approval that revises {count:,} terms", partial(_approve_waiting, plant)
    ref = plant.capture("Warm the line first.", resin)
    reworded = {"account": "Warm the line before you start."}
    yield "an approval with 20 overlaps", partial(plant.vote, plant.quality, ref, **reworded)
    plant.vote(plant.process, ref)
    (asked,) = plant.waiting()
    yield "the worker's answer that promotes it", partial(plant.answer, asked)
    field = {"field": "product_family"}
    yield "`close_field`", partial(closed_fields.close_field, plant.quality, **field)
    yield "`reopen_field`", partial(closed_fields.reopen_field, plant.quality, **field)
    for change in changes.list_changes(plant.process):
        changes.reject_change(plant.process, change_id=change.change_id)
    yield "`remove_term`", partial(terms.remove_term, plant.quality, term="grade 9", **field)


def register(plant):
    def described(words, count=assets.AT_ONCE):
        return [
            {"equipment_id": f"FAN-{n}", "line": f"L{n % 9}", "description": f"{words} fan {n}"}
            for n in range(count)
        ]

    save = partial(assets.save_assets, plant.quality)
    yield f"`save_assets` with {assets.AT_ONCE} new", partial(save, assets=described("Roof"))
    yield f"`save_assets` with {assets.AT_ONCE} revised", partial(save, assets=described("Duct"))
    pushed = described("Stack", upserts.AT_ONCE)
    yield "`upsert_assets`", partial(upserts.upsert_assets, plant.quality, assets=pushed)
    rows = (f"VALVE-{n},valve,L{n % 9}" for n in range(5_000))
    heading = "equipment_id,equipment_family,line"
    yield "a load of 5,000 assets", partial(_load, plant, "assets", heading, rows)
    moved = [machine | {"line": "L1"} for machine in workload.machines(600)]
    yield f"moving {len(moved)} machines that each have two fragments", partial(save, assets=moved)


def stores(plant):
    def items(name, count, seed=0):
        size = min(REQUEST_LIMIT // count, DOCUMENT_LIMIT)
        return [{"source": f"{name}-{n}", "content": _text(size, seed + n)} for n in range(count)]

    save = partial(memory.save_memories, plant.quality)
    for store in ("episodic", "procedural"):
        given = items(store, memory.AT_ONCE)
        yield f"`save_memories` with 500 {store} items", partial(save, store=store, items=given)
    for name, seed in (("new", 0), ("revised", 1)):
        for noun in ("cases", "procedures"):
            verb, given = getattr(upserts, f"upsert_{noun}"), items(noun, upserts.AT_ONCE, seed)
            yield f"`upsert_{noun}`, {name}", partial(verb, plant.quality, **{noun: given})
    rows = (f"Manual {n},{_text(DOCUMENT_LIMIT, n)}" for n in range(100))
    yield "a load of 100 longest facts", partial(_load, plant, "facts", "source,content", rows)
    manual = partial(memory.save_memory, plant.quality, store="procedural", source="Manual")
    item = manual(content=_text(DOCUMENT_LIMIT, 1))
    for ref in _in_use(plant, 200):
        evidence.link_procedures(plant.quality, fragment_id=ref, sources=["Manual"])
    revise = partial(manual, content=_text(DOCUMENT_LIMIT, 2), replacing=item.pk)
    yield "revising a longest procedure with 200 linked fragments", revise
    case = MemoryItem.objects.filter(store="episodic").first()
    yield "`remove_memory`", partial(memory.remove_memory, plant.quality, item_id=case.pk)


def pushed_records(plant):
    fields = {"id": "$.id", "content": "$.text", "equipment_id": "$.tag"}
    sources.save_source(plant.admin, source="cmms", mapping={"kind": "cases", "fields": fields})
    service, count = plant.add("service:cmms", "records"), mapping.MOST_RECORDS
    body = [{"id": n, "text": _text(900, n), "tag": f"M-{n}"} for n in range(count)]
    yield f"a push of {count:,} cases", partial(pushes.ingest, service, source="cmms", body=body)


def people(plant):
    rows = (f"human:fitter-{n},worker" for n in range(100))
    yield "a load of 100 members", partial(_load, plant, "members", "uri,roles", rows, plant.admin)
    heading = "observation_id,worker,work_as_done,line"
    rows = (f"ROUND-{n},human:fitter-{n},Bled the line.,L1" for n in range(100))
    load = partial(_load, plant, "observations", heading, rows, plant.sensor)
    yield "a load of 100 observations", load


def finding_out(plant):
    for number in range(CREW):
        crew.choose_places(plant.add(f"human:crew-{number}", "worker"), line=["L1"])
    ask = partial(questions.ask_question, plant.quality, text="Why bleed?", context={"line": "L1"})
    yield f"`ask_question` to {CREW} workers", ask
    turns = interviews.MOST_TURNS
    said = (f"Asker: And then?\nFitter: {_text(200, n)}" for n in range(turns))
    given = {"worker": plant.worker.uri, "speaker": "Fitter", "transcript": "\n".join(said)}
    yield f"`bring_in` with {turns:,} turns", partial(interviews.bring_in, plant.quality, **given)
    log = habits.readings(5_000, seed=1)
    data = habits.as_csv(log, habits.acted(habits.HABITS["two habits"](log), 1))
    given = {"name": "log.csv", "data": data, "action": "Eased off=yes"}
    yield "`discover`", partial(logs.discover, plant.quality, **given)


def reviewing(plant):
    leaver = plant.add("human:leaver", "reviewer")
    refs = _in_use(plant, 200)
    for ref in refs:
        if not reviews.find_open(plant.fragment(ref)):
            reviews.open_review(leaver, fragment_id=ref, reason="A yearly look.")
    for ref in refs:
        plant.vote(leaver, ref)
    remove = partial(members.remove_member, plant.admin, uri=leaver.uri)
    yield f"removing a reviewer who has {len(refs)} approvals standing", remove
    seen = [reviews.find_open(plant.fragment(ref)).version_id for ref in refs[: bulk.MOST]]
    hold = partial(bulk.set_aside, plant.quality, seen=seen, outcome="held", summary="Not now.")
    yield f"holding {bulk.MOST} fragments", hold


def rules(plant):
    situations = workload.situations(600)
    given = [
        {"name": f"Round {n}", "context": next(situations), "served": []}
        for n in range(saving.MOST_SAVED)
    ]
    save = partial(saving.save_scenarios, plant.quality, scenarios=given)
    yield f"`save_scenarios` with {len(given)}", save
    yield "`run_scenarios`", partial(running.run_scenarios, plant.quality)
    floor = {"conditions": {"line": "L7"}, "at_least": "high"}
    yield "`add_floor`", partial(floors.add_floor, plant.quality, **floor)
    (added,) = floors.list_floors(plant.quality)
    yield "`remove_floor`", partial(floors.remove_floor, plant.quality, floor_id=added.floor_id)


def erasing(plant):
    veteran = plant.add("human:veteran", "worker")
    for number in range(ONE_PERSONS):
        plant.capture(f"Tap housing {number}.", {"line": f"Z{number}"}, worker=veteran.uri)
    hold = holds.place_hold(plant.admin, reason="An inquiry.")
    erase = partial(erasure.erase_person, plant.admin, uri=veteran.uri)
    yield f"`erase_person` withdrawing {ONE_PERSONS} fragments under a hold", erase
    release = partial(holds.release_hold, plant.admin, hold_id=hold.hold_id)
    yield f"`release_hold` erasing those {ONE_PERSONS}", release
    here = {"line": "Z0", "risk_class": "low"}
    ref = plant.in_use("Listen to the housing.", {"line": "Z0"})
    for _ in range(300):
        plant.report(ref, "helped", "It ran cooler.", context=here)
    yield "recalling a fragment", lambda: list(recall.recall_all(plant.auditor, ref))
    erase = partial(erasure.erase_fragment, plant.admin, fragment_id=ref)
    yield "`erase_fragment` with 300 reported outcomes", erase


def upkeep(plant):
    yield "a sweep", sweep_once
    yield "`make_checkpoint`", partial(attesting.make_checkpoint, plant.auditor)
    days = {"first_day": (today := timezone.localdate()) - stocking.HISTORY, "last_day": today}
    yield "`make_report`", partial(figures.make_report, plant.auditor, **days)
    yield "an export", lambda: sum(map(len, export.export_chain(plant.auditor)))
    yield "a verification", partial(_verify, plant)


def _verify(plant):
    checked = verification.verify_chain(plant.auditor)
    assert checked.verified, checked.errors[:5]


SCENES = (
    vocabulary,
    register,
    stores,
    pushed_records,
    people,
    finding_out,
    reviewing,
    rules,
    erasing,
    upkeep,
)
