"""Observing a worker's practice, and asking them about it."""

from typing import Annotated, Any

from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from audit.chain.actions import Action
from audit.chain.digests import salted_digest
from audit.chain.recording import Recording, recording
from audit.models import Participant, Policy, Pseudonym
from audit.people import members
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotAllowed, quoted
from audit.texts import Account, Id, Name, Offset, PageSize, Uri
from audit.verbs import Result, page, verb
from fragments import access, whispers
from fragments.conditions import sentences
from fragments.conditions.validation import ConditionsInput
from fragments.models import Fragment, Observation, Whisper
from fragments.models.capture import CategorySource, Response, categorised
from fragments.taxonomy import KINDS, Category, CategoryInput

OBSERVED = Action("observation.submitted", _("An observation was submitted"))
DEFERRED = Action("observation.deferred", _("An observation was deferred, and not kept"))


class Candidate(Result):
    category: Category
    hypothesis: str
    category_is_a_guess: bool


class Asked(Result):
    deferred: bool
    note: str
    reason: str | None = None
    whisper_id: str | None = None
    worker: str | None = None
    question: str | None = None
    options: list[Response] | None = None
    candidate: Candidate | None = None
    repeated: bool | None = None


class PendingWhisper(Result):
    whisper_id: str
    worker: str
    question: str
    options: list[Response]
    observation: str
    candidate_category: Category
    purpose: str
    title: str
    work_as_imagined: str
    context: dict[str, Any]


@verb
def submit_observation(
    actor: Actor,
    /,
    *,
    observation_id: Annotated[Id, Field(description="Your own id, used once. A retry repeats it.")],
    work_as_done: Annotated[Account, Field(description="What the worker did, in their words.")],
    context: ConditionsInput,
    worker: Annotated[Uri | None, Field(description="The worker, as human:NAME.")] = None,
    work_as_imagined: Annotated[
        Account | None, Field(description="What the written procedure expects.")
    ] = None,
    category: Annotated[CategoryInput | None, Field(description="Inferred if left out.")] = None,
    title: Annotated[
        Name | None, Field(description="Any agent can list it, so keep the advice out of it.")
    ] = None,
    supersedes: Annotated[Id | None, Field(description="A fragment this would replace.")] = None,
) -> Asked:
    """Ask a worker about something they did. No fragment exists until they agree."""
    actor.require(Role.WORKER, Role.CAPTURE)
    whispers.catch_up(actor.workspace)
    with recording(actor) as record:
        person = _worker(record, actor, worker)
        id_digest = salted_digest(actor.workspace.salt, observation_id)
        if earlier := Observation.objects.filter(workspace=actor.workspace, id_digest=id_digest):
            said = (person, work_as_done, context, work_as_imagined or "")
            return _retry(record, earlier[0], observation_id, said)

        pseudonym = Pseudonym.objects.create(workspace=actor.workspace, participant=person)
        observation = Observation(
            workspace=actor.workspace,
            id_digest=id_digest,
            observer=pseudonym.uri if person == actor.participant else actor.name_for(OBSERVED),
            channel=actor.channel,
            **categorised(work_as_done, category),
            supersedes=_predecessor(actor, supersedes) if supersedes else None,
            observed_at=record.now,
        )
        if not whispers.has_room(record, person):
            observation.save()
            record.event(DEFERRED, sender=observation.observer)
            return _deferred(actor)

        observation.title, observation.context = title or "", context
        observation.work_as_imagined = work_as_imagined or ""
        observation.save()
        record.event(OBSERVED, sender=observation.observer, worker=pseudonym.uri)
        whisper = Whisper(
            workspace=actor.workspace,
            purpose="capture",
            observation=observation,
            pseudonym=pseudonym,
            wording=work_as_done,
            created_at=record.now,
        )
        whispers.ask(record, whisper)
        return _asked(whisper, observation, repeated=False)


@verb
def list_pending_whispers(
    actor: Actor,
    /,
    *,
    worker: Annotated[Uri | None, Field(description="Only this worker's.")] = None,
    offset: Offset = 0,
    limit: PageSize | None = None,
) -> list[PendingWhisper]:
    """Oldest first. A relay sees them all, and a worker their own."""
    actor.require(Role.WORKER, Role.RELAY)
    if not actor.holds(Role.RELAY):
        if worker and worker.lower() != actor.uri.lower():
            raise NotAllowed("Only a relay sees another worker's whispers; leave worker out.")
        worker = actor.uri
    pending = whispers.waiting(timezone.now()).filter(workspace=actor.workspace)
    if worker:
        pending = pending.filter(pseudonym__participant__folded_uri=worker.lower())
    return [as_pending(whisper) for whisper in pending[page(offset, limit)]]


def as_pending(whisper: Whisper) -> PendingWhisper:
    """All that the worker would be agreeing to."""
    seen = whisper.observation
    about = seen or whisper.about.current
    return PendingWhisper(
        whisper_id=whisper.ref,
        worker=whisper.worker.uri if whisper.worker else "",
        question=whisper.question,
        options=list(Response),
        observation=whisper.wording,
        candidate_category=whisper.category,
        purpose=whisper.purpose,
        title=about.title,
        work_as_imagined=about.work_as_imagined,
        context=seen.context if seen else whisper.about.current.conditions,
    )


def _worker(record: Recording, actor: Actor, uri: str | None) -> Participant:
    if uri is None or uri.lower() == actor.uri.lower():
        if not actor.holds(Role.WORKER):
            raise NotAllowed(f"{actor.uri} is not a worker here; name the one observed in worker.")
        return actor.participant
    actor.require(Role.CAPTURE)
    return members.worker_named(record, actor, uri)


def _predecessor(actor: Actor, fragment_id: str) -> Fragment:
    named = Fragment.with_ref(actor.workspace.pk, fragment_id).filter(promoted_at__isnull=False)
    return named.first() or access.find_fragment(actor, fragment_id)


def _retry(record: Recording, earlier: Observation, observation_id: str, said: tuple) -> Asked:
    for whisper in whispers.waiting(record.now).filter(observation=earlier):
        if said == (whisper.worker, whisper.wording, earlier.context, earlier.work_as_imagined):
            return _asked(whisper, earlier, repeated=True)
    raise Conflict(f"observation_id {quoted(observation_id)} has been used; give a new one.")


def _deferred(actor: Actor) -> Asked:
    policy = Policy.of(actor.workspace.pk)
    return Asked(
        deferred=True,
        reason=f"This worker has had {policy.whisper_budget} whispers in the last "
        f"{policy.whisper_window_hours} hours, which is the most allowed.",
        note="Nothing was asked or kept. Submit it later, under a new observation_id.",
    )


def _asked(whisper: Whisper, observation: Observation, *, repeated: bool) -> Asked:
    where = sentences.summary(observation.context)
    meaning = KINDS[whisper.category].meaning
    return Asked(
        deferred=False,
        note="Put the question to the worker with the observation's words, and pass on their own "
        "answer. No fragment exists until they agree.",
        whisper_id=whisper.ref,
        worker=whisper.worker.uri if whisper.worker else "",
        question=whisper.question,
        options=list(Response),
        candidate=Candidate(
            category=whisper.category,
            hypothesis=f"This may be {meaning}" + (f" ({where})." if where else "."),
            category_is_a_guess=observation.category_source == CategorySource.GUESS,
        ),
        repeated=repeated,
    )
