"""Puts an agent's situation to the gate, and records the answer before giving it."""

from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, TypeVar

from django.db import InterfaceError, OperationalError
from pydantic import AfterValidator, Field

from audit.chain.digests import new_salt, salted_digest
from audit.chain.recording import recording
from audit.db.upkeep import database_unavailable
from audit.doors.arguments import Name, Note
from audit.doors.verbs import verb
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import InvalidInput
from fragments.conditions.validation import SituationInput
from fragments.conditions.vocabulary import normalise
from fragments.lookup import situations
from fragments.stores import passages
from fragments.stores.models import Store
from fragments.stores.scope import Scope, ScopeInput
from fragments.stores.selection import ItemId, Page, Selection, Start, UnboundedSelection
from retrieval import events
from retrieval.answer import bounds, decision, wording
from retrieval.answer.decision import Answer, judge
from retrieval.answer.results import Guidance, MemoryPage, Retrieved, TaskContext
from retrieval.escalation import safeguards

DEFAULT_MAX_CHARS = bounds.DEFAULT  # of a reply to a model
ANSWERS = (events.RETRIEVAL_ANSWERED, events.RETRIEVAL_TASK_CONTEXT, events.RETRIEVAL_TOOL_CALL)

Found = TypeVar("Found")


def _comparable(role: str) -> str:
    if not normalise(role):
        raise ValueError("is blank; name the role, or leave it out.")
    return normalise(role)


RoleInput = Annotated[
    Annotated[Name, AfterValidator(_comparable)] | None,
    Field(description="The job of the person you act for. Guidance for other jobs is withheld."),
]
Intent = Annotated[
    Note | None,
    Field(description="What you are about to do. A person sees it if this escalates."),
]


MaxChars = Annotated[int, Field(ge=1, le=10**9, description="The most characters in the reply.")]


@verb
def retrieve_guidance(
    actor: Actor,
    /,
    *,
    context: SituationInput,
    role: RoleInput = None,
    intent: Intent = None,
    max_chars: MaxChars | None = None,
) -> Retrieved:
    """The approved know-how that applies to a situation, and why the rest does not."""

    def reply_with(answer: Answer) -> Retrieved:
        guidance = [Guidance.of(one) for one in answer.served]
        return Retrieved(**answer.decision, guidance=guidance, note=" ".join(answer.notes))

    judge_at = partial(judge, actor, context, role, intent)
    reply = decision.answer(actor, events.RETRIEVAL_ANSWERED, judge_at, reply_with)
    return bounds.fit_guidance(reply, max_chars)


@verb
def agent_memory_context(
    actor: Actor,
    /,
    *,
    task: Annotated[Note, Field(description="What you are about to do, in words to search by.")],
    context: SituationInput,
    role: RoleInput = None,
    intent: Intent = None,
    max_chars: MaxChars | None = None,
) -> TaskContext:
    """Procedures, facts and past cases for a task, beside the know-how that the gate lets by."""

    def search(scope: Scope, limit: int | None = max_chars) -> Selection | UnboundedSelection:
        return Selection(scope, task, limit) if limit else UnboundedSelection(scope)

    found = _before_the_lock(actor, context, search)

    def reply_with(answer: Answer) -> TaskContext:
        nonlocal found
        scope = Scope.of(actor.workspace.pk, answer.situation)
        limit = bounds.limit_for(answer.decision["verdict"], max_chars)
        if found.max_chars != limit or not found.reader.holds_for(scope):
            found = search(scope, limit)
        answer.decision["required_human_actions"] += wording.checks_required(answer.served)
        reply = TaskContext(
            **answer.decision,
            **bounds.by_store([]),
            task=task,
            omitted=bounds.omitted(found, []),
            tacit=[Guidance.of(one) for one in answer.served],
            governance_notes=[wording.STANDING, *answer.notes],
        )
        given = []
        if answer.gate_is_closed:  # a procedure may be out of date, or have the wrong scope
            bounds.shorten(reply)
        else:
            given = bounds.fill(reply, found, [one.fragment.pk for one in answer.served])
        # The salt is thrown away: Metis keeps no task label, so none can be recovered.
        answer.facts |= {
            "task": salted_digest(new_salt(), task),
            "given": passages.receipt_of(given),
        }
        return reply

    judge_at = partial(judge, actor, context, role, intent)
    return decision.answer(actor, events.RETRIEVAL_TASK_CONTEXT, judge_at, reply_with)


@verb
def read_memory(
    actor: Actor,
    /,
    *,
    query: Annotated[Note | None, Field(description="Words to search for.")] = None,
    store: Store | None = None,
    context: ScopeInput | None = None,
    item_id: Annotated[ItemId | None, Field(description="Read this one instead.")] = None,
    start: Annotated[Start, Field(description="The last page's next_start.")] = 0,
    max_chars: MaxChars = bounds.DEFAULT,
) -> MemoryPage:
    """Search the procedures, facts and past cases, or read one of them, a page at a time."""
    if item_id is not None and (query or store or context):
        raise InvalidInput("names one item; leave out query, store and context.", field="item_id")

    def read(scope: Scope) -> Page:
        page = Page(scope, start, max_chars)
        return page.of_search(query or "", store) if item_id is None else page.of_item(item_id)

    page = _before_the_lock(actor, context or {}, read)
    with recording(actor) as record:
        actor.require(Role.AGENT)
        if not page.reader.holds_for(scope := _scope(actor, context or {})):
            page = read(scope)
        closed = safeguards.in_force(record.workspace_id, record.now).closed
        given = [] if closed else page.passages
        entry = record.event(events.MEMORY_READ, given=passages.receipt_of(given))
    return MemoryPage(
        **bounds.by_store(given),
        next_start=None if closed else page.next_start,
        note=" ".join(wording.closures(closed)) or page.reader.warning,
        recorded_at_seq=entry.seq,
    )


def _before_the_lock(
    actor: Actor, context: dict[str, Any], read: Callable[[Scope], Found]
) -> Found:
    """Retrievals need not wait for a search. It is made again only if what it read has changed."""
    try:
        actor.require(Role.AGENT)
        return read(_scope(actor, context))
    except (OperationalError, InterfaceError) as error:
        raise database_unavailable(error) from error


def _scope(actor: Actor, context: dict[str, Any]) -> Scope:
    return Scope.of(actor.workspace.pk, situations.resolve(actor.workspace.pk, context).situation)
