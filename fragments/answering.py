"""A worker's answer to a whisper: the only way that their words become a fragment."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from copy import copy
from typing import Annotated, Any, Literal

from pydantic import Field

from audit.chain.recording import Recording, recording
from audit.doors.arguments import Account, Id, Note, Uri
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.permissions import roles_of
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound, quoted
from fragments import events, signals, states, storing
from fragments.lifecycle import whispers
from fragments.models import Fragment, Whisper
from fragments.models.capture import Purpose, Response, WhisperState
from fragments.models.fragment import Attribution
from fragments.states import Layer, State


class Answered(Result):
    stored: bool
    note: str
    fragment_id: str | None = None
    authority_layer: Layer | None = None
    validation_state: str | None = None
    consent: str | None = None


@verb
def answer_whisper(
    actor: Actor,
    /,
    *,
    whisper_id: Id,
    response: Annotated[Response, Field(description="Every response closes the whisper.")],
    consent: Annotated[
        Literal["granted", "declined"], Field(description="As the worker gave it. Never assume.")
    ],
    answered_by: Annotated[Uri | None, Field(description="The worker who was asked.")] = None,
    corrected_text: Annotated[
        Account | None, Field(description="The worker's own words; only with correct.")
    ] = None,
    attribution: Annotated[
        Attribution | None, Field(description="How reviewers see the worker; at first, role.")
    ] = None,
    free_text: Annotated[Note | None, Field(description="A remark for the reviewers.")] = None,
) -> Answered:
    """Close a whisper. Only `confirm` or `correct`, with consent, keeps any words.

    Someone who is no longer a worker can only decline. An identical retry changes nothing,
    and returns the first result.
    """
    if response == Response.CORRECT and not corrected_text:
        raise InvalidInput(
            "is missing; correct needs the worker's own words.", field="corrected_text"
        )
    if response == Response.CONFIRM and corrected_text:
        raise InvalidInput(
            "would be lost with confirm; answer correct instead.", field="corrected_text"
        )
    is_a_no = consent == "declined"
    own = Whisper.with_ref(actor.workspace.pk, whisper_id).filter(
        pseudonym__participant=actor.participant
    )
    if not (is_a_no and own.exists()):  # saying no needs no role, like withdrawing
        actor.require(Role.WORKER, Role.RELAY)
    with answering_to(actor, whisper_id) as record:
        whisper = _addressed_to(record, actor, whisper_id, answered_by)
        if not is_a_no:
            _require_still_a_worker(whisper)
        if _is_closed(record, whisper):
            if _was_answered(whisper, actor, response, consent == "granted") and (
                not _was_agreed(whisper)
                or _was_kept(whisper, corrected_text, attribution, free_text)
            ):
                return _first_result(whisper)
            raise _closed(whisper)
        sender = whisper.pseudonym.uri
        record.call("whisper.answer", sender, whisper_id=whisper.ref, answer_option=response.value)
        whisper.response, whisper.consented = response, consent == "granted"
        whisper.relayed_by = None if whisper.worker == actor.participant else actor.participant
        agreed = (corrected_text or whisper.wording) if _was_agreed(whisper) else None

        if agreed is None:
            whispers.end_re_elicitation(record, whisper)
        else:
            whisper.remark = free_text or ""
            _keep(record, whisper, agreed, attribution)
        close = whispers.close if agreed == whisper.wording else whispers.close_unagreed
        close(record, whisper, WhisperState.ANSWERED)
        record.event(
            events.FRAGMENT_CONFIRMED if agreed else events.WHISPER_ANSWERED,
            whisper.fragment.ref if whisper.fragment else "",
            sender=sender,
            whisper=whisper.ref,
            response=response.value,
            consent=consent,
            relayed_by=actor.name_for(events.WHISPER_ANSWERED) if whisper.relayed_by else None,
        )

        if whisper.purpose == Purpose.REWORDING:
            signals.rewording_settled.send(Whisper, record=record, whisper=whisper, agreed=agreed)
        elif agreed:
            signals.fragment_confirmed.send(Fragment, record=record, fragment=whisper.about)
        return _stored(whisper.about) if agreed else _not_stored(whisper)


@contextmanager
def answering_to(actor: Actor, whisper_id: str) -> Iterator[Recording]:
    """Takes the workspace's lock for an answer, once the slow work that it may need is done."""
    whispers.catch_up(actor.workspace)
    reworded = Whisper.with_ref(actor.workspace.pk, whisper_id).filter(
        purpose=Purpose.REWORDING, state=WhisperState.WAITING
    )
    with ExitStack() as stack:
        for whisper in reworded:
            replies: list[Any] = signals.rewording_expected.send(Whisper, whisper=whisper)
            for _receiver, ready in replies:
                stack.enter_context(ready)
        yield stack.enter_context(recording(actor))


def _addressed_to(record: Recording, actor: Actor, whisper_id: str, named: str | None) -> Whisper:
    speaker = (named or actor.uri).lower()
    if speaker != actor.uri.lower():
        actor.require(Role.RELAY)
    whisper = Whisper.with_ref(actor.workspace.pk, whisper_id).exclude(asked_at=None).first()
    worker = whisper.worker if whisper else None
    if whisper is None or (worker != actor.participant and not actor.holds(Role.RELAY)):
        raise NotFound(f"There is no whisper {quoted(whisper_id)} for you; list the pending ones.")
    if _is_closed(record, whisper) and actor.participant not in (worker, whisper.relayed_by):
        # Whoever is named, or a relay could try each name until it found whose a fragment is.
        raise Conflict(f"{whisper.ref} is closed ({_closed_as(whisper)}), and takes no answer.")
    if worker is None or worker.folded_uri != speaker:
        raise NotAllowed(f"must be the worker to whom {whisper.ref} was put.", field="answered_by")
    return whisper


def _require_still_a_worker(whisper: Whisper) -> None:
    if (worker := whisper.worker) and Role.WORKER not in roles_of(worker, whisper.workspace_id):
        raise NotAllowed(
            f"{worker.uri} is no longer a worker in {whisper.workspace_id}, and can only decline."
        )


def _is_closed(record: Recording, whisper: Whisper) -> bool:
    return not whispers.waiting(record.now).filter(pk=whisper.pk).exists()


def _closed_as(whisper: Whisper) -> str:
    return WhisperState.LAPSED if whisper.state == WhisperState.WAITING else whisper.state


def _closed(whisper: Whisper) -> Conflict:
    fragment, closed = whisper.fragment, f"{whisper.ref} is closed ({_closed_as(whisper)})"
    if fragment is None:
        return Conflict(f"{closed}, and nothing was kept; submit a new observation instead.")
    if fragment.state == State.WITHDRAWN:
        return Conflict(f"{closed}, and {fragment.ref} has been withdrawn.")
    return Conflict(
        f"{closed}, so this answer was not recorded; the worker can contest or withdraw "
        f"{fragment.ref}, which holds their words."
    )


def _was_answered(whisper: Whisper, actor: Actor, response: Response, consented: bool) -> bool:
    first = (whisper.relayed_by or whisper.worker, whisper.response, whisper.consented)
    return first == (actor.participant, response, consented)


def _was_agreed(whisper: Whisper) -> bool:
    return whisper.consented and whisper.response in (Response.CONFIRM, Response.CORRECT)


def _was_kept(
    whisper: Whisper, corrected_text: str | None, credit: Attribution | None, remark: str | None
) -> bool:
    """Whether the answer that closed a whisper kept just this, and its consent still stands."""
    consent = whisper.about.consent
    by_default = Attribution.ROLE if whisper.observation else consent.attribution
    as_given = ("granted", credit or by_default, remark or "")
    if (consent.status, consent.attribution, whisper.remark) != as_given:
        return False
    worded_so = whisper.about.revisions.filter(account=corrected_text or "")
    return not corrected_text or whisper.closed_at in worded_so.values_list("created_at", flat=True)


def _first_result(whisper: Whisper) -> Answered:
    if not _was_agreed(whisper):
        return _not_stored(whisper)
    result = _stored(whisper.about)
    if whisper.purpose != Purpose.REWORDING:  # it then awaited review, whatever has happened since
        result.authority_layer = states.layer(State.CONFIRMED)
        result.validation_state = states.validation_state(State.CONFIRMED)
    return result


def _keep(record: Recording, whisper: Whisper, account: str, credit: Attribution | None) -> None:
    is_corrected = account != whisper.wording
    if whisper.observation:
        seen = copy(whisper.observation)  # a legal hold may keep the original whole
        if is_corrected:
            seen.title = ""  # it may echo the very wording that was corrected
        whisper.fragment = storing.store_fragment(
            record, seen, whisper.pseudonym, account, credit or Attribution.ROLE
        )
        return
    fragment = whisper.about
    fragment.consent.attribution = credit or fragment.consent.attribution
    if whisper.purpose == Purpose.RE_ELICITATION:
        fragment.state = State.CONFIRMED
        # Words that agents were once given stay, so that the record can say what they were.
        if is_corrected and not fragment.promoted_at:
            for replaced in fragment.revisions.filter(account=whisper.wording):
                replaced.erase("account", "title")
                for draft in fragment.drafts.filter(revision=replaced):
                    draft.erase(*draft.WORDS)
    storing.restate(record, fragment, account)


def _stored(fragment: Fragment) -> Answered:
    fragment.refresh_from_db()
    return Answered(
        stored=True,
        note="Kept. Agents get these words only once reviewers have approved them, and the worker "
        "can withdraw them at any time.",
        fragment_id=fragment.ref,
        authority_layer=fragment.layer,
        validation_state=fragment.validation_state,
        consent="granted",
    )


def _not_stored(whisper: Whisper) -> Answered:
    note = "The answer is on record. Nothing was stored, and the observation's words are erased."
    if whisper.wording:
        note = "The answer is on record. Nothing will be used, but a legal hold postpones erasure."
    if whisper.fragment:
        note = "The answer is on record. The fragment keeps the words that the worker agreed to."
    if whisper.fragment and whisper.about.consent.status == "declined":
        note = "The answer is on record. It cannot be approved until the worker consents again."
    return Answered(stored=False, note=note)
