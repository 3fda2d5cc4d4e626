"""How things stand, read at each scrape from the database and the home, so any process agrees."""

import logging
from collections.abc import Iterator, Mapping
from datetime import datetime
from math import inf

from django.conf import settings
from django.db import Error as DatabaseError
from django.db.models import Count, Min, QuerySet
from django.utils import timezone
from prometheus_client import CollectorRegistry, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector
from prometheus_client.registry import Collector

from audit.chain import checkpoints, ledger
from audit.chain.models import Chain, Entry
from audit.refusals import Refusal
from metis_site.notifications.models import Delivery
from metis_site.ops import clock_leaps, sweep
from metis_site.ops.monitoring import counting
from retrieval.models import Escalation
from review.models import Review

logger = logging.getLogger(__name__)

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"


def exposition() -> bytes:
    registry = CollectorRegistry()
    if counting.open_counts():
        MultiProcessCollector(registry, settings.METIS_METRICS_DIR)
    registry.register(StateCollector())
    return generate_latest(registry)


class StateCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        swept_at, errors = sweep.last_sweep()
        yield _gauge("sweep_age_seconds", "Since a sweep last ended.", _age(swept_at, never=inf))
        yield _gauge("sweep_errors", "What the last sweep could not do.", errors)
        try:
            found = list(_of_workspaces())
        except DatabaseError as error:
            logger.error("The database could not be measured: %s", error)
            found = []
        yield _gauge("database_up", "Whether this scrape could read it.", bool(found))
        yield from found


def _of_workspaces() -> Iterator[Metric]:
    escalations = Escalation.objects.filter(Escalation.holding_work(), closed_at=None)
    reviews = Review.objects.filter(closed_at=None)
    unsent = Delivery.waiting()
    lengths = dict(Chain.objects.values_list("pk", "length"))
    for name, what, rows, since in (
        ("escalations", "Escalations that hold work up", escalations, "waiting_since"),
        ("reviews", "Open reviews", reviews, "opened_at"),
        ("outbox", "Unsent messages", unsent, "created_at"),
    ):
        queues = dict.fromkeys(lengths, (0, 0.0)) | _queues(rows, since, list(lengths))
        yield _each(f"{name}_waiting", f"{what}.", {w: size for w, (size, _) in queues.items()})
        ages = {w: age for w, (_, age) in queues.items()}
        yield _each(f"{name}_oldest_seconds", f"{what}: the longest wait.", ages)

    refused = _queues(Delivery.objects.filter(sent_at=None, refused=True), "created_at", [*lengths])
    sizes = dict.fromkeys(lengths, 0) | {w: size for w, (size, _) in refused.items()}
    yield _each("outbox_refused", "Messages that were refused for good.", sizes)

    chains = list(Chain.objects.all())
    ages = {chain.pk: _age(chain.verified_at, never=inf) for chain in chains}
    yield _each("verification_age_seconds", "Since the last daily verification.", ages)
    faults = {chain.pk: chain.faults_found for chain in chains}
    yield _each("verification_faults", "What the last daily verification found.", faults)

    clocks = {chain.pk: clock_leaps.status_of(chain) for chain in chains}
    leapt = {w: float(bool(status.leapt_from)) for w, status in clocks.items()}
    yield _each("clock_leapt", "Whether a leap forward waits for the operator.", leapt)
    ahead = {w: (status.time - status.server_clock).total_seconds() for w, status in clocks.items()}
    yield _each("clock_ahead_seconds", "How far its time is ahead of the server's clock.", ahead)

    yield _each("chain_entries", "The chain's length.", lengths)
    lags = {w: _ledger_lag(w, length) for w, length in lengths.items()}
    yield _each("ledger_lag_entries", "Entries that the ledger lacks.", lags)
    signed = {w: _checkpoint_ages(w) for w in lengths}
    ages = {w: age for w, (age, _) in signed.items()}
    yield _each("checkpoint_age_seconds", "Since the last checkpoint.", ages)
    ages = {w: age for w, (_, age) in signed.items()}
    yield _each("unsigned_oldest_seconds", "Age of the oldest entry under no checkpoint.", ages)


def _queues(rows: QuerySet, since: str, among: list[str]) -> dict[str, tuple[int, float]]:
    # Naming the workspaces lets each queue's index skip all that was ever closed.
    rows = rows.filter(workspace__in=among)
    found = rows.order_by().values_list("workspace").annotate(Count("pk"), Min(since))
    return {workspace: (size, _age(oldest)) for workspace, size, oldest in found}


def _ledger_lag(workspace_id: str, length: int) -> float:
    try:
        written = ledger.length_of(workspace_id)
    except (OSError, ledger.LedgerDiffers):
        return length
    return max(length - written, 0)  # it may have grown since the chain was read


def _checkpoint_ages(workspace_id: str) -> tuple[float, float]:
    try:
        last = checkpoints.last(workspace_id)
    except (OSError, Refusal):
        last = None
    unsigned = Entry.objects.filter(workspace=workspace_id, seq=last.length if last else 0)
    signed_at = datetime.fromisoformat(last.at) if last else None
    return _age(signed_at, never=inf), _age(unsigned.values_list("at", flat=True).first())


def _age(moment: datetime | None, never: float = 0) -> float:
    return max(round((timezone.now() - moment).total_seconds(), 3), 0) if moment else never


def _gauge(name: str, meaning: str, value: float) -> Metric:
    return GaugeMetricFamily(f"metis_{name}", meaning, value)


def _each(name: str, meaning: str, values: Mapping[str, float]) -> Metric:
    family = GaugeMetricFamily(f"metis_{name}", meaning, labels=["workspace"])
    for workspace_id, value in sorted(values.items()):
        family.add_metric([workspace_id], value)
    return family
