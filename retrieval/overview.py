"""A workspace at a glance, in counts that any member may see."""

from django.utils import timezone
from pydantic import Field

from audit.chain.verification import verify_recent
from audit.doors.verbs import Result, verb
from audit.models import Policy
from audit.people.actors import Actor
from audit.people.permissions import holders
from audit.people.roles import Role
from fragments import library, states
from fragments.lifecycle import whispers
from fragments.lookup import gate_index
from fragments.states import Layer, State


class ChainHealth(Result):
    entries: int
    verified: bool
    checked_from: int = Field(
        description="0, or on a long chain the entry after its last signed checkpoint. Earlier "
        "entries were checked when that was made; audit_verify checks them again."
    )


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
    """What a workspace holds, who reviews it, and whether its chain verifies."""
    actor.require(*Role)
    workspace = actor.workspace
    counts = gate_index.count_by_state(workspace.pk)
    chain, checked_from = verify_recent(actor)
    return WorkspaceOverview(
        workspace=workspace.pk,
        name=workspace.name,
        fragments_by_authority_layer={
            Layer.EVIDENCE.value: sum(counts[state] for state in states.UNAUTHORISED),
            Layer.ADVISORY.value: counts[State.ADVISORY],
            Layer.CONTROLLED.value: counts[State.CONTROLLED],
        },
        agent_visible_memory=library.count_servable(workspace.pk),
        pending_whispers=whispers.waiting(timezone.now()).filter(workspace=workspace).count(),
        mission_group_reviewers=[person.uri for person in holders(workspace.pk, Role.REVIEWER)],
        review_rule=f"quorum:{Policy.of(workspace.pk).quorum}",
        evidence_chain=ChainHealth(
            entries=chain.entries, verified=chain.verified, checked_from=checked_from
        ),
    )
