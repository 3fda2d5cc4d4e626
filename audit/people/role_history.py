"""The roles that people have held, read from the chain, since a grant that ends is deleted."""

from collections import defaultdict

from django.db.models import Exists, OuterRef, Q, QuerySet

from audit import events
from audit.chain.models import Change, ChapObject, Entry, key_of
from audit.people.models import Membership, Participant, Pseudonym
from audit.people.roles import Role

_ENTRIES_TO_A_CONTRIBUTION = 8  # from an enrolment, with room for the entries that lead up to it


def ties() -> QuerySet[Membership]:
    """The memberships that give a workspace a stake in who controls an account.

    Any admin can add and remove anyone. That leaves no tie, or it would lock the person's own
    admin out for good. An ended membership counts if it was their first, or was ever used.
    """
    theirs, there = {"participant": OuterRef("participant")}, {"workspace": OuterRef("workspace")}
    return Membership.objects.filter(
        Q(left_at=None)
        | ~Exists(Membership.objects.filter(**theirs, pk__lt=OuterRef("pk")))
        | Exists(Pseudonym.objects.filter(**theirs, **there))
        | Exists(ChapObject.objects.filter(**there, key=OuterRef("participant__uri")))
    )


def ever_held(person: Participant) -> frozenset[Role]:
    """Looks at past and present roles in every workspace that knows the person."""
    held: set[str] = set()
    known = Q(details_withheld=False) | Exists(ties().filter(pk=OuterRef("pk")))
    for membership in person.membership_set.filter(known):
        model, row = key_of(membership)
        changes = Change.objects.filter(model=model, row=row).values("seq")
        entries = Entry.objects.filter(workspace=membership.workspace_id, seq__in=changes)
        for entry in entries.filter(action=events.MEMBER_ROLES_SET.name):
            held.update(entry.facts["roles"])
    return frozenset(map(Role, held))


def gives_a_contributor_away(workspace_id: str) -> bool:
    """Whether a reviewer could put a name to a contribution from the entries about members.

    That takes someone who was enrolled as a worker along with a contribution of theirs, and who
    has also held another role, by which reviewers can tell which member they are.
    """
    entries = Entry.objects.filter(workspace=workspace_id)
    contribution = entries.filter(
        Q(action__startswith="observation.") | Q(action="fragment.contested"),
        seq__gt=OuterRef("seq"),
        seq__lte=OuterRef("seq") + _ENTRIES_TO_A_CONTRIBUTION,
        at=OuterRef("at"),  # the entries of one transaction share their time
    )
    changes = entries.filter(action=events.MEMBER_ROLES_SET.name).annotate(
        is_enrolment=Exists(contribution)
    )
    held, enrolled = defaultdict(set), set()
    for entry in changes.iterator():
        facts = entry.facts
        held[facts["membership"]].update(facts["roles"])
        if entry.is_enrolment and Role.WORKER in facts["roles"]:
            enrolled.add(facts["membership"])
    return any(held[membership] - {Role.WORKER} for membership in enrolled)
