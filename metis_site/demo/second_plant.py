"""Know-how goes from one plant to another, helps there, and is recalled from both."""

from collections.abc import Iterator

from audit.models import Workspace
from audit.people.actors import Actor
from fragments import storing
from fragments.models.fragment import Attribution
from metis_site.demo import story
from retrieval import broker, outcomes, recall
from review import retirement
from review.sharing import shares

SCENARIO, SHORT, NAME = "second-plant", "north", "The north plant"
ACCOUNT = "After a cold start I let the press cycle empty twice, or the first parts crack."
IN_THE_NORTH = {"equipment_id": "PRESS-1", "operating_mode": "cold_start"}
IN_THE_SOUTH = {"equipment_id": "HP-40", "operating_mode": "first_run"}


def play(north: Workspace) -> Iterator[story.Step]:
    south = story.new_workspace("south", "The south plant")
    for plant, where in ((north, IN_THE_NORTH), (south, IN_THE_SOUTH)):
        story.enrol(plant)
        story.register(plant, "press", where["equipment_id"], description="Hydraulic press")
    worker, reviewer = (Actor.named(north, uri) for uri in (story.WORKER, story.REVIEWERS[0]))
    agent, situation = Actor.local_agent(south), IN_THE_SOUTH | {"risk_class": "low"}
    ref = storing.offer_know_how(
        worker, account=ACCOUNT, context=IN_THE_NORTH, attribution=Attribution.NAMED
    ).ref
    story.approve(north, ref, IN_THE_NORTH)
    share_id = shares.offer_share(reviewer, fragment_id=ref, to=south.pk).share_id
    yield "Offered", f'A reviewer offers {ref} to {south.pk}, and its worker is asked. "{ACCOUNT}"'

    copy = shares.agree_share(worker, share_id=share_id).fragment_id or ""
    yield "Agreed", f"The worker agrees. The south gets it as its own {copy}, with no name."
    decided = story.approve(south, copy, IN_THE_SOUTH)
    yield "Mapped", f"Its reviewers put their own HP-40 in the place of PRESS-1. {decided}"
    answer = broker.retrieve_guidance(agent, context=situation)
    seq = answer.recorded_at_seq
    outcomes.report_outcome(agent, recorded_at_seq=seq, fragment_id=copy, outcome="helped")
    yield (
        "Served",
        f"An agent there gets {answer.guidance[0].fragment_id}, and says it helped.",
    )

    retirement.retire(reviewer, fragment_id=ref, reason=retirement.RetirementReason.SAFETY_CONCERN)
    (withheld,) = broker.retrieve_guidance(agent, context=situation).withheld
    (receipt,) = recall.recall(Actor.named(south, story.LEAD), fragment_id=copy)
    yield (
        "Recalled",
        f"The north retires {ref} for a safety concern. The south's agent now gets nothing "
        f"({withheld.reason}), and its quality lead is told that {receipt.agent} had it.",
    )
    yield "The north", story.the_record(Actor.local_agent(north))[1]
    yield "The south", story.the_record(agent)[1]
