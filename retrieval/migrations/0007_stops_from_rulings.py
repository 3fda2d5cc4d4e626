"""Release 0.2.0 stored stops as rulings. Each that was not lifted becomes a stop, on the chain.

It keeps its scope and its end. The entry is written out here, since live code may change.
"""

import hmac
import json
from datetime import UTC, datetime
from typing import Any

from chap_coordinator import IdFactory, canonicalize, sha256_hex
from django.db import migrations
from django.utils import timezone

METIS, ACTION, MODEL = "service:metis", "stop.placed", "retrieval.stop"
RECORDED = (
    "workspace number scope reach reason placed_by placed_at escalation ends_at lifted_at "
    "lifted_by lift_reason reminded_at told out_of_band"
)
END_WAS_TOLD = 2


def copy_stops(apps: Any, schema_editor: Any) -> None:
    Stop, now = apps.get_model("retrieval", "Stop"), timezone.now()
    rulings = apps.get_model("retrieval", "Ruling").objects.filter(outcome="stop", lifted_at=None)
    for ruling in rulings.select_related("decision__escalation").order_by("pk"):
        decision, machines = ruling.decision, ruling.scope.get("equipment_id", [])
        stop = Stop.objects.create(
            workspace_id=ruling.workspace_id,
            number=Stop.objects.filter(workspace=ruling.workspace_id).count() + 1,
            scope=ruling.scope,
            reach={
                "context": ruling.scope,
                "unregistered": machines if isinstance(machines, list) else [machines],
            },
            reason=decision.rationale,
            placed_by_id=decision.decided_by_id,
            placed_at=decision.decided_at,
            escalation=decision.escalation,
            ends_at=ruling.holds_until,
            reminded_at=decision.decided_at,
            told=END_WAS_TOLD if ruling.holds_until <= now else 0,
        )
        _record(apps, stop, ruling=f"RUL-{ruling.pk:05d}")


def _record(apps: Any, stop: Any, ruling: str) -> None:
    chain = apps.get_model("audit", "Chain").objects.get(pk=stop.workspace_id)
    digest, subject = _digest(stop), f"STOP-{stop.number:05d}"
    facts = {
        "subject": subject,
        "scope": stop.scope,
        "until": _timestamp(stop.ends_at),
        "escalation": f"ESC-{stop.escalation.number:05d}",
        "ruling": ruling,
        "changes": [[MODEL, str(stop.pk), 1, digest]],
    }
    params = {"workspace": chain.pk, "ts": _timestamp(chain.time), "kind": ACTION, "input": facts}
    envelope = {
        "jsonrpc": "2.0",
        "id": IdFactory().envelope_id(),
        "method": "task.create",
        "params": params | {"from": METIS, "assignee": METIS},
    }
    text, place = canonicalize(envelope).decode(), {"workspace_id": chain.pk, "seq": chain.length}
    apps.get_model("audit", "Entry").objects.create(
        **place,
        prev_hash=chain.head,
        text=text,
        at=chain.time,
        method="task.create",
        action=ACTION,
        sender=METIS,
        subject=subject,
    )
    apps.get_model("audit", "Change").objects.create(
        **place, model=MODEL, row=str(stop.pk), version=1, digest=digest
    )
    chain.length, chain.head = chain.length + 1, sha256_hex((text + chain.head).encode())
    chain.save(update_fields=["length", "head"])


def _digest(stop: Any) -> str:
    text = json.dumps(
        {name: stop.serializable_value(name) for name in RECORDED.split()},
        sort_keys=True,
        separators=(",", ":"),
        default=lambda moment: moment.astimezone(UTC).isoformat(timespec="microseconds"),
    )
    return hmac.digest(stop.salt.encode(), text.encode(), "sha256").hex()


def _timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


class Migration(migrations.Migration):
    dependencies = [("retrieval", "0006_stops")]

    operations = [migrations.RunPython(copy_stops, migrations.RunPython.noop, elidable=True)]
