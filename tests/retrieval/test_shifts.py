"""Random shifts of calls, decisions, floors and lifts, beside a plain model of what was said."""

import random
from collections import Counter

import pytest

from retrieval import broker, deciding, escalations, floors, rulings, trial

FAMILY = {"equipment_family": "pump"}
NEVER = {"operating_mode": "startup"}
CLASSES = ["low", "moderate", "high", "critical"]


class Shift:
    def __init__(self, plant, seed):
        self.plant, self.chance, self.seen = plant, random.Random(seed), Counter()
        plant.in_use("Listen first.", {**FAMILY, "trigger_context": "noise"})
        self.guarded = plant.in_use("Ease off.", {**FAMILY, "exclusion_conditions": [NEVER]})
        self.calls = []
        self.floors = {}  # id: (machine, class)
        self.releases = {}  # ruling id: {(agent, situation, fragment)}
        self.stops = {}  # ruling id: (machine, trigger)

    def call(self):
        pick = self.chance.choice
        if self.calls and self.chance.random() < 0.6:
            agent, context = pick(self.calls[-6:])
            agent = pick([agent, agent, self.plant.local])
        else:
            agent = pick([self.plant.agent, self.plant.local])
            context = {
                **FAMILY,
                "equipment_id": pick("AB"),
                "material_lot": pick("12"),
                "trigger_context": pick(["noise", "leak"]),
                "operating_mode": pick(["running", "running", "startup"]),
                "risk_class": pick(["low", "high", "high", "critical"]),
            }
        self.calls.append((agent, context))
        tried = trial.try_gate(self.plant.quality, context=context, agent=agent.uri)
        answer = broker.retrieve_guidance(agent, context=context)
        served = {one.fragment_id for one in answer.guidance}
        assert served == {one.fragment.ref for one in tried.tried if one.is_served}
        assert tried.escalates == (answer.escalation_task_id is not None)

        machine = context["equipment_id"]
        raised = [least for where, least in self.floors.values() if where == machine]
        used = max([context["risk_class"], *raised], key=CLASSES.index)
        assert answer.risk_class_used == used
        if context["operating_mode"] == "startup":
            assert self.guarded not in served
        for ref in served if used in ("high", "critical") else ():
            release = (agent.uri, frozen({**context, "risk_class": used}), ref)
            assert any(release in given for given in self.releases.values())
            self.seen["released"] += 1
        is_stopped = (machine, context["trigger_context"]) in self.stops.values()
        assert is_stopped == any("Stop: human:lead" in a for a in answer.required_human_actions)
        self.seen["stopped"] += is_stopped

    def decide(self):
        lead = self.plant.lead
        if not (waiting := escalations.list_escalations(lead, open_only=True, limit=2)):
            return
        shown = escalations.show_escalation(lead, task_id=self.chance.choice(waiting).task_id)
        applying = [i.fragment_id for i in shown.to_decide if i.may_apply and self.likely()]
        action = self.chance.choice([None, None, "proceed", "stop"])
        deciding.decide(
            lead,
            task_id=shown.task_id,
            outcome="applies" if applying else "does_not_apply",
            fragments=applying,
            action=action,
            rationale="I looked.",
        )
        made = [
            one
            for one in reversed(rulings.list_rulings(lead))
            if one.ruling_id not in self.releases.keys() | self.stops.keys()
        ]
        for one in (one for one in made if one.says == "applies"):
            assert one.fragment_id in applying
            self.releases[one.ruling_id] = {
                (s.requested_by, frozen(s.context), one.fragment_id) for s in shown.situations
            }
        places = [(s.context["equipment_id"], s.context["trigger_context"]) for s in shown.spans]
        stops = [one.ruling_id for one in made if one.says == "stop"]
        self.stops |= zip(stops, dict.fromkeys(places) if action == "stop" else (), strict=True)

    def lift(self):
        if held := rulings.list_rulings(self.plant.lead):
            ruling_id = self.chance.choice([*self.stops] or [one.ruling_id for one in held])
            rulings.lift_ruling(self.plant.lead, ruling_id=ruling_id)
            self.releases.pop(ruling_id, None), self.stops.pop(ruling_id, None)

    def change_floors(self):
        if self.floors and self.likely():
            reviewer = self.chance.choice([self.plant.quality, self.plant.process])
            floor = floors.remove_floor(reviewer, floor_id=min(self.floors))
            if len(floor.removal_approved_by) == 2:
                del self.floors[floor.floor_id]
        else:
            machine, least = self.chance.choice("AB"), self.chance.choice(CLASSES[1:])
            self.floors[self.plant.floor({"equipment_id": machine}, least)] = (machine, least)

    def likely(self):
        return self.chance.random() < 0.75


def frozen(context):
    return frozenset(context.items())


@pytest.mark.parametrize("seed", [1, 2])
def test_only_a_person_releases_and_no_stop_goes_missing(plant, seed):
    shift = Shift(plant, seed)
    steps = [shift.call, shift.decide, shift.lift, shift.change_floors]
    for step in shift.chance.choices(steps, [12, 5, 1, 1], k=110):
        step()
    assert shift.seen["released"]
    assert shift.seen["stopped"]
