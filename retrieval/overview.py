"""A workspace at a glance, in counts that any member may see."""

from django.utils import timezone

from audit.chain.verification import verify_against
from audit.models import Policy
from audit.people.actors import Actor, holders
from audit.people.roles import Role
from audit.verbs import Result, verb
from fragments import indexing, library, states, whispers
from fragments.states import Layer, State


class ChainHealth(Result):
    entries: int
    verified: bool


class WorkspaceOverview(Result):
    workspace: str
    name: str
    fragments_by_authority_layer: dict[str, int]
    agent_visible_memory: int
    pending_whispers: int
    mission_group_reviewers: list[str]
    review_rule: str
    evidence_chain: ChainHealth


@verb
def describe_workspace(actor: Actor, /) -> WorkspaceOverview:
    actor.require(*Role)
    workspace = actor.workspace
    counts, chain = (
        indexing.count_by_state(workspace.pk),
        verify_against(actor, [], with_replay=False),
    )
    return WorkspaceOverview(
        workspace=workspace.pk,
        name=workspace.name,
        fragments_by_authority_layer={
            Layer.EVIDENCE.value: sum(counts[state] for state in states.UNAUTHORISED),
            Layer.ADVISORY.value: counts[State.ADVISORY],
            Layer.CONTROLLED.value: counts[State.CONTROLLED],
        },
        agent_visible_memory=library.in_use(workspace.pk).count(),
        pending_whispers=whispers.waiting(timezone.now()).filter(workspace=workspace).count(),
        mission_group_reviewers=[person.uri for person in holders(workspace.pk, Role.REVIEWER)],
        review_rule=f"quorum:{Policy.of(workspace.pk).quorum}",
        evidence_chain=ChainHealth(entries=chain.entries, verified=chain.verified),
    )
