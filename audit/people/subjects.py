"""Mapping the subjects of the provider's access tokens to members. A mapping gives no role."""

from collections.abc import Callable
from datetime import datetime
from typing import Annotated, Any

from django.conf import settings
from django.db.models import QuerySet
from pydantic import AfterValidator, Field

from audit import events
from audit.chain import integrity
from audit.chain.recording import Recording, recording
from audit.db import prepared
from audit.doors.arguments import Uri
from audit.doors.verbs import Result, verb
from audit.models import Participant, TokenSubject
from audit.people.actors import Actor
from audit.people.models import SUBJECT_LIMIT
from audit.people.permissions import roles_of
from audit.people.roles import MEMBER_READERS, Role
from audit.refusals import Conflict, NotAllowed, NotFound, quoted

# Each says whether a person signs in at the provider as a subject. Sign-on adds one.
SIGNS_IN_AS: list[Callable[[Participant, str], bool]] = []


def _printable(text: str) -> str:
    if not (text.strip() and text.isprintable()):
        raise ValueError("must be a token's subject, exactly as the provider writes it.")
    return text.strip()


Subject = Annotated[str, Field(max_length=SUBJECT_LIMIT), AfterValidator(_printable)]


class MappedSubject(Result):
    subject: str
    uri: str
    issuer: str
    state: str
    created_at: datetime


@verb
def map_subject(actor: Actor, /, *, subject: Subject, uri: Uri) -> MappedSubject:
    """Have access tokens with this subject act as this member, in this workspace."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        if not (issuer := site_issuer()):
            raise Conflict("This site has no provider; its operator can set METIS_OIDC_ISSUER.")
        member = Participant.objects.find(uri)
        if member is None or not roles_of(member, actor.workspace.pk):
            raise NotFound(f"{uri} is not a member of {actor.workspace.pk}; add them first.")
        is_theirs = any(signs_in_as(member, subject) for signs_in_as in SIGNS_IN_AS)
        if member.is_human and not (is_theirs or actor.is_operator):
            raise NotAllowed(
                "A person's token can vote in their name, so an admin can map only the subject "
                "that they have signed in with. The site's operator can map another."
            )
        for earlier in _standing(issuer, subject):
            if earlier.workspace_id == actor.workspace.pk:
                said = f"is mapped to {earlier.participant.uri} already; unmap it first."
                raise Conflict(said, field="subject")
            if earlier.participant != member:
                said = "stands for another member elsewhere; ask the site's operator."
                raise Conflict(said, field="subject")
        row = TokenSubject.objects.create(
            workspace=actor.workspace,
            participant=member,
            issuer=issuer,
            subject=subject,
            created_at=record.now,
        )
        record.event(events.SUBJECT_MAPPED, mapping=row.pk)
    return described(row)


@verb
def unmap_subject(actor: Actor, /, *, subject: Subject) -> MappedSubject:
    """Stop a subject's tokens in this workspace at once, whenever they expire."""
    with recording(actor) as record:
        actor.require(Role.ADMIN)
        mapped = TokenSubject.objects.filter(workspace=actor.workspace, subject=subject)
        if not (ended := _end(record, mapped)):
            raise NotFound(f"{quoted(subject)} is mapped to nobody in {actor.workspace.pk}.")
    return described(ended[-1])


@verb
def list_subjects(actor: Actor, /) -> list[MappedSubject]:
    """Every mapping, with those that have ended."""
    actor.require(*MEMBER_READERS)
    rows = TokenSubject.objects.filter(workspace=actor.workspace).select_related("participant")
    return [described(row) for row in rows.order_by("pk")]


def site_issuer() -> str:
    return str(settings.METIS_OIDC.get("provider_id", ""))


def in_force(subject: str) -> list[TokenSubject]:
    """Read afresh each time. They all name one member, even if two workspaces raced to map it."""
    rows = _standing(site_issuer(), subject)
    altered = {pk for _, pk in integrity.altered(rows)}
    sound = [row for row in rows if str(row.pk) not in altered]
    return [row for row in sound if row.participant_id == sound[0].participant_id]


def end_with_membership(record: Recording, participant: Participant, **_: Any) -> None:
    """So that adding a removed member again does not bring their tokens back."""
    if not roles_of(participant, record.workspace_id):
        _end(record, participant.tokensubject_set.filter(workspace=record.workspace_id))


def end_all(person: Participant) -> None:
    """As Metis itself, when a person's account at the provider is no longer theirs."""
    for row in person.tokensubject_set.filter(ended_at=None).order_by("workspace_id"):
        with recording(Actor.metis(row.workspace)) as record:
            _end(record, TokenSubject.objects.filter(pk=row.pk))


def described(row: TokenSubject) -> MappedSubject:
    has_ended = row.ended_at or row.out_of_band or row.issuer != site_issuer()
    state = "ended" if has_ended else "active"
    return MappedSubject.from_row(row, uri=row.participant.uri, state=state)


def _end(record: Recording, rows: QuerySet[TokenSubject]) -> list[TokenSubject]:
    ended = list(rows.filter(ended_at=None).order_by("pk"))
    for row in ended:
        row.ended_at = record.now
        row.save()
        record.event(events.SUBJECT_UNMAPPED, mapping=row.pk)
    return ended


@prepared.select
def _standing(issuer: str, subject: str) -> QuerySet[TokenSubject]:
    rows = TokenSubject.objects.filter(issuer=issuer, subject=subject)
    return (
        rows.filter(ended_at=None, out_of_band=False).select_related("participant").order_by("pk")
    )
