"""Observing a worker's practice, and asking them about it."""

from dataclasses import dataclass
from typing import Annotated, Any

from django.utils import timezone
from pydantic import Field

from audit.chain.digests import salted_digest
from audit.chain.recording import Recording, recording
from audit.doors.arguments import Account, Id, Name, Offset, PageSize, Uri
from audit.doors.verbs import Result, page, verb
from audit.models import Participant, Policy, Pseudonym
from audit.people import members
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotAllowed, quoted
from fragments import events
from fragments.conditions import sentences
from fragments.conditions.validation import ConditionsInput
from fragments.lifecycle import access, whispers
from fragments.models import Fragment, Observation, Whisper
from fragments.models.capture import CategorySource, Response, categorised
from fragments.taxonomy import KINDS, Category, CategoryInput


@dataclass(frozen=True)
class ObservationInput:
    """The validated arguments of `submit_observation`."""

    observation_id: str
    work_as_done: str
    context: dict[str, Any]
    worker: str | None
    work_as_imagined: str | None
    category: Category | None
    title: str | None
    supersedes: str | None

    def is_what_was_asked(self, whisper: Whisper, earlier: Observation) -> bool:
        said = (self.work_as_done, self.context, self.work_as_imagined or "")
        return said == (whisper.wording, earlier.context, earlier.work_as_imagined)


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
    seen = ObservationInput(
        observation_id, work_as_done, context, worker, work_as_imagined, category, title, supersedes
    )
    with recording(actor) as record:
        person = _worker(record, actor, worker)
        if earlier := _earlier(actor, observation_id):
            for whisper in whispers.waiting(record.now).filter(observation=earlier):
                if whisper.worker == person and seen.is_what_was_asked(whisper, earlier):
                    return _asked(whisper, earlier, repeated=True)
            raise _used(observation_id)
        if whispers.budget_left(record, person) <= 0:
            observation, _pseudonym = _observation(record, actor, person, seen)
            observation.save()
            record.event(events.OBSERVATION_DEFERRED, sender=observation.observer)
            return _deferred(actor)
        whisper, observation = _observe(record, actor, person, seen)
        return _asked(whisper, observation, repeated=False)


def observe_or_queue(record: Recording, actor: Actor, seen: ObservationInput) -> None:
    """Asks the worker now or, if their whisper budget is spent, queues the observation."""
    actor.require(Role.CAPTURE)
    if not was_loaded(actor, seen):
        _observe(record, actor, _worker(record, actor, seen.worker), seen)


def was_loaded(actor: Actor, seen: ObservationInput) -> bool:
    """Once a whisper closes its words are gone, so only the worker can still be compared."""
    if seen.supersedes:
        _predecessor(actor, seen.supersedes)
    if (earlier := _earlier(actor, seen.observation_id)) is None:
        return False
    whisper = Whisper.objects.filter(observation=earlier).first()
    if whisper is None or (
        whisper.worker and whisper.worker.folded_uri != str(seen.worker).lower()
    ):
        raise _used(seen.observation_id)
    if not whisper.closed_at and not seen.is_what_was_asked(whisper, earlier):
        raise _used(seen.observation_id)
    return True


def _observe(
    record: Recording, actor: Actor, person: Participant, seen: ObservationInput
) -> tuple[Whisper, Observation]:
    observation, pseudonym = _observation(record, actor, person, seen)
    observation.title, observation.context = seen.title or "", seen.context
    observation.work_as_imagined = seen.work_as_imagined or ""
    observation.save()
    record.event(events.OBSERVATION_SUBMITTED, sender=observation.observer, worker=pseudonym.uri)
    whisper = Whisper(
        workspace=actor.workspace,
        purpose="capture",
        observation=observation,
        pseudonym=pseudonym,
        wording=seen.work_as_done,
        created_at=record.now,
    )
    whispers.ask_or_queue(record, whisper)
    return whisper, observation


def _observation(
    record: Recording, actor: Actor, person: Participant, seen: ObservationInput
) -> tuple[Observation, Pseudonym]:
    """Unsaved, and without its words."""
    pseudonym = Pseudonym.objects.create(workspace=actor.workspace, participant=person)
    observation = Observation(
        workspace=actor.workspace,
        id_digest=salted_digest(actor.workspace.salt, seen.observation_id),
        observer=pseudonym.uri
        if person == actor.participant
        else actor.name_for(events.OBSERVATION_SUBMITTED),
        channel=actor.channel,
        supersedes=_predecessor(actor, seen.supersedes) if seen.supersedes else None,
        observed_at=record.now,
        **categorised(seen.work_as_done, seen.category),
    )
    return observation, pseudonym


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
    """Describes a waiting whisper, with all that the worker would be agreeing to."""
    about = whisper.observation or whisper.asked_about
    return PendingWhisper(
        whisper_id=whisper.ref,
        worker=whisper.worker.uri if whisper.worker else "",
        question=whisper.question,
        options=list(Response),
        observation=whisper.wording,
        candidate_category=about.category,
        purpose=whisper.purpose,
        title=about.title,
        work_as_imagined=about.work_as_imagined,
        context=about.context if isinstance(about, Observation) else about.conditions,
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


def _earlier(actor: Actor, observation_id: str) -> Observation | None:
    digest = salted_digest(actor.workspace.salt, observation_id)
    return Observation.objects.filter(workspace=actor.workspace, id_digest=digest).first()


def _used(observation_id: str) -> Conflict:
    return Conflict(
        f"{quoted(observation_id)} has been used; give a new one, unless this is a "
        "retry of an observation that the worker has been asked about.",
        field="observation_id",
    )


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
