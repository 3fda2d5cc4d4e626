"""Fills a workspace with copies of a promoted fragment, far faster than the verbs could."""

from copy import copy

from django.db.models import F, Max, QuerySet

from audit.chain.recording import recording
from audit.people.actors import Actor
from fragments import memory
from fragments.conditions.matching import Conditions
from fragments.models import Consent, Evidence, Fragment, GateKey, Revision, StateCount


def copy_fragment(original, all_conditions):
    last = {m: m.objects.aggregate(last=Max("pk"))["last"] for m in (Fragment, Revision)}
    number = Fragment.objects.aggregate(last=Max("number"))["last"]
    rows = {Fragment: [], Revision: [], Consent: [], Evidence: [], GateKey: []}

    def add(row, **changes):
        rows[type(row)].append(row := copy(row))
        vars(row).update(changes)

    for step, conditions in enumerate(all_conditions, start=1):
        pk, revision = last[Fragment] + step, last[Revision] + step
        add(original, id=pk, number=number + step, revision_id=revision, observation_id=None)
        add(original.current, id=revision, fragment_id=pk, conditions=conditions)
        add(original.consent, id=None, fragment_id=pk)
        add(original.evidence, id=None, fragment_id=pk)
        for keys in GateKey.combinations(Conditions.of(conditions).identity, most=64):
            rows[GateKey].append(GateKey(workspace=original.workspace, fragment_id=pk, **keys))
    for model, copies in rows.items():
        for row in copies:
            row._state = copy(row._state)
            row._state.fields_cache = {}
        QuerySet(model).bulk_create(copies)
    copies = [row for model in (Fragment, Revision, Consent) for row in rows[model]]
    for start in range(0, len(copies), 3_000):  # the gate serves only what the chain has recorded
        with recording(Actor.operator(original.workspace)) as record:
            for row in copies[start : start + 3_000]:
                record.note_change(row)
            record.event(memory.SAVED)
    counts = StateCount.objects.filter(workspace=original.workspace, state=original.state)
    counts.update(count=F("count") + len(rows[Fragment]))
