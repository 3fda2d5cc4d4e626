import pytest

from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound
from retrieval import broker, deciding, escalations
from retrieval.models import Ruling
from review import contests, reviews
from tests.plant import ACCOUNT, AT_THE_PUMP, PUMP

pytestmark = pytest.mark.usefixtures("near_misses_hold")

IDLE = {**AT_THE_PUMP, "operating_mode": "idle"}
RISKY = {**AT_THE_PUMP, "risk_class": "high"}


def decide(plant, outcome, task_id="ESC-00001", **more):
    return deciding.decide(
        plant.lead, task_id=task_id, outcome=outcome, rationale="I looked.", **more
    )


def check(actor):
    return escalations.check_escalation(actor, task_id="ESC-00001")


@pytest.mark.parametrize("situation", [IDLE, RISKY])
def test_applies_serves_the_requester_and_the_record_names_the_decision(plant, situation):
    ref = plant.in_use()
    plant.ask(situation)
    assert (check(plant.agent).state, check(plant.agent).decision) == ("open", None)
    decide(plant, "applies")
    status = check(plant.agent)
    assert (status.decision.outcome, status.decision.decided_by) == ("applies", "human:lead")
    assert ACCOUNT not in status.model_dump_json()
    result = plant.ask(situation)
    assert ([item.fragment_id for item in result.guidance], result.required_human_actions) == (
        [ref],
        [],
    )
    assert plant.entries()[result.recorded_at_seq].facts["decisions"] == ["ESC-00001.1"]


def test_applies_holds_only_for_those_requesters_in_those_very_situations(plant):
    plant.in_use()
    plant.ask(IDLE, material_lot=1)
    decide(plant, "applies")
    other = plant.add("agent:other", "agent")
    assert broker.retrieve_guidance(other, context={**IDLE, "material_lot": 1}).guidance == []
    assert plant.ask(IDLE, material_lot=2).escalation_task_id == "ESC-00002"
    assert plant.ask({**IDLE, "material_lot": 1}, role="fitter").guidance == []


def test_a_situation_that_arrived_since_stays_open(plant):
    ref = plant.in_use()
    plant.ask(IDLE, material_lot=1)
    seen = escalations.show_escalation(plant.lead, task_id="ESC-00001").through
    late = plant.add("agent:late", "agent")
    broker.retrieve_guidance(late, context={**IDLE, "material_lot": 2})
    decide(plant, "applies", through=seen)
    assert (check(plant.agent).state, check(late).state) == ("decided", "open")
    again = broker.retrieve_guidance(late, context={**IDLE, "material_lot": 2})
    assert (again.guidance, again.escalation_task_id) == ([], "ESC-00001")
    with pytest.raises(Conflict, match="decided already"):
        decide(plant, "applies", through=seen)
    assert plant.served(IDLE, material_lot=1) == [ref]


def test_one_applies_never_releases_two_fragments_unnamed(plant):
    more, never = plant.in_use("Add more binder."), plant.in_use("Never add binder.")
    plant.ask(RISKY)
    with pytest.raises(InvalidInput, match=f"which of {more}, {never}"):
        decide(plant, "applies")
    decide(plant, "applies", fragments=[never])
    result = plant.ask(RISKY)
    assert ([item.fragment_id for item in result.guidance], result.escalation_task_id) == (
        [never],
        None,
    )
    assert result.withheld[0].a_person_decides is False


def test_the_person_sees_every_failing_check_and_cannot_override_a_matching_exclusion(plant):
    plant.in_use(context={**PUMP, "exclusion_conditions": [{"product_family": "peanut"}]})
    plant.ask(IDLE, product_family="peanut", risk_class="high")
    (item,) = escalations.show_escalation(plant.lead, task_id="ESC-00001").to_decide
    assert (len(item.failing_checks), item.may_apply) == (3, False)
    with pytest.raises(Conflict, match="peanut"):
        decide(plant, "applies")


def test_an_exclusion_that_merely_could_not_be_ruled_out_can_be_overridden(plant):
    ref = plant.in_use(context={**PUMP, "exclusion_conditions": [{"product_family": "peanut"}]})
    plant.ask()
    decide(plant, "applies")
    assert (plant.served(), plant.served(product_family="peanut")) == ([ref], [])


def test_does_not_apply_holds_wherever_the_same_thing_differs(plant):
    plant.in_use()
    plant.ask(IDLE)
    decide(plant, "does_not_apply")
    result = plant.ask(IDLE, material_lot=9)
    assert (result.guidance, result.escalation_task_id, result.required_human_actions) == (
        [],
        None,
        [],
    )
    assert plant.ask(IDLE, equipment_id="B").escalation_task_id is None
    assert plant.ask(IDLE, operating_mode="startup").escalation_task_id == "ESC-00002"


@pytest.mark.parametrize("has_fragment", [True, False])
def test_at_high_risk_the_rationale_is_repeated_while_it_holds(plant, has_fragment):
    if has_fragment:
        plant.in_use()
    plant.ask(RISKY)
    decide(plant, "does_not_apply")
    result = plant.ask(RISKY)
    assert result.required_human_actions == ["human:lead decided (ESC-00001): I looked."]
    assert result.escalation_task_id is None


@pytest.mark.parametrize("outcome", ["applies", "does_not_apply", "refer_to_review"])
def test_a_decision_holds_for_eight_hours(plant, later, outcome):
    plant.in_use()
    plant.ask(IDLE)
    decide(plant, outcome)
    assert len(reviews.list_reviews(plant.quality)) == (outcome == "refer_to_review")
    later(hours=7, minutes=59)
    assert plant.ask(IDLE).escalation_task_id is None
    later(minutes=1)
    result = plant.ask(IDLE)
    assert (result.guidance, result.escalation_task_id) == ([], "ESC-00002")


def test_only_an_ordinary_near_miss_can_be_settled_until_the_review_date(plant, later):
    plant.in_use()
    plant.ask(IDLE)
    plant.ask(IDLE, risk_class="high")
    for outcome, task in (("applies", "ESC-00001"), ("does_not_apply", "ESC-00002")):
        with pytest.raises(InvalidInput, match="until_review_date"):
            decide(plant, outcome, task, until_review_date=True)
    decide(plant, "does_not_apply", until_review_date=True)
    later(days=170)
    assert plant.ask(IDLE).escalation_task_id is None


@pytest.mark.parametrize("ending", ["withdrawal", "new revision", "hold", "shell"])
def test_no_decision_outlives_its_fragments_standing(plant, ending):
    ref = plant.in_use()
    plant.ask(IDLE)
    decide(plant, "applies")
    {
        "withdrawal": lambda: contests.withdraw(plant.worker, fragment_id=ref),
        "new revision": lambda: plant.promote(ref, use_constraints=["New."]),
        "hold": lambda: plant.vote(plant.safety, ref, "held"),
        "shell": lambda: Ruling.objects.get().save(),
    }[ending]()
    assert plant.served(IDLE) == []


def test_no_decision_outlives_an_expiry(plant, later):
    plant.in_use()
    later(days=179, hours=23)
    plant.ask(IDLE)
    decide(plant, "applies")
    later(hours=2)
    assert plant.served(IDLE) == []


def test_a_fragment_withdrawn_meanwhile_cannot_be_released_or_read(plant):
    ref = plant.in_use()
    plant.ask(IDLE)
    contests.withdraw(plant.worker, fragment_id=ref)
    assert escalations.show_escalation(plant.lead, task_id="ESC-00001").to_decide[0].guidance == ""
    with pytest.raises(Conflict):
        decide(plant, "applies")
    assert decide(plant, "does_not_apply").state == "decided"


def test_an_escalation_with_no_fragment_can_only_not_apply(plant):
    plant.ask(RISKY)
    with pytest.raises(InvalidInput, match="does_not_apply"):
        decide(plant, "applies")


def test_only_a_lead_decides_and_an_agent_sees_only_its_own(plant):
    plant.ask(RISKY)
    for actor in (plant.agent, plant.local, plant.quality, plant.admin, plant.relay):
        with pytest.raises(NotAllowed):
            deciding.decide(actor, task_id="ESC-00001", outcome="does_not_apply", rationale="No.")
    with pytest.raises(NotFound):
        check(plant.local)
    with pytest.raises(NotAllowed):
        escalations.show_escalation(plant.agent, task_id="ESC-00001")


@pytest.mark.parametrize(
    ("risk", "step"), [("low", "Ask the gate again"), ("high", "Do not go on")]
)
def test_an_agent_stops_waiting_on_a_withdrawn_near_miss_but_not_on_high_risk(plant, risk, step):
    ref = plant.in_use()
    task = plant.ask(operating_mode="idle", risk_class=risk).escalation_task_id
    contests.withdraw(plant.worker, fragment_id=ref)
    assert step in escalations.check_escalation(plant.agent, task_id=task).next_step
