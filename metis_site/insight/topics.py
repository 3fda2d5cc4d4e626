"""Where to ask: one list of the topics most worth a question or an interview."""

from datetime import datetime
from typing import Any

from audit.chain import clock
from audit.chain.recording import Recording, recording
from audit.doors.arguments import Id, Note, Offset, PageSize
from audit.doors.verbs import Result, page, verb
from audit.models import Participant
from audit.people.actors import Actor
from audit.refusals import NotFound, quoted
from fragments.conditions.vocabulary import as_list, normalise
from fragments.discovery.models import QuestionState
from fragments.discovery.patterns import ASKERS
from fragments.models import Asset, Question
from fragments.models.vocabulary import Criticality
from metis_site import events
from metis_site.insight import signs
from metis_site.insight.models import Dismissal
from metis_site.insight.signs import Kind, Sign

# What a topic's worth is multiplied by, when it is about such a machine.
_STAKES = {Criticality.CRITICAL.value: 2.0, Criticality.HIGH.value: 1.5}


class Topic(Result):
    topic_id: str
    kind: Kind
    title: str
    evidence: str
    context: dict[str, Any]
    question: str  # a draft
    question_id: str | None = None  # the latest one that was asked about it
    question_state: QuestionState | None = None
    dismissed_because: str | None = None

    @property
    def pattern_id(self) -> str | None:
        return self.topic_id if self.kind == Kind.PATTERN else None


@verb
def list_topics(
    actor: Actor, /, *, dismissed: bool = False, offset: Offset = 0, limit: PageSize | None = None
) -> list[Topic]:
    """Most worthwhile first. Those with a question that is open, or was answered, come last."""
    wanted = [one for one in _all(actor) if (one.dismissed_because is not None) == dismissed]
    return wanted[page(offset, limit)]


@verb
def show_topic(actor: Actor, /, *, topic_id: Id) -> Topic:
    """One topic, with its evidence and a draft question."""
    for topic in _all(actor):
        if topic.topic_id == topic_id.upper():
            return topic
    raise NotFound(f"There is no topic {quoted(topic_id)} now; see `metis topic list`.")


@verb
def dismiss_topic(actor: Actor, /, *, topic_id: Id, reason: Note) -> Topic:
    """Take a topic off the list, until someone restores it."""
    topic = show_topic(actor, topic_id=topic_id)
    with recording(actor) as record:
        actor.require(*ASKERS)
        Dismissal.objects.update_or_create(
            workspace=actor.workspace,
            topic=topic.topic_id,
            defaults={"reason": reason, "author": actor.participant, "dismissed_at": record.now},
        )
        record.event(events.TOPIC_DISMISSED, topic.topic_id)
    return topic.model_copy(update={"dismissed_because": reason})


@verb
def restore_topic(actor: Actor, /, *, topic_id: Id) -> Topic:
    """Put a dismissed topic back on the list."""
    topic = show_topic(actor, topic_id=topic_id)
    with recording(actor) as record:
        actor.require(*ASKERS)
        if Dismissal.objects.filter(workspace=actor.workspace, topic=topic.topic_id).delete()[0]:
            record.event(events.TOPIC_RESTORED, topic.topic_id)
    return topic.model_copy(update={"dismissed_because": None})


def held_about(person: Participant) -> dict[str, list[Any]]:
    theirs = Dismissal.objects.filter(author=person).order_by("pk")
    return {"topics_dismissed": list(theirs.values("workspace", "topic", "reason", "dismissed_at"))}


def forget_person(record: Recording, person: Participant, asked_at: datetime, **_: Any) -> None:
    theirs = Dismissal.objects.filter(workspace=record.workspace_id, author=person)
    for dismissal in theirs.filter(dismissed_at__lte=asked_at):
        dismissal.erase(*Dismissal.WORDS)


def _all(actor: Actor) -> list[Topic]:
    actor.require(*ASKERS)
    here, now = {"workspace": actor.workspace}, clock.now(actor.workspace.pk)
    reasons = dict(Dismissal.objects.filter(**here).values_list("topic", "reason"))
    questions = Question.objects.filter(**here).exclude(topic="").order_by("number")
    asked = {one.topic.upper(): one for one in questions.defer("text", "conditions")}
    machines = Asset.objects.filter(**here, criticality__in=_STAKES)
    stakes = {key: _STAKES[level] for key, level in machines.values_list("key", "criticality")}

    def worth(sign: Sign) -> float:
        named = map(normalise, as_list(sign.context.get("equipment_id", [])))
        return sign.worth * max((stakes.get(key, 1) for key in named), default=1)

    topics = []
    for sign in sorted(signs.all_in(actor.workspace.pk), key=lambda s: (-worth(s), s.title)):
        topic = Topic.model_validate(sign, from_attributes=True)
        topic.dismissed_because = reasons.get(sign.topic_id)
        if question := asked.get(sign.topic_id):
            topic.question_id, topic.question_state = question.ref, question.state_at(now)
        topics.append(topic)
    in_hand = (QuestionState.OPEN, QuestionState.ANSWERED)
    return sorted(topics, key=lambda topic: topic.question_state in in_hand)
