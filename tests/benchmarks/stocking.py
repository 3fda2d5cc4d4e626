"""Builds the workload's workspace at one size.

People, and the first assets, facts and fragments, go through the verbs. The rest are written in
batches, each fragment as a copy with all its rows, and retrievals fill the chain. It must verify.
"""

import gc
import secrets
from datetime import timedelta
from itertools import count, cycle, islice

import time_machine
from django.db import connection
from django.utils import timezone

from audit.chain import attesting, verification
from audit.chain.models import Chain
from audit.models import Pseudonym
from audit.people import policy
from fragments import assets, memory, terms
from fragments import events as fragment_events
from fragments.conditions.matching import Conditions
from fragments.conditions.vocabulary import normalise
from fragments.models import Asset, ContributorGrant, Fragment, MemoryItem
from metis_site.insight import counting
from metis_site.ops import clock_leaps
from metis_site.ops.sweep import sweep_once
from retrieval import events as retrieval_events
from retrieval.models import Serving
from review.models import Vote
from tests.benchmarks import workload
from tests.plant import Plant
from tests.retrieval import stock

BY_THE_VERBS = 12
HISTORY = timedelta(days=90)


def build(fragments, entries):
    if connection.vendor == "sqlite":
        connection.cursor().execute("PRAGMA synchronous=OFF")  # only while it is being built
        connection.cursor().execute("PRAGMA cache_size=-1000000")
    gc.set_threshold(100_000)
    conditions, began = workload.conditions(fragments), timezone.now() - HISTORY
    with time_machine.travel(began):
        plant = Plant(workload.WORKSPACE)
        policy.set_policy(plant.admin, whisper_budget=100)
        people = [
            plant.add(f"human:worker-{n}", "worker").participant
            for n in range(min(fragments // 2, 50))
        ]
        _describe(plant, workload.machines(fragments))
        for number, some in enumerate(conditions[:BY_THE_VERBS]):
            account = workload.ACCOUNT.format(number)
            last = plant.in_use(account, some, use_constraints=[workload.CONSTRAINT])
        _copy(plant.fragment(last), conditions[BY_THE_VERBS:], people)
        plant.ask(next(workload.situations(fragments)))
    _retrieve(plant, conditions, entries - Chain.objects.get().length)
    attesting.make_checkpoint(plant.auditor)
    # As the sweeps of those months would have.
    counting.count_until(plant.workspace.pk, Chain.objects.get().length)
    clock_leaps.confirm_clock(plant.operator, today=timezone.localdate())  # no sweep saw them pass
    assert not sweep_once().errors
    checked = verification.verify_chain(plant.auditor)
    assert checked.verified, checked.errors[:5]


def _describe(plant, machines):
    """A vocabulary, the asset register, three procedures, a fact a machine and a case a family."""
    kinds = [{"field": "equipment_family", "term": family} for family in workload.CROWDED]
    mode = {"field": "operating_mode", "term": "high_load", "aliases": ["full load"]}
    terms.save_terms(plant.quality, terms=[*kinds, mode])
    assets.save_assets(plant.quality, assets=machines[:100])
    families = sorted({machine["equipment_family"] for machine in machines})
    stores = {
        "procedural": [{}] * 3,
        "semantic": machines,
        "episodic": [{"site": workload.SITE, "equipment_family": one} for one in families],
    }
    later = [Asset(key=normalise(one["equipment_id"]), **one) for one in machines[100:]]
    for asset in later[::10]:
        asset.criticality = "critical"
    for store, contexts in stores.items():
        items = [
            {"source": f"{store} {n}", "content": "Rated for steady load.", "context": context}
            for n, context in enumerate(contexts)
        ]
        memory.save_memories(plant.quality, store=store, items=items[:100])
        for item in items[100:]:
            (keys,) = MemoryItem.combinations(Conditions.of(item["context"]).identity, most=1)
            later.append(MemoryItem(store=store, **item, **keys))
    ids = {model: count(model.objects.count() + 1) for model in (Asset, MemoryItem)}
    for rows in stock.in_batches(later, 200):  # as a loaded file has them
        with stock.batch(plant.workspace.pk) as filled:
            for row in rows:
                row.pk, row.workspace = next(ids[type(row)]), plant.workspace
                filled.add(row)
            filled.event(fragment_events.MEMORY_SAVED, plant.quality.uri, timezone.now(), rows)


def _copy(original, conditions, people):
    review, grant = original.reviews.get(), original.grants.get()
    also = [original.consent.pseudonym, grant, *original.whispers.all()]
    also += [review, *Vote.objects.filter(review=review)]
    owners, holders = cycle(people), cycle(people)

    def vary(row):
        if isinstance(row, Pseudonym):
            row.uri, row.participant = f"human:pseudonym-{secrets.token_hex(12)}", next(owners)
        elif isinstance(row, Fragment):
            row.review_due_at = row.usable_until = row.usable_until + timedelta(seconds=row.number)
        elif isinstance(row, ContributorGrant):
            row.user, row.permission = next(holders), grant.permission

    stock.copy_fragment(original, conditions, also, vary)


def _retrieve(plant, conditions, calls):
    """Evenly over the workspace's life, each with the fragments that the gate would serve."""
    rows = Fragment.objects.order_by("number").values_list("number", "pk", "revision")
    by_scope = {}
    for some, row in zip(conditions, rows, strict=True):
        by_scope.setdefault(some.get("equipment_id") or some.get("equipment_family"), []).append(
            row
        )
    withheld = {"conditions_do_not_match": [f"TF-{number:05d}" for number in range(1, 6)]}
    agent, at = plant.agent.participant, timezone.now() - HISTORY + timedelta(days=1)
    step = (HISTORY - timedelta(days=1)) / max(calls, 1)
    situations = islice(workload.situations(len(conditions), seed=1), max(calls, 0))
    for some in stock.in_batches(situations):
        with stock.batch(plant.workspace.pk) as filled:
            for context in some:
                found = by_scope[context["equipment_id"]] + by_scope[context["equipment_family"]]
                served = [{"id": f"TF-{number:05d}", "revision": 2} for number, *_ in found]
                at += step
                facts = {"context": context, "served": served, "withheld": withheld}
                seq = filled.event(retrieval_events.RETRIEVAL_ANSWERED, agent.uri, at, **facts)
                alike = {"seq": seq, "requester_id": agent.pk, "at": at}
                for _, pk, revision in found:
                    filled.put(Serving, fragment_id=pk, revision_id=revision, **alike)
