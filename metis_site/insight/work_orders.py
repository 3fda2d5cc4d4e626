"""Reads the past cases as work orders, one for each machine that a case names."""

from datetime import timedelta
from typing import TYPE_CHECKING

from django.db.models import F, QuerySet
from django.db.models.functions import Left

from audit.models import Change
from audit.people.permissions import holders
from audit.people.roles import Role
from fragments.conditions.vocabulary import as_list, normalise
from fragments.lookup.models import ANY
from fragments.models import MemoryItem
from fragments.stores import embeddings
from fragments.stores.models import Store

if TYPE_CHECKING:  # that module imports scikit-learn
    from metis_site.insight.faults import Fault, Order

MOST_READ = 50_000
RECENT = timedelta(days=730)  # before the newest case, since an export may itself be old
OPENING = 160  # characters; an order says first what it is about


def cases(workspace_id: str) -> QuerySet[MemoryItem]:
    stored = MemoryItem.objects.filter(workspace=workspace_id, store=Store.EPISODIC)
    return stored.exclude(equipment_id=ANY)


def edition(workspace_id: str) -> object:
    """Reading every case takes seconds, so callers do it once for each value of this."""
    changes = Change.objects.filter(workspace=workspace_id, model=MemoryItem._meta.label_lower)
    return changes.order_by("-seq").values_list("seq", "digest").first(), embeddings.loaded()


def read(workspace_id: str) -> list["Order"]:
    """Newest first."""
    newest_first = cases(workspace_id).order_by(F("date").desc(nulls_last=True), "-pk")
    columns = ("context", "source", "date", Left("content", OPENING), "work_type")
    if not (rows := newest_first.values_list(*columns)[:MOST_READ]):
        return []

    from metis_site.insight.faults import Order

    machines: dict[str, str] = {}
    return [
        Order(machines.setdefault(normalise(one), one), source, day, " ".join(text.split()), kind)
        for context, source, day, text, kind in rows
        for one in as_list(context["equipment_id"])
    ]


def recurring(workspace_id: str, orders: list["Order"]) -> list["Fault"]:
    if not orders:
        return []

    from metis_site.insight import faults

    newest = orders[0].day
    recent = [one for one in orders if not (newest and one.day) or newest - one.day <= RECENT]
    people = [person.name_in(workspace_id) for person in holders(workspace_id, *Role)]
    return [*faults.recurring(recent, people)]
