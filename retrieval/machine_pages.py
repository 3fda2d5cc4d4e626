"""What workers read about a machine, and how they find it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from typing import Any

from django.db.models import Case, Q, QuerySet, TextField, Value, When
from django.db.models.functions import Concat, Replace

from audit.chain import clock
from audit.doors.arguments import Note
from audit.doors.verbs import verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import NotFound, quoted
from fragments.conditions import validation
from fragments.conditions.fields import HIGH_RISK, RISK_CLASSES
from fragments.conditions.matching import Conditions, Match, Situation, flattened, nested
from fragments.conditions.spelling import however_accented
from fragments.conditions.vocabulary import normalise
from fragments.lifecycle import colleagues
from fragments.lookup import neighbours, situations
from fragments.models import Asset, Consent, Fragment, GateKey, MemoryItem
from fragments.states import Layer
from fragments.stores.index import query_words
from fragments.stores.models import Store
from fragments.stores.passages import Excerpt, Reader
from fragments.stores.ranking import Ranking
from fragments.stores.scope import Scope
from retrieval import gate
from retrieval.answer import candidates
from retrieval.escalation import safeguards
from retrieval.trial import example_of

# What the gate would serve at one machine, for a person who reads the conditions themselves.
#
# A page knows the machine and nothing of the moment. So each fragment is judged in the situation
# that its own conditions describe there, at an ordinary risk class and under the risk floors.

PLACE = ("equipment_id", *Asset.FILLS)  # the most exact comes first
_ORDINARY = [name for name in RISK_CLASSES if name not in HIGH_RISK]


@dataclass(frozen=True)
class MachineGuidance:
    guidance: list[Fragment]  # Controlled first, and then the most exactly about this machine
    procedures: list[MemoryItem]
    is_stopped: bool
    is_high_risk: bool  # unless the moment is known to be outside a floor
    high_risk_when: list[dict[str, Any]]  # the conditions of each floor that could hold here
    situation: Situation


def guidance_at(machine: Asset) -> MachineGuidance:
    """It only reads, and is not told who is looking."""
    workspace_id, now = machine.workspace_id, clock.now(machine.workspace_id)
    named = {"equipment_id": machine.equipment_id, "risk_class": _ORDINARY[0]}
    resolved = situations.resolve(workspace_id, named)
    here, guards = resolved.situation, safeguards.in_force(workspace_id, now)
    # A stop that is narrowed to some risk or trigger counts too, as the moment is unknown.
    at_worst = here.at_risk(RISK_CLASSES[-1])
    is_stopped = any(reach.doubts(at_worst) is not None for reach in guards.stops.values())
    known = {name: here.covering(name) for name in PLACE if name in here.values}

    keys = GateKey.objects.filter(GateKey.fitting(GateKey.keys_for(known)), workspace=workspace_id)
    indexed = Fragment.objects.in_use().filter(pk__in=keys.values("fragment"))
    placed = indexed.filter(revision__conditions__has_any_keys=list(known))
    served = []
    for fragment in candidates.with_digests(placed):
        candidate = candidates.check(fragment).candidate
        if _is_for(candidate.conditions, here) and _is_served(
            candidate, resolved, guards.floors, now
        ):
            served.append((_precedence(candidate), -fragment.number, fragment))
    guidance = [] if is_stopped or guards.closed else [fragment for *_, fragment in sorted(served)]

    return MachineGuidance(
        guidance=guidance,
        procedures=_procedures(workspace_id, here, known, guidance),
        situation=here,
        is_stopped=is_stopped,
        is_high_risk=safeguards.assess_risk(_ORDINARY[0], guards.floors, here, now).used
        in HIGH_RISK,
        high_risk_when=[
            dict(floor.conditions.written)
            for floor in guards.floors
            if floor.at_least in HIGH_RISK
            and floor.conditions.is_valid_at(now)
            and here.match_exclusion(floor.conditions.identity) is not Match.NO
        ],
    )


def _is_for(conditions: Conditions, here: Situation) -> bool:
    """Where the machine's own id is named, the register need not know the rest of its place."""
    place = {name: wanted for name, wanted in conditions.tests.items() if name in PLACE}
    match = here.match_all(place)
    if "equipment_id" in place:
        return match is not Match.NO and here.match(PLACE[0], place[PLACE[0]]) is Match.YES
    return bool(place) and match is Match.YES


def _is_served(
    fragment: gate.Candidate,
    machine: situations.Resolved,
    floors: list[safeguards.Floor],
    now: datetime,
) -> bool:
    met = {
        name: [*map(example_of, value)] if isinstance(value, list) else example_of(value)
        for name, value in flattened(fragment.conditions.written).items()
    }

    def at(risk_class: str) -> Situation:
        context = nested(met | flattened(machine.context) | {"risk_class": risk_class})
        situation = Situation.of(context, machine.situation.vocabulary)
        return replace(situation, registered=machine.situation.registered)

    # As in a retrieval, a floor never serves what the class that was asked would withhold.
    return any(
        _passes(fragment, at(asked), now)
        and _passes(fragment, at(safeguards.assess_risk(asked, floors, at(asked), now).used), now)
        for asked in _ORDINARY
    )


def _passes(fragment: gate.Candidate, situation: Situation, now: datetime) -> bool:
    """An exclusion about the moment is left to the reader. One about the machine never is."""
    for exclusion in fragment.conditions.exclusions:
        if exclusion.keys() <= set(PLACE) and situation.match_exclusion(exclusion) is not Match.NO:
            return False
    failures = gate.judge(fragment, gate.Question(situation, None, now)).failures
    return all(one.reason is gate.Reason.EXCLUSION and one.missing for one in failures)


def _precedence(fragment: gate.Candidate) -> tuple[bool, int]:
    exactness = min(PLACE.index(name) for name in fragment.conditions.tests if name in PLACE)
    return fragment.layer is not Layer.CONTROLLED, exactness


def _procedures(
    workspace_id: str, here: Situation, known: dict[str, Any], guidance: list[Fragment]
) -> list[MemoryItem]:
    """Those written for this machine or its place, and those that its guidance is linked to."""
    fitting = MemoryItem.objects.filter(
        MemoryItem.fitting(MemoryItem.keys_for(known)),
        workspace=workspace_id,
        store=Store.PROCEDURAL,
    ).defer("content")
    placed = fitting.filter(context__has_any_keys=list(known))
    found = {item for item in placed if _is_for(Conditions.of(item.context), here)}
    found.update(
        item
        for item in fitting.filter(links__fragment__in=guidance)
        if here.match_all(Conditions.of(item.context).identity) is not Match.NO
    )
    return sorted(found, key=lambda item: item.source)


# A machine's page: what the gate lets by, in the words that contributors let colleagues read.

MOST_PARTS = 5


@dataclass(frozen=True)
class Readable:
    fragment: Fragment
    words: str
    credit: str  # the contributor's name, if they chose to show it


@dataclass(frozen=True)
class MachinePage:
    found: MachineGuidance
    readable: list[Readable]
    unreadable: list[Fragment]  # in use here, but their words are for agents only
    matching: list[Excerpt]  # the parts of procedures that best fit the reader's question


@verb
def read_machine(
    actor: Actor, /, *, equipment_id: validation.Value, question: Note | None = None
) -> MachinePage:
    """A machine's procedures and guidance, the same for every worker. Nothing is recorded.

    A question orders the guidance, and never adds to it or leaves any out.
    """
    actor.require(Role.WORKER)
    machine = Asset.objects.filter(workspace=actor.workspace, key=normalise(equipment_id)).first()
    if machine is None:
        raise NotFound(f"The asset register has no {quoted(equipment_id)}; check the id.")
    found = guidance_at(machine)
    consents = colleagues.in_force(found.guidance)
    named = [one.fragment_id for one in consents.values() if one.by_name]
    credited = Consent.objects.filter(fragment__in=named).select_related("pseudonym__participant")
    workers = {one.fragment_id: one.worker for one in credited}
    readable, unreadable = [], []
    for fragment in found.guidance:
        consent = consents.get((fragment.pk, fragment.current.account))
        if consent or fragment.endogenous:  # an agent's words need nobody's consent
            worker = workers.get(fragment.pk) if consent and consent.by_name else None
            credit = worker.name_in(fragment.workspace_id) if worker else ""
            readable.append(Readable(fragment, fragment.current.account, credit))
        else:
            unreadable.append(fragment)
    if not question:
        return MachinePage(found, readable, unreadable, [])
    matching = _matching(Scope.of(machine.workspace_id, found.situation), found, question)
    return MachinePage(found, _likest_first(readable, question), unreadable, matching)


def _likest_first(readable: list[Readable], question: str) -> list[Readable]:
    """Controlled instructions stay ahead of advice."""
    alike = neighbours.comparing([question], [one.words for one in readable])
    places = [
        (one.fragment.current.layer != Layer.CONTROLLED, -alike(0, place), place)
        for place, one in enumerate(readable)
    ]
    return [readable[place] for *_, place in sorted(places)]


def _matching(scope: Scope, found: MachineGuidance, question: str) -> list[Excerpt]:
    """From the procedures that the page lists, and those that are for the whole plant."""
    listed = {item.pk for item in found.procedures}
    keys = Ranking(scope, Store.PROCEDURAL, question).matches(0) if query_words(question) else []
    parts = (passage.excerpt for passage in Reader(scope).at(keys) if passage)
    fitting = (part for part in parts if part.item_id in listed or not part.context)
    return list(islice(fitting, MOST_PARTS))


# Finding a machine in the register by what a person remembers of it.

MOST_WORDS = 6
_TEXTS = ("description", *Asset.FILLS)


def search_machines(workspace_ids: Iterable[str], typed: str) -> QuerySet[Asset]:
    """Machines that have every word, the likeliest id first. P101 finds P-101."""
    machines = Asset.objects.filter(workspace__in=list(workspace_ids))
    if not (key := normalise(typed)):
        return machines.order_by("workspace", "key")
    joined, has_words = key.replace("_", ""), Q()
    for word in typed.split()[:MOST_WORDS]:
        has_words &= Q(about__regex=however_accented(normalise(word)))
    likeness = Case(
        When(key=key, then=0),
        When(joined=joined, then=1),
        When(joined__startswith=joined, then=2),
        When(joined__contains=joined, then=3),
        default=4,
    )
    texts = [part for name in ("key", *_TEXTS) for part in (name, Value("|"))]
    tagged = machines.alias(
        joined=Replace("key", Value("_"), Value(""), output_field=TextField()),
        about=Concat(*texts, output_field=TextField()),
    )
    has_tag = Q(joined__regex=however_accented(joined))
    return tagged.filter(has_tag | has_words).order_by(likeness, "key", "pk")
