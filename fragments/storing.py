"""Turning words that a worker has agreed to into an Evidence fragment."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

from django.db.models import Max
from django.utils.text import Truncator
from guardian.shortcuts import assign_perm

from audit.chain.digests import new_salt, salted_digest
from audit.chain.recording import Recording, recording
from audit.doors.arguments import NAME_LIMIT, Account
from audit.doors.language import for_the_reader as _
from audit.doors.verbs import verb
from audit.models import Pseudonym
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict
from fragments import events, signals, states
from fragments.conditions import sentences
from fragments.conditions.validation import ConditionsInput
from fragments.lifecycle import access
from fragments.models import Consent, ConsentWording, Evidence, Fragment, Observation, Revision
from fragments.models.capture import categorised
from fragments.models.fragment import Attribution
from fragments.states import Layer, State
from fragments.taxonomy import Category, CategoryInput


@verb
def offer_know_how(
    actor: Actor,
    /,
    *,
    account: Account,
    context: ConditionsInput,
    attribution: Attribution,
    work_as_imagined: Account | None = None,
    category: CategoryInput | None = None,
) -> Fragment:
    """A worker gives their own words, with consent. Nobody asks, so no budget is spent."""
    with recording(actor) as record:
        actor.require(Role.WORKER)
        if twin := _offered_before(actor, account, context, attribution, work_as_imagined):
            _credit(record, twin, attribution)
            return twin
        pseudonym = Pseudonym.objects.create(
            workspace=actor.workspace, participant=actor.participant
        )
        observation = Observation.objects.create(
            workspace=actor.workspace,
            id_digest=salted_digest(new_salt(), ""),
            observer=pseudonym.uri,
            channel=actor.channel,
            context=context,
            work_as_imagined=work_as_imagined or "",
            observed_at=record.now,
            **categorised(account, category),
        )
        fragment = store_fragment(record, observation, pseudonym, account, attribution)
        observation.erase(*Observation.WORDS)
        record.event(
            events.FRAGMENT_CONFIRMED, fragment.ref, sender=pseudonym.uri, consent="granted"
        )
        signals.fragment_confirmed.send(Fragment, record=record, fragment=fragment)
    return fragment


def _offered_before(
    actor: Actor,
    account: str,
    context: dict[str, Any],
    attribution: Attribution,
    work_as_imagined: str | None,
) -> Fragment | None:
    """A twin from a second tap would outlive the withdrawal of the first."""
    own = access.contributed_by(actor.participant).filter(workspace=actor.workspace)
    twin = None
    for earlier in own.filter(revision__account=account).exclude(state__in=states.FINAL):
        named = {"fragment": earlier.ref, "choice": _(earlier.consent.get_attribution_display())}
        if earlier.state == State.CONFIRMED and earlier.current.conditions == context:
            if work_as_imagined not in (None, earlier.current.work_as_imagined):
                said = _(
                    "You have shared these words already, as %(fragment)s; to change what the "
                    "procedure says, withdraw that first."
                )
                raise Conflict(said % named)
            twin = earlier
        elif earlier.consent.attribution != attribution:  # one would give the other away
            said = _(
                "You have shared these words already, as %(fragment)s, with “%(choice)s”; choose "
                "the same, or withdraw that first."
            )
            raise Conflict(said % named)
    return twin


def _credit(record: Recording, fragment: Fragment, attribution: Attribution) -> None:
    if (consent := fragment.consent).attribution != attribution:
        consent.attribution = attribution
        consent.save()
        record.event(events.FRAGMENT_CREDITED, fragment.ref, sender=consent.pseudonym.uri)


def restate(record: Recording, fragment: Fragment, account: str) -> None:
    """Keep words that the contributor has now agreed to. Those in use change only by a quorum."""
    earlier = fragment.agreed
    content = fragment.current.content | {"account": account, "layer": Layer.EVIDENCE}
    if account != earlier.account:  # a written title may echo the words that are being replaced
        category = Category(fragment.current.category)
        content["title"] = drafted_title(category, fragment.current.conditions)
    fragment.consent.revision = add_revision(record, fragment, content)
    for column, value in wording_for_agents().items():
        setattr(fragment.consent, column, value)
    fragment.consent.save()
    if not fragment.in_use and fragment.state != State.EXPIRED:
        fragment.revision = fragment.consent.revision
        fragment.save()


def store_fragment(
    record: Recording,
    seen: Observation,
    pseudonym: Pseudonym,
    account: str,
    attribution: Attribution,
) -> Fragment:
    fragment = new_fragment(record, seen, account)
    Consent.objects.create(
        workspace_id=seen.workspace_id,
        fragment=fragment,
        pseudonym=pseudonym,
        revision=fragment.revision,
        attribution=attribution,
        granted_at=record.now,
        **wording_for_agents(),
    )
    assign_perm("contributor", pseudonym.participant, fragment)
    return fragment


def new_fragment(
    record: Recording, seen: Observation, account: str, agents_cases: Sequence[str] = ()
) -> Fragment:
    fragment = Fragment.objects.create(
        workspace_id=seen.workspace_id,
        state=State.CONFIRMED,
        endogenous=bool(agents_cases),
        observation=seen,
        created_at=record.now,
    )
    title = "" if repeats_revision(seen.title, account) else seen.title
    content = {
        "title": title or drafted_title(Category(seen.category), seen.context),
        "account": account,
        "work_as_imagined": seen.work_as_imagined,
        "category": seen.category,
        "conditions": seen.context,
        "supersedes": seen.supersedes,
    }
    fragment.revision = add_revision(record, fragment, content)
    evidence = Evidence.objects.create(
        workspace_id=seen.workspace_id,
        fragment=fragment,
        recurrence=len(agents_cases) or 1,
        supporting_cases=list(agents_cases),
    )
    fragment.confidence = evidence.confidence
    fragment.save()
    return fragment


# Making a fragment's revisions.


def add_revision(record: Recording, fragment: Fragment, content: Mapping[str, Any]) -> Revision:
    last = fragment.revisions.aggregate(last=Max("number"))["last"] or 0
    return Revision.objects.create(
        workspace_id=fragment.workspace_id,
        fragment=fragment,
        number=last + 1,
        created_at=record.now,
        **content,
    )


def drafted_title(category: Category, conditions: Mapping[str, Any]) -> str:
    """Built without the account, since agents can list titles without passing the gate."""
    where = sentences.summary(conditions)
    return Truncator(f"{category.label}: {where}" if where else f"{category.label}").chars(
        NAME_LIMIT
    )


def repeats_revision(title: str, account: str) -> bool:
    """Whether a title gives the account away."""
    return " ".join(account.casefold().split()).rstrip(".") in title.casefold()


# What a page said when it asked for consent. A consent given meanwhile records that.


class ShownWording(NamedTuple):
    language: str
    for_agents: str
    for_colleagues: str


_NOTHING = ShownWording("", "", "")
_shown: ContextVar[ShownWording] = ContextVar("consent wording", default=_NOTHING)


@contextmanager
def showing_wording(shown: ShownWording) -> Iterator[None]:
    token = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(token)


def wording_for_agents() -> dict[str, str]:
    """The columns of a `Consent`. They are empty if another program asked, in its own words."""
    return _columns(_shown.get().for_agents)


def wording_for_colleagues() -> dict[str, str]:
    """The columns of a `ColleagueConsent`."""
    return _columns(_shown.get().for_colleagues)


def _columns(text: str) -> dict[str, str]:
    if not text:
        return {"language": "", "wording_digest": ""}
    digest = ConsentWording.digest_of(text)
    if ConsentWording.text_with(digest) is None:
        ConsentWording.objects.update_or_create(digest=digest, defaults={"text": text})
    return {"language": _shown.get().language, "wording_digest": digest}
