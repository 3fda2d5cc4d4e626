"""Opening an interview, and keeping it open while it is worked on."""

from datetime import timedelta
from typing import Annotated, Any

from pydantic import Field

from audit.chain.recording import Recording
from audit.inputs.language import for_the_reader as _
from audit.inputs.texts import Note, Uri
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import MEMBER_READERS, Role
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound, quoted
from fragments.discovery.interviews.access import INTERVIEWERS
from fragments.models import Interview

KEPT_FOR = timedelta(days=14)
MOST_UNDER_WAY = 10  # between one worker and one interviewer

Topic = Annotated[Note | None, Field(description="What it is about. The worker sees it.")]
Worker = Annotated[Uri, Field(description="The worker, as human:NAME.")]


def new_interview(record: Recording, actor: Actor, worker: str | None, **given: Any) -> Interview:
    """Unsaved, unless the very same one is under way: a second tap must not make two."""
    people = _people(actor, worker)
    under_way = Interview.objects.open().filter(workspace=actor.workspace, finished_at=None)
    others = list(under_way.filter(**people))
    for other in others:
        if not other.answers and all(getattr(other, name) == given[name] for name in given):
            return other
    if len(others) >= MOST_UNDER_WAY:
        said = _("%(most)s such interviews are under way; finish or erase one.")
        raise Conflict(said % {"most": MOST_UNDER_WAY})
    return Interview(workspace=actor.workspace, started_at=record.now, **people, **given)


def keep(record: Recording, interview: Interview) -> None:
    interview.lapses_at = record.now + KEPT_FOR
    interview.save()


def _people(actor: Actor, worker: str | None) -> dict[str, Any]:
    uri = (worker or actor.uri).lower()
    if uri == actor.participant.folded_uri:
        if not actor.holds(Role.WORKER):
            raise NotAllowed(f"{actor.uri} is not a worker here; name the one to interview.")
        return {"worker": uri, "interviewer": None}
    actor.require(*INTERVIEWERS)
    if not uri.startswith("human:"):
        raise InvalidInput(f"is {quoted(uri)}, but a worker is a human.", field="worker")
    # Telling a reviewer would let them try names until they found who has just been enrolled.
    may_be_told = actor.holds(Role.CAPTURE, *MEMBER_READERS)
    if may_be_told and not holders(actor.workspace.pk, Role.WORKER).filter(folded_uri=uri).exists():
        raise NotFound(
            f"is {quoted(uri)}, who is not a worker here; an admin can add them.", field="worker"
        )
    return {"worker": uri, "interviewer": actor.participant}
