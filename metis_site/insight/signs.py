"""The five signs that someone knows something which Metis does not. None is about a worker."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from itertools import product
from math import log2
from typing import Any

from django.db import models
from django.db.models import F
from django.utils import formats, timezone
from django.utils.text import capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from audit.models import Change
from fragments import wording
from fragments.conditions import sentences
from fragments.conditions.validation import clean_conditions
from fragments.conditions.vocabulary import as_list, normalise
from fragments.discovery import patterns
from fragments.lookup.models import ANY
from fragments.lookup.neighbours import likeness, stems
from fragments.models import Asset, Fragment, GateKey, MemoryItem
from fragments.models.vocabulary import Criticality
from fragments.stores.models import Store
from fragments.terms import vocabulary_of
from metis_site.insight import counting
from retrieval.models import Request

FEWEST = 3
PATTERNS_READ = 100
GAPS_READ = 200
ESCALATIONS_READ = 2_000
CASES_READ = 50_000
CASES_WITHIN = timedelta(days=730)  # of the newest case, since an export may itself be old
SHOWN = 5


class Kind(models.TextChoices):
    PATTERN = "pattern", gettext_lazy("Pattern in a log")
    GAP = "gap", gettext_lazy("Agents find nothing")
    ESCALATION = "escalation", gettext_lazy("Keeps escalating")
    FAULT = "fault", gettext_lazy("Recurring fault")
    ASSET = "asset", gettext_lazy("Critical, with no guidance")


@dataclass(frozen=True)
class Sign:
    topic_id: str
    kind: Kind
    title: str
    evidence: str
    context: dict[str, Any]
    question: str
    # A weight for the kind, times the logarithm of how often it was seen. A stoppage or a lead's
    # time costs more than one row of a log does.
    worth: float


def all_in(workspace_id: str) -> Iterator[Sign]:
    yield from (escalating := list(_escalations(workspace_id)))
    listed = [sign.context for sign in escalating]  # a gap at high risk is also an escalation
    yield from (gap for gap in _gaps(workspace_id) if gap.context not in listed)
    for source in (_patterns, _faults, _unguided_assets):
        yield from source(workspace_id)


def _patterns(workspace_id: str) -> Iterator[Sign]:
    for pattern in patterns.newest(workspace_id)[:PATTERNS_READ]:
        covering = patterns.coverage_of(workspace_id, pattern.context)
        if covering.whole:
            continue
        evidence = wording.sentence(pattern)
        if covering.part:
            evidence += " " + _("Guidance in use covers a part of it.")
        yield Sign(
            pattern.ref,
            Kind.PATTERN,
            f"{capfirst(pattern.action)}: {wording.when(pattern.conditions)}",
            evidence,
            pattern.context,
            wording.question_about(pattern),
            (2 if covering.part else 4) * pattern.rate * log2(1 + min(pattern.taken, 500)),
        )


def _gaps(workspace_id: str) -> Iterator[Sign]:
    counting.advance(workspace_id)
    for gap in counting.recent_gaps(workspace_id).filter(count__gte=FEWEST)[:GAPS_READ]:
        said = _("Agents have asked %(count)s times, last on %(day)s, and nothing was known.")
        with suppress(ValueError):  # a situation may hold what conditions cannot
            yield Sign(
                _id(Kind.GAP, gap.key),
                Kind.GAP,
                capfirst(sentences.in_full(gap.situation)),
                said % {"count": f"{gap.count:,}", "day": _day(timezone.localdate(gap.last_at))},
                clean_conditions(gap.situation),
                _("When %s, what do you look out for that is not written down?")
                % wording.when(gap.situation),
                2 * log2(1 + gap.count),
            )


def _escalations(workspace_id: str) -> Iterator[Sign]:
    since = timezone.now() - counting.RECENT
    firsts = Request.objects.filter(escalation__workspace=workspace_id, number=1, at__gte=since)
    latest = firsts.order_by("-escalation__number").values_list("context", "escalation__number")
    situations, numbers = {}, defaultdict(list)
    for context, number in latest[:ESCALATIONS_READ]:
        key, situations[key] = counting.kind_of(context)
        numbers[key].append(f"ESC-{number:05d}")
    for key, refs in numbers.items():
        if len(refs) >= FEWEST and (situation := situations[key]):
            said = _("It went to a quality lead %(count)s times in %(days)s days: %(refs)s.")
            with suppress(ValueError):
                yield Sign(
                    _id(Kind.ESCALATION, key),
                    Kind.ESCALATION,
                    capfirst(sentences.in_full(situation)),
                    said % {"count": len(refs), "days": counting.RECENT.days, "refs": _some(refs)},
                    clean_conditions(situation),
                    _("When %s, how do you tell whether it is safe to go on?")
                    % wording.when(situation),
                    4 * log2(1 + len(refs)),
                )


def _faults(workspace_id: str) -> Iterator[Sign]:
    changes = Change.objects.filter(workspace=workspace_id, model=MemoryItem._meta.label_lower)
    edition = changes.order_by("-seq").values_list("seq", "digest").first()
    for machine, fault, count, sources, days in _recurring(workspace_id, edition):
        names = {"machine": machine, "fault": fault or _("the same trouble"), "count": count}
        evidence = _("%(count)s cases: %(sources)s.")
        if days:
            evidence = _("%(count)s cases from %(first)s to %(last)s: %(sources)s.")
            names |= {"first": _day(days[0]), "last": _day(days[-1])}
        yield Sign(
            _id(Kind.FAULT, normalise(machine), fault.partition(" ")[0]),
            Kind.FAULT,
            _("%(machine)s: %(fault)s") % names,
            evidence % (names | {"sources": sources}),
            {"equipment_id": machine},
            _("%(machine)s keeps having %(fault)s. What warns you, and what do you do?") % names,
            3 * log2(1 + count),
        )


@lru_cache(maxsize=8)
def _recurring(workspace_id: str, edition: Any) -> list[tuple[str, str, int, str, list[date]]]:
    """Reading every case takes seconds, so it is done once for each `edition` of the store."""
    cases = MemoryItem.objects.filter(workspace=workspace_id, store=Store.EPISODIC)
    newest_first = cases.exclude(equipment_id=ANY).order_by(F("date").desc(nulls_last=True), "-pk")
    rows = newest_first.values_list("context", "source", "date", "content")[:CASES_READ]
    names: dict[str, str] = {}
    by_machine, newest = defaultdict(list), None
    for context, source, day, content in rows.iterator():
        newest = newest or day
        if not (day and newest) or newest - day <= CASES_WITHIN:
            for machine in as_list(context["equipment_id"]):
                names.setdefault(normalise(machine), machine)
                by_machine[normalise(machine)].append(PastCase(source, day, content))
    return [
        (names[key], fault, len(some), _some([case.source for case in some]), days[:1] + days[-1:])
        for key, every in by_machine.items()
        if len(every) >= FEWEST_CASES
        for fault, some in recurring_faults(every)
        for days in [sorted(case.day for case in some if case.day)]
    ]


def _unguided_assets(workspace_id: str) -> Iterator[Sign]:
    """Guidance for a whole line or site says nothing of one machine, and does not count."""
    worth = {Criticality.CRITICAL.value: 3.0, Criticality.HIGH.value: 2.0}
    if not (assets := list(Asset.objects.filter(workspace=workspace_id, criticality__in=worth))):
        return
    names, vocabulary = ("equipment_id", *Asset.FILLS), vocabulary_of(workspace_id)
    servable = Fragment.objects.servable().filter(workspace=workspace_id)
    keys = GateKey.objects.filter(workspace=workspace_id, fragment__in=servable)
    guided = set(keys.exclude(equipment_id=ANY, equipment_family=ANY).values_list(*names))
    for asset in assets:
        spellings = {
            n: vocabulary[n].spellings(vocabulary[n].lineage(normalise(getattr(asset, n))))
            for n in names
        }
        if guided.isdisjoint(product(*GateKey.keys_for(spellings).values())):
            said = _("Its criticality is %s, and no guidance in use is about it or its kind.")
            yield Sign(
                _id(Kind.ASSET, asset.key),
                Kind.ASSET,
                f"{asset.equipment_id}: {asset.description}".removesuffix(": "),
                said % asset.get_criticality_display(),
                {"equipment_id": asset.equipment_id},
                _("What would a newcomer get wrong on %s? What tells you that it needs attention?")
                % asset.equipment_id,
                worth[asset.criticality],
            )


def _id(kind: Kind, *parts: str) -> str:
    """It goes on the chain, so it holds no words."""
    return f"{kind.upper()}-{hashlib.sha256(repr(parts).encode()).hexdigest()[:10].upper()}"


def _some(names: list[str]) -> str:
    return ", ".join(names[:SHOWN]) + (_(" and more") if len(names) > SHOWN else "")


def _day(day: date) -> str:
    return formats.date_format(day, "j M Y")


# Finds the faults that recur among one machine's cases.
#
# A fault is named only from the lists here. A word that the cases merely share could be the name of
# whoever did the work.

FEWEST_CASES = 3
LEAST_LIKENESS = 0.6
COMPARED_MOST = 60

_PARTS = """
    actuator bearing belt blade brake breaker bushing cable chain chuck clutch contactor coupling
    cylinder diaphragm encoder fan filter fuse gasket gearbox gland gripper heater hose impeller
    insert inverter nozzle o-ring piston pulley relay roller seal sensor shaft solenoid spindle
    spring sprocket strainer switch thermocouple transmitter valve winding
"""
_PART = re.compile(rf"\b({'|'.join(_PARTS.split())})(?:e?s)?\b")
_SYMPTOM = re.compile(
    r"""\b(?:
    (?P<leak>leak|drip|weep|seep) | (?P<trip>trip(?!le)) | (?P<seizure>seiz)
    | (?P<vibration>vibrat|shak|chatter) | (?P<overheating>overheat|hot\b|high\ temp)
    | (?P<jam>jam|stuck|stick) | (?P<blockage>blocked|blockage|clog|plugged|chok|foul)
    | (?P<crack>crack|fractur) | (?P<wear>worn|wear) | (?P<noise>nois|squeal|rattl|knock)
    | (?P<corrosion>corro|rust) | (?P<misalignment>misalign) | (?P<cavitation>cavitat)
    | (?P<slipping>slip) | (?P<drift>drift) | (?P<overload>overload) | (?P<looseness>loose)
    )""",
    re.VERBOSE,
)
_TROUBLE = re.compile(r"\b(fail|fault|broke|damage|snapp|burn|blown|defect|alarm)")
_ROUTINE = re.compile(
    r"\b(p?pm\b|prevent|planned|scheduled|routine|inspect|lubricat|calibrat|greas|daily|weekly"
    r"|monthly|quarterly|annual|statutory)"
)
_DENIED = re.compile(r"\b(?:no|not|without|(?:check|inspect|look)\w*(?: \w+){0,3} for)\s[^.;,]*")


@dataclass(frozen=True)
class PastCase:
    source: str
    day: date | None
    text: str


def recurring_faults(cases: Sequence[PastCase]) -> Iterator[tuple[str, list[PastCase]]]:
    """Each fault with its cases. Its name is empty where the cases only read alike."""
    tags: dict[PastCase, tuple[set[str], set[str]]] = {}
    for case in cases:
        text = case.text[:2_000].lower()
        affirmed = _DENIED.sub("", text)
        symptoms = {found.lastgroup or "" for found in _SYMPTOM.finditer(affirmed)}
        if symptoms or _TROUBLE.search(affirmed) or not _ROUTINE.search(text):
            tags[case] = set(_PART.findall(affirmed)), symptoms
    for side in (0, 1):  # a part says more than a symptom does
        while tag := _commonest([both[side] for both in tags.values()], FEWEST_CASES):
            group = {case: tags.pop(case) for case in list(tags) if tag in tags[case][side]}
            symptom = _commonest([both[1] for both in group.values()], len(group) / 2)
            yield tag if side else f"{tag} {symptom or 'trouble'}", list(group)
    unnamed = [case for case, both in tags.items() if not any(both)][:COMPARED_MOST]
    words = {case: stems(case.text[:2_000]) for case in unnamed}
    groups = [
        [other for other in unnamed if likeness(words[case], words[other]) >= LEAST_LIKENESS]
        for case in unnamed
    ]
    if len(largest := max(groups, key=len, default=[])) >= FEWEST_CASES:
        yield "", largest


def _commonest(sets: list[set[str]], fewest: float) -> str:
    counts = Counter(tag for some in sets for tag in sorted(some))
    return next((tag for tag, count in counts.most_common(1) if count >= fewest), "")
