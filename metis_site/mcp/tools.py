"""The tools that agents get. Each is a verb under another name; none votes or decides."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from audit.chain import reading, verification
from audit.doors.files import parse_json
from audit.doors.verbs import PAGE_SIZE, as_json, declared_input, declared_result
from audit.people import callers
from audit.people.roles import LISTERS, READERS, Role
from audit.refusals import InvalidInput
from fragments import answering, capture, endogenous, library
from fragments.lookup import suggestions
from fragments.stores.passages import size_of
from metis_site.api.schemas import for_models, in_brief, schema_of
from retrieval import broker, escalations, outcomes, overview
from retrieval.broker import DEFAULT_MAX_CHARS
from review import contests

_TEXT = {"type": "string"}
_EVERYONE = tuple(Role)


@dataclass(frozen=True)
class Tool:
    name: str
    verb: Callable[..., Any]
    roles: tuple[Role, ...]  # those that it is listed for. The verb itself checks each call
    description: str
    read_only: bool = False
    destructive: bool = False
    idempotent: bool = False
    walks_the_chain: bool = False
    # An agent always speaks for someone else, so it must say for whom.
    also_requires: tuple[str, ...] = ()
    rest: str = ""  # how to get what a reply has no room for, unless it is by `offset`
    newest_last: bool = False
    # Said in place of a full schema of the context's fields, which is long to repeat.
    context_in_brief: str = ""

    @cached_property
    def input_schema(self) -> dict[str, Any]:
        schema = for_models(schema_of(declared_input(self.verb), "validation"))
        if self.context_in_brief:
            context = schema["properties"]["context"]
            context["description"] = self.context_in_brief
            context["properties"] = {n: in_brief(s) for n, s in context["properties"].items()}
        return schema | {
            "properties": schema["properties"] | {"workspace": _TEXT},
            "required": [*schema.get("required", ()), *self.also_requires],
        }

    @cached_property
    def output_schema(self) -> dict[str, Any]:
        schema = schema_of(declared_result(self.verb), "serialization")
        if schema["type"] == "array":
            schema = {"type": "object", "properties": {"result": schema}, "required": ["result"]}
        if self._takes("max_chars"):
            return schema
        added = PAGED if self._takes("offset") else CUT
        return schema | {"properties": schema["properties"] | added}

    def call(self, actor: Any, sent: dict[str, Any]) -> dict[str, Any]:
        given = coerce_arguments(sent, self.input_schema)
        for name in self.also_requires:
            if name not in given:
                raise InvalidInput("is missing; name the person, as human:NAME.", field=name)
        if self._takes("max_chars"):  # the verb knows best what to leave out
            return dict(as_json(self.verb(actor, **{"max_chars": DEFAULT_MAX_CHARS} | given)))
        if self._takes("offset"):
            given = {"offset": 0, "limit": PAGE_SIZE} | given
            rows = as_json(self.verb(actor, **given))
            return paged_reply(rows, int(float(given["offset"])), int(float(given["limit"])))
        result = as_json(self.verb(actor, **given))
        reply = {"result": result} if isinstance(result, list) else result
        return cut_reply(reply, self.rest, keep_last=self.newest_last)

    def _takes(self, argument: str) -> bool:
        return argument in declared_input(self.verb).model_fields


_TOOLS = (
    Tool(
        "retrieve_guidance",
        broker.retrieve_guidance,
        (Role.AGENT,),
        "Call before each action, with the situation as it is now, to get the approved know-how "
        "that applies. Follow verdict: go, check (a person makes the human_checks), wait or stop. "
        "To start a task with procedures, facts and past cases too, use agent_memory_context. "
        "Records the situation and the answer, and may open an escalation.",
    ),
    Tool(
        "agent_memory_context",
        broker.agent_memory_context,
        (Role.AGENT,),
        "Call when starting a task, to get the procedures, facts and past cases that best match "
        "it, beside the approved know-how and the checks that a person must make. It fits "
        "max_chars (24000 by default); for what is omitted, use read_memory. For know-how alone, "
        "use retrieve_guidance. Records the situation and the answer, and may open an escalation.",
        context_in_brief="The situation now, as in retrieve_guidance.",
    ),
    Tool(
        "read_memory",
        broker.read_memory,
        (Role.AGENT,),
        "Call to search the procedures, facts and past cases, or to read one whole by item_id, a "
        "page at a time. Read all parts of a procedure before you follow it. It gives no "
        "know-how: for that, use retrieve_guidance. Records which items you were given.",
    ),
    Tool(
        "suggest_context",
        suggestions.suggest_context,
        (Role.AGENT, Role.CAPTURE, *READERS),
        "Call with a person's own words to learn the plant's names for what they describe. "
        "context is sure. Read the words yourself to see which candidates hold, and ask the person "
        "for the rest of ask. Then add a risk_class and call retrieve_guidance. Records nothing.",
        read_only=True,
    ),
    Tool(
        "check_escalation",
        escalations.check_escalation,
        (Role.AGENT, *escalations.OVERSEERS),
        "Call every minute or so while the verdict is wait, with the escalation_task_id, to learn "
        "the verdict now, and follow next_step. It gives no guidance: for that, call "
        "retrieve_guidance again with the very same situation. Records nothing.",
        rest="next_step is whole; GET /escalations/{id} over REST has the rest.",
        read_only=True,
    ),
    Tool(
        "report_outcome",
        outcomes.report_outcome,
        (Role.AGENT,),
        "Call once for each fragment that a retrieval served you, when you know what came of it. "
        "Report harm at once. Records the outcome for reviewers to weigh; harm, or a run of "
        "no_effect, opens a review.",
    ),
    Tool(
        "propose_fragment",
        endogenous.propose_fragment,
        (Role.AGENT,),
        "Call when your own runs show a pattern, several times, that no guidance covers. It is "
        "not for what a worker did. Records it for reviewers, and it is not served until they "
        "approve it. Only a few a day are taken. An exact retry is safe.",
        context_in_brief="Where it applies, with fields as in retrieve_guidance. A reading may be "
        "a range of min, max and unit. Each exclusion is a partial context. Dates are ISO 8601.",
        idempotent=True,
    ),
    Tool(
        "list_tacit_memory",
        library.list_tacit_memory,
        LISTERS,
        "Call to learn what know-how is in use and which context fields it depends on. It gives "
        "titles and conditions, which are not guidance: for that, use retrieve_guidance. "
        "Records nothing.",
        read_only=True,
    ),
    Tool(
        "describe_workspace",
        overview.describe_workspace,
        _EVERYONE,
        "Call once to get your bearings: counts of fragments and whispers, the reviewers, and "
        "whether the record verifies (a long one, since its last checkpoint). For the fragments "
        "themselves, use list_tacit_memory. Records nothing.",
        rest="The workspace's own REST route has the rest.",
        walks_the_chain=True,
        read_only=True,
    ),
    Tool(
        "submit_observation",
        capture.submit_observation,
        (Role.CAPTURE, Role.WORKER),
        "Call when a worker did something that the procedure does not describe. Returns one "
        "question for them, which a relay answers with answer_whisper. It is not for objecting to "
        "guidance. Records the observation and the question, and stores no fragment. An exact "
        "retry is safe while the question waits.",
        idempotent=True,
        also_requires=("worker",),
    ),
    Tool(
        "list_pending_whispers",
        capture.list_pending_whispers,
        (Role.RELAY, Role.WORKER),
        "Call to find the questions that wait for a worker, oldest first. Show each only to the "
        "worker it names, and pass on their reply with answer_whisper. Records nothing.",
        read_only=True,
    ),
    Tool(
        "answer_whisper",
        answering.answer_whisper,
        (Role.RELAY, Role.WORKER),
        "Call to pass on a worker's own answer and consent; never answer for them. Any answer "
        "closes the whisper, so do not call it for one they will come back to. Find ids with "
        "list_pending_whispers. Records the answer and that you relayed it. Confirm or correct "
        "with consent stores a fragment for reviewers; anything else erases the words.",
        destructive=True,
        also_requires=("answered_by",),
    ),
    Tool(
        "contest_fragment",
        contests.contest_fragment,
        (Role.RELAY, Role.WORKER, Role.REVIEWER),
        "Call to pass on a person's objection to a fragment, or its contributor's withdrawal, "
        "which is final. Records the contest and that you relayed it, and opens or joins a review.",
        destructive=True,
        also_requires=("raised_by",),
    ),
    Tool(
        "audit_verify",
        verification.verify_chain,
        _EVERYONE,
        "Call to check that the record is whole: every hash link, and the ledger file against "
        "the database. A failed check is a normal result. It reads the whole chain; for the "
        "latest entries, use audit_tail. Records nothing.",
        rest="`metis audit verify` and GET /audit/verify give the rest.",
        walks_the_chain=True,
        read_only=True,
    ),
    Tool(
        "audit_tail",
        reading.tail,
        _EVERYONE,
        "Call to see the newest entries on the record, newest last, such as the one for your "
        "last call. To check the record, use audit_verify. Records nothing.",
        rest="A reviewer or auditor can read older entries with `metis audit read`.",
        newest_last=True,
        read_only=True,
    ),
)
TOOLS = {tool.name: tool for tool in _TOOLS}

# Only for callers with a key: over stdio, the operator has chosen the workspace.
LIST_WORKSPACES = Tool(
    "list_workspaces",
    callers.list_workspaces,
    _EVERYONE,
    "Call first if you may have several workspaces, to learn their ids and your roles in each; "
    "then give one as workspace. For what is in one, use describe_workspace. Records nothing.",
    rest="GET /v1/workspaces lists them all.",
    read_only=True,
)


# Reads a tool's arguments as models and their clients really send them.

_ADDED_BY_N8N = frozenset({"sessionId", "action", "chatInput", "toolCallId"})


def coerce_arguments(sent: dict[str, Any], schema: dict[str, Any]) -> dict[str, Any]:
    """Any other unknown argument is passed on, whatever its value, for the verb to refuse."""
    known = schema["properties"]
    meant: dict[str, Any] = {}
    for name, value in sent.items():
        if name not in known:
            meant |= {} if name in _ADDED_BY_N8N else {name: value}
        elif value is not None and (value != "" or name in schema["required"]):
            meant[name] = _unpacked(value, known[name], name)
    return meant


def _unpacked(value: Any, schema: dict[str, Any], name: str) -> Any:
    """An object or a list may come as JSON text. Text stays text, whatever it looks like."""
    expected = schema.get("anyOf", [schema])[0]
    if isinstance(value, str) and expected["type"] in ("object", "array"):
        value = parse_json(value, name) if value else None
    if isinstance(value, dict) and (fields := expected.get("properties")):
        return {
            key: _unpacked(part, fields[key], f"{name}.{key}") if key in fields else part
            for key, part in value.items()
        }
    if isinstance(value, list) and expected["type"] == "array":
        return [_unpacked(part, expected["items"], name) for part in value]
    return value


# Bounds the reply of a tool that has no `max_chars`, since clients refuse a long one outright.

CUT = {"more": {"type": "string", "description": "What was left out, and how to get it."}}
PAGED = CUT | {"next_offset": {"type": "integer"}}

_ROOM = DEFAULT_MAX_CHARS - 300  # the rest is for `more`


def paged_reply(rows: list[Any], offset: int, limit: int) -> dict[str, Any]:
    kept = max(_fitting(rows, _ROOM), 1)
    if len(rows) <= kept < limit or not rows:
        return {"result": rows}
    more = f"There may be more; call again with offset {offset + kept}."
    return {"result": rows[:kept], "next_offset": offset + kept, "more": more}


def cut_reply(reply: dict[str, Any], rest: str, *, keep_last: bool = False) -> dict[str, Any]:
    """Shortens the longest lists, and nothing else."""
    left_out = 0
    if size_of(reply) > DEFAULT_MAX_CHARS:
        for rows in sorted(_lists(reply), key=size_of, reverse=True):
            room = _ROOM - size_of(reply) + size_of(rows)
            spare = len(rows) - _fitting(rows[::-1] if keep_last else rows, room)
            rows[:] = rows[spare:] if keep_last else rows[: len(rows) - spare]
            left_out += spare
    if not left_out:
        return reply
    return reply | {"more": f"{left_out:,} entries did not fit in this reply. {rest}".strip()}


def _fitting(rows: list[Any], room: int) -> int:
    for count, row in enumerate(rows):
        if (room := room - size_of([row])) < 0:
            return count
    return len(rows)


def _lists(node: Any) -> Iterator[list[Any]]:
    if isinstance(node, list):
        yield node
    elif isinstance(node, dict):
        for value in node.values():
            yield from _lists(value)
