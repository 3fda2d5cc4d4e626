"""Which fragments an actor may see outside the gate."""

from django.db.models import Model, QuerySet

from audit.models import Participant
from audit.people.actors import Actor
from audit.people.permissions import objects_for
from audit.people.roles import READERS
from audit.refusals import NotAllowed, NotFound, quoted
from fragments.models import Fragment


def contributed_by(participant: Participant) -> QuerySet[Fragment]:
    return objects_for(participant, Fragment, "contributor")


def is_contributor(participant: Participant, fragment: Fragment) -> bool:
    return participant.has_perm("fragments.contributor", fragment)


def refuse_own(actor: Actor, fragment: Fragment) -> None:
    """Nobody judges their own contribution. Either trace of it is enough to refuse."""
    consent = fragment.given_consent
    by_consent = consent is not None and consent.worker == actor.participant
    if by_consent or is_contributor(actor.participant, fragment):
        raise NotAllowed(f"You contributed {fragment.ref}, so other reviewers must judge it.")


def readable(actor: Actor) -> QuerySet[Fragment]:
    """Reviewers and auditors read all of a workspace. Anyone else reads their own."""
    fragments = (
        Fragment.objects.all() if actor.holds(*READERS) else contributed_by(actor.participant)
    )
    return fragments.filter(workspace=actor.workspace).select_related("revision", "consent")


def find_fragment(actor: Actor, fragment_id: str) -> Fragment:
    """A fragment that the actor may not read is refused as if it did not exist."""
    for fragment in readable(actor).filter(number=Fragment.number_in(fragment_id)):
        return fragment
    raise no_such_fragment(actor, fragment_id)


def find_own(actor: Actor, fragment_id: str) -> Fragment:
    """For what only a contributor may do, whatever roles they hold or have lost."""
    own = contributed_by(actor.participant).filter(workspace=actor.workspace)
    for fragment in own.filter(number=Fragment.number_in(fragment_id)):
        return fragment
    raise no_such_fragment(actor, fragment_id)


def no_such_fragment(actor: Actor, fragment_id: str) -> NotFound:
    return NotFound(
        f"There is no fragment {quoted(fragment_id)} for you in {actor.workspace.pk}; check the id."
    )


def relayed_for(person: Participant, model: type[Model]) -> QuerySet:
    """The whispers or contests that a relay passed on in a person's name, newest first."""
    theirs = model._default_manager.filter(pseudonym__participant=person, relayed_by__isnull=False)
    return theirs.select_related("relayed_by", "fragment").order_by("-pk")
