"""Pushes from a system that signs its webhooks with HMAC-SHA256, and cannot send an API key."""

import hmac
import re
import time
from base64 import b64encode
from collections.abc import Mapping
from typing import Annotated

from pydantic import Field

from audit.chain import integrity
from audit.chain.recording import recording
from audit.doors.arguments import Id
from audit.doors.verbs import verb
from audit.models import ApiKey
from audit.people import keys
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import NotFound, NotIdentified
from metis_site import events
from metis_site.loading.ingest import sources
from metis_site.loading.ingest.models import IngestSource

TOLERANCE_SECONDS = 300


@verb
def accept_signature(
    actor: Actor,
    /,
    *,
    source: Id,
    key_id: Annotated[Id, Field(description="A signed push acts as this key, and ends with it.")],
    header: Annotated[str, Field(pattern=r"^[A-Za-z0-9-]{1,64}$")],
    secret: Annotated[str, Field(min_length=16, max_length=256)],
) -> sources.Source:
    """Let a source's pushes come with a signature in this header, in place of an API key."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        row = sources.find(actor, source)
        key = ApiKey.objects.filter(workspace=actor.workspace, key_id=key_id).first()
        if key is None or key.participant.is_human or key.state != "active":
            raise NotFound("is not an active key of a service or an agent here.", field="key_id")
        row.signs_for, row.signature_header, row.secret = key, header, secret
        row.save()
        record.event(events.SOURCE_SAVED, kind=row.kind)
    return sources.described(row)


def key_that_signed(
    headers: Mapping[str, str], body: bytes, *, workspace: str, source: str
) -> ApiKey:
    """A source that does not exist is refused just like a wrong signature."""
    named = IngestSource.objects.filter(workspace=workspace, name=source.lower())
    for row in named.select_related("signs_for") if (workspace + source).isprintable() else ():
        given = headers.get(row.signature_header, "")
        if row.signs_for and _is_right(given, body, row.secret) and not integrity.altered([row]):
            return keys.usable(row.signs_for.key_id)
    raise NotIdentified(
        "Send an API key, as the header Authorization: Bearer KEY, or this source's signature of "
        "the very bytes that are sent, made in the last five minutes."
    )


def _is_right(given: str, body: bytes, secret: str) -> bool:
    """It is in hex or Base64, perhaps as `NAME=…`. After `t=TIME,` it signs `TIME.BODY`."""
    if timed := re.match(r"t=([0-9]{1,12}),", given):
        if abs(time.time() - int(timed[1])) > TOLERANCE_SECONDS:
            return False
        body = f"{timed[1]}.".encode() + body
    digest = hmac.digest(secret.encode(), body, "sha256")
    offered = (re.sub(r"^\w{1,10}=", "", part.strip()).encode() for part in given.split(","))
    return any(
        hmac.compare_digest(one.lower(), digest.hex().encode())
        or hmac.compare_digest(one, b64encode(digest))
        for one in offered
    )
