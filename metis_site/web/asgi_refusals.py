"""Answers with a refusal where a request has not reached Django."""

import json
from collections.abc import Mapping

from audit.refusals import Refusal
from metis_site.ops.monitoring.requests import Send


async def refuse(send: Send, refusal: Refusal, headers: Mapping[str, str]) -> None:
    named = {"Content-Type": "application/json", **headers}
    encoded = [(name.lower().encode(), value.encode()) for name, value in named.items()]
    await send({"type": "http.response.start", "status": refusal.status, "headers": encoded})
    await send(
        {"type": "http.response.body", "body": json.dumps({"detail": str(refusal)}).encode()}
    )
