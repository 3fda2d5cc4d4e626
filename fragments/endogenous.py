"""A pattern that an agent reports from its own runs. With no worker, the bar is higher."""

from datetime import timedelta
from typing import Annotated

from pydantic import Field

from audit.chain.digests import salted_digest
from audit.chain.recording import recording
from audit.doors.arguments import Account, Id, Notes
from audit.doors.verbs import Result, verb
from audit.models import Policy
from audit.people.actors import Actor
from audit.people.roles import Role
from audit.refusals import Conflict, NotAllowed, quoted
from fragments import events, signals, storing
from fragments.conditions.validation import ConditionsInput
from fragments.models import Fragment, Observation
from fragments.models.capture import categorised
from fragments.taxonomy import CategoryInput


class Proposed(Result):
    """It has no id: agents learn nothing of a fragment until reviewers approve it."""

    stored: bool
    note: str


@verb
def propose_fragment(
    actor: Actor,
    /,
    *,
    proposal_id: Annotated[Id, Field(description="Your own id, used once. A retry repeats it.")],
    account: Annotated[Account, Field(description="The pattern, and what to do about it.")],
    context: ConditionsInput,
    supporting_cases: Annotated[
        Notes, Field(min_length=1, description="Each time you saw it, so that it can be checked.")
    ],
    category: Annotated[CategoryInput | None, Field(description="Inferred if left out.")] = None,
) -> Proposed:
    """Put a pattern from an agent's own runs to the reviewers. It starts in Evidence."""
    with recording(actor) as record:
        actor.require(Role.AGENT)
        if actor.participant.is_human:
            raise NotAllowed("A person's know-how needs their consent; submit an observation.")
        id_digest = salted_digest(actor.workspace.salt, [actor.uri, proposal_id])
        own = Fragment.objects.filter(
            workspace=actor.workspace, endogenous=True, observation__observer=actor.uri
        )
        for earlier in own.filter(observation__id_digest=id_digest):
            first = earlier.revisions.get(number=1)
            if (first.account, first.conditions) != (account, context):
                raise Conflict(
                    f"{quoted(proposal_id)} has been used; give a new one.", field="proposal_id"
                )
            return Proposed(stored=True, note="It was stored already, and nothing was added.")
        budget = Policy.of(record.workspace_id).proposal_budget
        if own.filter(created_at__gt=record.now - timedelta(days=1)).count() >= budget:
            said = f"Nothing was stored: an agent may propose {budget} fragments in 24 hours."
            return Proposed(stored=False, note=said)

        seen = Observation.objects.create(
            workspace=actor.workspace,
            id_digest=id_digest,
            observer=actor.uri,
            channel=actor.channel,
            context=context,
            observed_at=record.now,
            **categorised(account, category),
        )
        cases = list(dict.fromkeys(supporting_cases))
        fragment = storing.new_fragment(record, seen, account, agents_cases=cases)
        seen.erase(*Observation.WORDS)
        record.event(events.FRAGMENT_PROPOSED, fragment.ref)
        signals.fragment_confirmed.send(Fragment, record=record, fragment=fragment)
    return Proposed(
        stored=True,
        note="Stored for reviewers, and not served. They can approve it only once it has been seen "
        "3 times, and they judge the evidence at least moderate. Do not act on it meanwhile.",
    )
