"""The five signs that someone knows something which Metis does not. None is about a worker."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from itertools import product
from math import log2
from typing import TYPE_CHECKING, Any

from django.db import models
from django.utils import formats, timezone
from django.utils.text import Truncator, capfirst
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from fragments import wording
from fragments.conditions import sentences
from fragments.conditions.validation import clean_conditions
from fragments.conditions.vocabulary import as_list, normalise
from fragments.discovery import patterns
from fragments.lookup.models import ANY
from fragments.models import Asset, Fragment, GateKey
from fragments.models.vocabulary import Criticality
from fragments.terms import vocabulary_of
from metis_site.insight import counting, work_orders
from retrieval import trial
from retrieval.models import Request

if TYPE_CHECKING:
    from metis_site.insight.faults import Fault

FEWEST = 3
PATTERNS_READ = 100
GAPS_READ = 200
ESCALATIONS_READ = 2_000
SHOWN = 5
QUOTED = 3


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
            if trial.has_guidance(workspace_id, gap.situation, despite=counting.KNOWN):
                continue
            yield Sign(
                _id(Kind.GAP, gap.key),
                Kind.GAP,
                capfirst(sentences.in_full(gap.situation)),
                said % {"count": f"{gap.count:,}", "day": _day(timezone.localdate(gap.last_at))},
                clean_conditions(gap.situation),
                _("What do you look out for %s that is not written down?") % _where(gap.situation),
                2 * log2(1 + gap.count),
            )


def _where(situation: dict[str, Any]) -> str:
    """As people say it. They name a machine alone, and otherwise two places at most."""
    places = {
        "equipment_id": _("on %s"),
        "equipment_family": _("on the %s"),
        "line": _("on line %s"),
        "area": _("in %s"),
        "site": _("at %s"),
    }
    times = {
        "operating_mode": _("during %s"),
        "product_family": _("when making %s"),
        "trigger_context": _("in case of %s"),
    }
    named = [name for name in places if name in situation][: 2 - ("equipment_id" in situation)]
    named += [name for name in times if name in situation]
    said = {name: sentences.either(as_list(situation[name])) for name in named}
    return " ".join(
        (places | times)[name] % (value if name == "equipment_id" else value.replace("_", " "))
        for name, value in said.items()
    )


def _escalations(workspace_id: str) -> Iterator[Sign]:
    since = timezone.now() - counting.RECENT
    firsts = Request.objects.filter(escalation__workspace=workspace_id, number=1, at__gte=since)
    latest = firsts.order_by("-escalation__number").values_list("context", "escalation__number")
    kinds, numbers = {}, defaultdict(list)
    for context, number in latest[:ESCALATIONS_READ]:
        key, kinds[key] = counting.kind_of(context)
        numbers[key].append(f"ESC-{number:05d}")
    for key, refs in numbers.items():
        if len(refs) >= FEWEST and (situation := kinds[key]):
            said = _("It went to a quality lead %(count)s times in %(days)s days: %(refs)s.")
            with suppress(ValueError):
                yield Sign(
                    _id(Kind.ESCALATION, key),
                    Kind.ESCALATION,
                    capfirst(sentences.in_full(situation)),
                    said % {"count": len(refs), "days": counting.RECENT.days, "refs": _some(refs)},
                    clean_conditions(situation),
                    _("How do you tell whether it is safe to go ahead %s?") % _where(situation),
                    4 * log2(1 + len(refs)),
                )


def _faults(workspace_id: str) -> list[Sign]:
    return _recurring(workspace_id, work_orders.edition(workspace_id))


@lru_cache(maxsize=8)
def _recurring(workspace_id: str, edition: object) -> list[Sign]:
    return [*map(_sign_of, work_orders.recurring(workspace_id, work_orders.read(workspace_id)))]


def _sign_of(fault: "Fault") -> Sign:
    machine, days = fault.orders[0].machine, sorted(one.day for one in fault.orders if one.day)
    different = {normalise(one.text): one for one in fault.orders[::-1]}
    quoted = [one for one in fault.orders if different[normalise(one.text)] is one][:QUOTED]
    names = {
        "machine": machine,
        "fault": fault.name,
        "count": f"{len(fault.orders):,}",
        "quotes": "; ".join(f"“{Truncator(one.text).chars(80)}” ({one.source})" for one in quoted),
    }
    evidence = _("%(count)s cases, such as %(quotes)s.")
    if days:
        evidence = _("%(count)s cases from %(first)s to %(last)s, such as %(quotes)s.")
        names |= {"first": _day(days[0]), "last": _day(days[-1])}
    question = _(
        "“%(fault)s” keeps coming up in the work orders for %(machine)s. "
        "What warns you of it, and what do you do?"
    )
    return Sign(
        _id(Kind.FAULT, normalise(machine), fault.key),
        Kind.FAULT,
        _("%(machine)s: %(fault)s") % names,
        evidence % names,
        {"equipment_id": machine},
        question % (names | {"fault": capfirst(fault.name)}),
        3 * log2(1 + fault.days),
    )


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
