"""Optional help from a language model. It drafts notes for reviewers, and decides nothing."""

import json
import logging
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from importlib.metadata import version
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.db.models.functions import Coalesce
from django.template.loader import render_to_string
from django.utils import timezone

from audit.chain.recording import recording
from audit.doors.arguments import check_characters
from audit.people.actors import Actor
from fragments import events
from fragments.conditions import fields
from fragments.conditions.matching import flattened
from fragments.conditions.sentences import sentences
from fragments.conditions.validation import clean_conditions
from fragments.conditions.vocabulary import normalise
from fragments.models import Draft, DraftFailure, Fragment, Revision
from fragments.models.evidence import Fault
from fragments.states import State
from fragments.taxonomy import Category, category_named, describe_taxonomy

logger = logging.getLogger(__name__)

# Asks a local model about a fragment, and keeps only what passes our checks.

ANSWER_LIMIT = 100_000
SUMMARY_LIMIT = 600
# For each attempt. A reasoning model spends tokens on thinking before it answers.
TOKENS = (400, 2_000, 6_000)
# Workers' words go to a model on this host directly, whatever the proxy variables say.
_NEVER_BY_PROXY = ("all://127.0.0.1", "all://localhost", "all://[::1]")

_FIELDS = {n: said for n, said in fields.DESCRIPTIONS.items() if n not in ("risk_class", "role")}
_SCHEMA = {
    "type": "object",
    "properties": {
        "summary": {"type": "string", "maxLength": SUMMARY_LIMIT},
        "category": {"type": "string", "enum": Category.values},
        "conditions": {
            "type": "object",
            "properties": {name: {"type": "string", "maxLength": 60} for name in _FIELDS},
            "additionalProperties": False,
        },
    },
    "required": ["summary", "category", "conditions"],
    "additionalProperties": False,
}


class ModelUnavailable(Exception):
    """Its message never holds what was asked or answered."""


class NothingUsable(Exception):
    def __init__(self, fault: Fault) -> None:
        super().__init__(fault.label)
        self.fault = fault


@dataclass(frozen=True)
class Suggestion:
    summary: str
    category: str
    conditions: dict[str, Any]


def suggest(revision: Revision, attempt: int = 0) -> Suggestion:
    """Any part that fails its check comes back empty. If all do, that is a failure."""
    about = {"revision": revision, "conditions": sentences(revision.conditions)}
    brief = {"categories": describe_taxonomy(), "fields": _FIELDS}
    instructions = render_to_string("model/instructions.txt", brief)
    material = render_to_string("model/fragment.txt", about)
    text, was_cut_short = _complete(instructions, material, _SCHEMA, attempt)
    answer = _object_in(text)
    suggestion = Suggestion(
        summary=_summary(answer.get("summary")),
        category=category_named(str(answer.get("category"))) or "",
        conditions=_grounded(answer.get("conditions"), revision),
    )
    if any(vars(suggestion).values()):
        return suggestion
    if was_cut_short:
        raise NothingUsable(Fault.CUT_SHORT)
    raise NothingUsable(Fault.INVALID if answer else Fault.NO_OBJECT if text else Fault.EMPTY)


def ask(instructions: str, material: str, schema: dict[str, Any]) -> dict[str, Any]:
    """The object that the model answers with, unchecked. There is one try, with room to think."""
    return _object_in(_complete(instructions, material, schema, attempt=1)[0])


def _complete(
    instructions: str, material: str, schema: dict[str, Any], attempt: int
) -> tuple[str, bool]:
    """The answer without the model's thoughts, and whether it ran out of tokens."""
    request = {
        "model": settings.METIS_MODEL,
        "messages": [
            {"role": "system", "content": instructions},
            {"role": "user", "content": material},
        ],
        "temperature": 0.3 if attempt else 0,  # or it would fail in the very same way
        "max_tokens": TOKENS[attempt],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "draft", "schema": schema},
        },
    }
    try:
        choice = json.loads(_send(request))["choices"][0]
        text = str(choice["message"].get("content") or "")
        text = text.rpartition("</think>")[2].partition("<think>")[0].strip()
        return text, choice.get("finish_reason") == "length"
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise ModelUnavailable("its answer was not a chat completion") from None


def _send(request: dict[str, Any]) -> bytes:
    """No redirect is followed, so the words go only where the operator said."""
    import httpx2

    url = settings.METIS_MODEL_URL.rstrip("/").removesuffix("/chat/completions")
    key, patience = settings.METIS_MODEL_KEY, settings.METIS_MODEL_SECONDS
    headers = {"user-agent": f"Metis/{version('metis-site')}", "accept-encoding": "identity"}
    if key:
        headers["authorization"] = f"Bearer {key}"
    deadline, body = time.monotonic() + patience, b""
    try:
        with (
            httpx2.Client(timeout=patience, mounts=dict.fromkeys(_NEVER_BY_PROXY)) as client,
            client.stream(
                "POST", f"{url}/chat/completions", json=request, headers=headers
            ) as response,
        ):
            if response.status_code != 200:
                raise ModelUnavailable(f"it answered {response.status_code}")
            for part in response.iter_raw():
                body += part
                if len(body) > ANSWER_LIMIT or time.monotonic() > deadline:
                    raise ModelUnavailable("its answer was too long or too slow")
    except httpx2.HTTPError as error:
        if "CERTIFICATE_VERIFY_FAILED" in str(error):
            raise ModelUnavailable("its certificate is not trusted; see METIS_CA_FILE") from None
        raise ModelUnavailable(f"it could not be reached ({type(error).__name__})") from None
    return body


def _object_in(text: str) -> dict[str, Any]:
    """A server that ignores the schema lets its model wrap the object in prose or a fence."""
    with suppress(ValueError, RecursionError):
        return dict(json.JSONDecoder().raw_decode(text, text.index("{"))[0])
    return {}


def _summary(raw: Any) -> str:
    with suppress(ValueError):
        if isinstance(raw, str) and len(raw) <= SUMMARY_LIMIT:
            check_characters(raw)
            return " ".join(raw.split())
    return ""


def _grounded(raw: Any, revision: Revision) -> dict[str, Any]:
    """Only fields that it lacks, with values that are in the worker's words: models invent them."""
    said = "".join(c if c.isalnum() else " " for c in revision.account)
    words, known = f"_{normalise(said)}_", flattened(revision.conditions)
    kept: dict[str, Any] = {}
    for name, value in raw.items() if isinstance(raw, dict) else ():
        is_new = name in _FIELDS and name not in known and value not in kept.values()
        if is_new and isinstance(value, str) and f"_{normalise(value)}_" in words:
            with suppress(ValueError):
                kept |= clean_conditions({name: value})
    return kept


# Has the model, if there is one, draft notes on waiting fragments. A draft changes no standing.

IN_ONE_RUN = 10
BETWEEN_ATTEMPTS = timedelta(minutes=10)

# Release 0.1.0 stored an answer with nothing usable as a draft like this.
_EMPTY = Q(summary="", category="", conditions={})


def is_set_up() -> bool:
    return bool(settings.METIS_MODEL_URL and settings.METIS_MODEL)


def draft_waiting() -> int:
    """Returns how many were drafted. No transaction is open while the model thinks."""
    drafted = 0
    for _ in range(IN_ONE_RUN if is_set_up() else 0):
        # At random, so that one which the server always chokes on holds up no other.
        if not (some := list(_due().order_by("-pk")[:IN_ONE_RUN])):
            break
        try:
            drafted += _attempt(secrets.choice(some))
        except ModelUnavailable as error:
            logger.warning("The model drafted nothing, and will be asked again: %s.", error)
            break
    return drafted


def failure_on(revision: Revision) -> DraftFailure | None:
    """Why the site's present model has given no draft of these words."""
    return DraftFailure.objects.filter(revision=revision, model=settings.METIS_MODEL).first()


def _undrafted() -> QuerySet[Fragment]:
    """Only words that their worker has agreed to, and still does, are shown to a model."""
    waiting = Fragment.objects.filter(state=State.CONFIRMED).exclude(
        endogenous=False, consent__revision=None
    )
    words = waiting.annotate(words=Coalesce("consent__revision", "revision"))
    return words.exclude(Exists(Draft.objects.filter(~_EMPTY, revision=OuterRef("words"))))


def _due() -> QuerySet[Fragment]:
    is_spent = Q(attempts__gte=DraftFailure.MOST_ATTEMPTS)
    is_recent = Q(failed_at__gt=timezone.now() - BETWEEN_ATTEMPTS)
    failures = DraftFailure.objects.filter(is_spent | is_recent, model=settings.METIS_MODEL)
    return _undrafted().exclude(Exists(failures.filter(revision=OuterRef("words"))))


def _attempt(fragment: Fragment) -> bool:
    revision = fragment.agreed
    failure = failure_on(revision) or DraftFailure(revision=revision, model=settings.METIS_MODEL)
    try:
        suggestion = suggest(revision, failure.attempts)
    except NothingUsable as error:
        _note(fragment, failure, error.fault)
        return False
    except ModelUnavailable:
        if not failure.attempts:
            raise
        # A retry asks for more tokens, which this server may never have the time or the room for.
        _note(fragment, failure, Fault.NO_ANSWER)
        return False
    _keep(fragment, revision, suggestion)
    return True


def _note(fragment: Fragment, failure: DraftFailure, fault: Fault) -> None:
    failure.attempts, failure.fault, failure.failed_at = failure.attempts + 1, fault, timezone.now()
    with recording(Actor.metis(fragment.workspace)):  # for its place in the queue of writers
        failure.save()
    logger.warning(
        "The model drafted nothing for %s in %s, and will %s asked again: %s.",
        *(fragment.ref, fragment.workspace_id, "not be" if failure.is_final else "be", fault.label),
    )


def _keep(fragment: Fragment, revision: Revision, suggestion: Suggestion) -> None:
    with recording(Actor.metis(fragment.workspace)) as record:
        # It may have been withdrawn, erased or reworded meanwhile, or drafted by another process.
        if any(now.agreed == revision for now in _undrafted().filter(pk=fragment.pk)):
            made = {"model": settings.METIS_MODEL, "drafted_at": record.now, **vars(suggestion)}
            draft = Draft.objects.filter(revision=revision).first() or Draft(
                workspace=fragment.workspace, fragment=fragment, revision=revision
            )
            vars(draft).update(made)
            draft.save()
            DraftFailure.objects.filter(revision=revision).delete()
            record.event(events.FRAGMENT_DRAFTED, fragment.ref, model=settings.METIS_MODEL)
