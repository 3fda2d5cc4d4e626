"""Puts a change to a person's second factor on the chain of each workspace that they joined."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

from django.db import transaction
from django.dispatch import Signal

from audit.chain.actions import Action
from audit.chain.recording import recording
from audit.people import details
from audit.people.actors import Actor
from audit.people.models import Membership, Participant
from audit.people.permissions import roles_of
from audit.people.roles import Role

# Sent inside the transaction. The sender is the `Action`, and the argument is `person`.
factor_changed = Signal()


@dataclass(frozen=True)
class AccountRecord:
    person: Participant
    acting: dict[Membership, Actor]

    def event(self, action: Action, **facts: Any) -> None:
        """A worker is not pointed to, as the entry would show when they were at a screen."""
        for membership, actor in self.acting.items():
            is_official = roles_of(self.person, membership.workspace_id) - {Role.WORKER}
            with recording(actor) as record:
                record.event(action, membership=membership.pk if is_official else None, **facts)
        factor_changed.send(action, person=self.person)


@contextmanager
def recording_for(person: Participant, *, by_operator: bool = False) -> Iterator[AccountRecord]:
    """Holds their chains and then their row, which is the order that every verb keeps."""
    as_actor = Actor.operator if by_operator else Actor.metis
    memberships = person.membership_set.select_related("workspace").order_by("workspace_id")
    acting = {membership: as_actor(membership.workspace) for membership in memberships}
    with ExitStack() as locks:
        for actor in acting.values():
            locks.enter_context(recording(actor))
        locks.enter_context(transaction.atomic())
        yield AccountRecord(details.locked(person), acting)
