"""Random shifts of calls, decisions, stops, floors and renamings, beside a plain model of them."""

import random
from collections import Counter

import pytest

from fragments import assets, changes, terms
from retrieval import broker, deciding, escalations, floors, rulings, stops, trial

FAMILY = {"equipment_family": "pump"}
NEVER = {"operating_mode": "startup"}
CLASSES = ["low", "moderate", "high", "critical"]
MACHINES = ["P-1", "P-2", "P-3"]
OTHER_NAMES = [
    "feeder",
    "M-7",
]  # each becomes an alias or a part of some machine, and then does not


class Shift:
    def __init__(self, plant, seed):
        self.plant, self.chance, self.seen = plant, random.Random(seed), Counter()
        plant.in_use("Listen first.", {**FAMILY, "trigger_context": "noise"})
        self.guarded = plant.in_use("Ease off.", {**FAMILY, "exclusion_conditions": [NEVER]})
        self.calls = []
        self.floors = {}  # id: (machine, class)
        self.releases = {}  # ruling id: {(agent, situation, fragment)}
        self.stops = {}  # id: every name that its machine or a part has had since it was placed
        self.belongs_to = {}  # by alias or part, the machine

    def call(self):
        pick = self.chance.choice
        if self.calls and self.chance.random() < 0.6:
            agent, context = pick(self.calls[-6:])
            agent = pick([agent, agent, agent, self.plant.local])
        else:
            agent = pick([self.plant.agent, self.plant.local])
            context = {
                **FAMILY,
                "equipment_id": pick([*MACHINES, *MACHINES, *OTHER_NAMES, None]),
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
        assert tried.verdict == answer.verdict
        assert answer.verdict.holds_work == bool(answer.required_human_actions)

        named, resolved = context["equipment_id"], tried.resolved.context
        machine = resolved.get("equipment_id")
        raised = [least for where, least in self.floors.values() if where == machine]
        used = max([context["risk_class"], *raised], key=CLASSES.index)
        assert answer.risk_class_used == used
        if context["operating_mode"] == "startup":
            assert self.guarded not in served
        for ref in served if used in ("high", "critical") else ():
            release = (agent.uri, frozen({**resolved, "risk_class": used}), ref)
            assert any(release in given for given in self.releases.values())
            self.seen["released"] += 1
        is_stopped = any(self.covers(names, named) for names in self.stops.values())
        assert (answer.verdict == "stop") == is_stopped
        assert not (is_stopped and served)
        self.seen["stopped" if named in MACHINES else "stopped by another name"] += is_stopped

    @staticmethod
    def covers(names, named):
        """A stop with no names is on every pump, and a call with no id may be about any."""
        return named is None or not names or named in names

    def decide(self):
        lead = self.plant.lead
        if not (waiting := escalations.list_escalations(lead, open_only=True, limit=2)):
            return
        shown = escalations.show_escalation(lead, task_id=self.chance.choice(waiting).task_id)
        applying = [i.fragment_id for i in shown.to_decide if i.may_apply and self.likely()]
        said = {"task_id": shown.task_id, "through": shown.through, "rationale": "I looked."}
        action = self.chance.choice([None, None, None, "proceed", "proceed", "stop"])
        outcome = "applies" if applying else "does_not_apply"
        deciding.decide(lead, outcome=outcome, fragments=applying, action=action, **said)
        for one in rulings.list_rulings(lead):
            if one.says == "applies" and one.ruling_id not in self.releases:
                assert one.fragment_id in applying
                self.releases[one.ruling_id] = {
                    (s.requested_by, frozen(s.context), one.fragment_id) for s in shown.situations
                }
        if action == "proceed" and not self.likely():  # a second lead, who was a moment later
            action = deciding.decide(lead, action="stop", **said).verdict
            self.seen["raced"] += 1
        if action == "stop":
            made = [s for s in stops.list_stops(lead) if s.task_id == shown.task_id]
            asked_about = {s.context.get("equipment_id") for s in shown.situations}
            assert {one.scope.get("equipment_id") for one in made} >= asked_about
            for one in made:
                self.note_stop(one.stop_id, one.scope.get("equipment_id"))

    def stop(self):
        machine = self.chance.choice([*MACHINES, *OTHER_NAMES])
        by = self.chance.choice([self.plant.lead, self.plant.quality])
        self.note_stop(self.plant.stop(machine, by=by), machine)

    def note_stop(self, stop_id, machine):
        self.stops.setdefault(stop_id, {machine} - {None})
        self.widen()

    def widen(self):
        """Stops take in new names, and end each release that they cover."""
        for names in self.stops.values():
            names |= {self.belongs_to.get("feeder")} - {None} if "feeder" in names else set()
            names |= {name for name, machine in self.belongs_to.items() if machine in names}
            for given in self.releases.values():
                if any(self.covers(names, dict(one[1]).get("equipment_id")) for one in given):
                    given.clear()

    def lift(self):
        if self.stops:
            self.plant.lift(stop_id := self.chance.choice([*self.stops]))
            del self.stops[stop_id]
        elif (held := rulings.list_rulings(self.plant.lead)) and not self.likely():
            rulings.lift_ruling(self.plant.lead, ruling_id=held[0].ruling_id)
            self.releases.pop(held[0].ruling_id, None)

    def rename(self):
        reviewer, machine = self.plant.quality, self.chance.choice(MACHINES)
        name = self.chance.choice(OTHER_NAMES)
        was = self.belongs_to.pop(name, None)
        if name == "feeder":
            term = {"field": "equipment_id", "term": was or machine, "aliases": [name] * (not was)}
            terms.save_terms(reviewer, terms=[term])
        else:
            part = {"equipment_id": name, "parent": "" if was else machine, **FAMILY}
            assets.save_assets(reviewer, assets=[part, {"equipment_id": machine, **FAMILY}])
        for waiting in changes.list_changes(reviewer):
            changes.approve_change(self.plant.process, change_id=waiting.change_id)
        self.belongs_to |= {} if was else {name: machine}
        self.widen()

    def change_floors(self):
        if self.floors and self.likely():
            reviewer = self.chance.choice([self.plant.quality, self.plant.process])
            floor = floors.remove_floor(reviewer, floor_id=min(self.floors))
            if len(floor.removal_approved_by) == 2:
                del self.floors[floor.floor_id]
        else:
            machine, least = self.chance.choice(MACHINES), self.chance.choice(CLASSES[1:])
            self.floors[self.plant.floor({"equipment_id": machine}, least)] = (machine, least)

    def likely(self):
        return self.chance.random() < 0.7


def frozen(context):
    return frozenset(context.items())


@pytest.mark.parametrize("seed", [1, 2])
def test_only_a_person_releases_and_no_stop_goes_missing(plant, seed):
    shift = Shift(plant, seed)
    steps = [shift.call, shift.decide, shift.stop, shift.lift, shift.rename, shift.change_floors]
    for step in shift.chance.choices(steps, [16, 7, 1, 4, 2, 1], k=140):
        step()
    for kind in ("released", "raced", "stopped", "stopped by another name"):
        assert shift.seen[kind], kind
