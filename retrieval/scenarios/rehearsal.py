"""A copy of the gate's rules in memory, on which a change can be tried before it is made.

It is read in a fixed number of queries, however many scenarios there are. Quality leads' rulings
are left out: they lapse, and a scenario has to hold without them.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from django.db.models import Q

from audit.chain import clock
from audit.models import Policy
from audit.refusals import InvalidInput
from fragments.conditions.fields import IDENTITY
from fragments.conditions.matching import Situation
from fragments.conditions.vocabulary import Vocabulary
from fragments.lookup import situations
from fragments.lookup.situations import Resolved
from fragments.models import Asset, Fragment, GateKey
from fragments.models.index import ANY
from fragments.terms import vocabulary_of
from retrieval import gate
from retrieval.answer import checked_fragments
from retrieval.handover import near_misses, risk, safeguards
from retrieval.scenarios.expectations import Answer
from retrieval.scenarios.models import Scenario

Completed = Resolved | InvalidInput  # a scenario's situation, or why the gate would refuse it


@dataclass(frozen=True)
class Rules:
    workspace_id: str
    now: datetime
    vocabulary: Vocabulary
    floors: list[risk.Floor]
    near_miss_ignores: list[str]
    # Where these differ from the database. None stands for an asset or a fragment that is gone.
    assets: Mapping[str, Mapping[str, str] | None] = field(default_factory=dict)
    fragments: Mapping[str, gate.Candidate | None] = field(default_factory=dict)

    @classmethod
    def in_force(cls, workspace_id: str) -> "Rules":
        now = clock.now(workspace_id)
        return cls(
            workspace_id,
            now,
            vocabulary_of(workspace_id),
            safeguards.in_force(workspace_id, now).floors,
            Policy.of(workspace_id).near_miss_ignores,
        )

    def complete(self, scenarios: Sequence[Scenario]) -> list[Completed]:
        """Each situation, as the vocabulary and the register would complete it."""
        wanted = {
            key
            for one in scenarios
            for key in situations.register_keys(self.vocabulary, one.context)
        }
        stored = Asset.objects.filter(workspace=self.workspace_id, key__in=wanted)
        register = {row.key: row for row in stored}
        for key in wanted.intersection(self.assets):
            if (columns := self.assets[key]) is None:
                register.pop(key, None)
            else:
                vars(register.setdefault(key, Asset(key=key))).update(columns)

        def find(keys: list[str]) -> list[Asset]:
            return [register[key] for key in keys if key in register]

        def completed(scenario: Scenario) -> Completed:
            try:
                return situations.resolve_with(self.vocabulary, find, scenario.context)
            except InvalidInput as refusal:
                return refusal

        return [completed(one) for one in scenarios]

    def answer(self, completed: Completed, role: str, shelf: "Shelf") -> Answer:
        """As `consultation.consult` answers where no ruling is in force."""
        if isinstance(completed, InvalidInput):
            return Answer(refusal=str(completed))
        context, asked = completed.context, gate.Question(completed.situation, role, self.now)
        used = risk.assess(
            context["risk_class"], self.floors, gate.with_either_role(asked), self.now
        )
        question = asked
        if used.was_raised:
            raised = Situation.of({**context, "risk_class": used.used}, self.vocabulary)
            question = replace(asked, situation=raised)
        served, escalates = [], question.situation.is_high_risk
        for ref, candidate in sorted({**shelf.near(asked.situation), **self.fragments}.items()):
            if candidate is None or not candidate.conditions.is_about(question.situation):
                continue
            verdict = gate.judge(candidate, question)
            # A floor never serves what the class that was asked would withhold.
            if verdict.serves and (question is asked or gate.judge(candidate, asked).serves):
                served.append(ref)
            elif verdict.a_person_decides:
                found = near_misses.differences(candidate.conditions, question)
                escalates |= not near_misses.is_another_matter(found, self.near_miss_ignores)
        return Answer(served, escalates)


@dataclass(frozen=True)
class Shelf:
    """The fragments in use that could be about any of several situations."""

    candidates: dict[str, gate.Candidate]

    @classmethod
    def read(cls, workspace_id: str, completed: Iterable[Completed]) -> "Shelf":
        found = [one.situation for one in completed if isinstance(one, Resolved)]
        keys = GateKey.keys_for(
            {
                name: {value for situation in found for value in situation.covering(name)}
                for name in ("equipment_id", "equipment_family")
            }
        )
        # Two fields narrow it enough. With all seven, the database would try every combination.
        by_machine = Q(equipment_id__in=[key for key in keys["equipment_id"] if key != ANY])
        by_family = Q(equipment_id=ANY, equipment_family__in=keys["equipment_family"])
        here = Q(workspace=workspace_id)
        indexed = GateKey.objects.filter((here & by_machine) | (here & by_family))
        rows = Fragment.objects.in_use().filter(pk__in=indexed.values("fragment"))
        checked = map(checked_fragments.check, checked_fragments.with_digests(rows))
        return cls({one.ref: one.candidate for one in checked})

    def near(self, situation: Situation) -> dict[str, gate.Candidate]:
        """It may find too much, never too little."""
        places = [None, *((n, value) for n in IDENTITY for value in situation.covering(n))]
        refs = (ref for place in places for ref in self._by_place.get(place, ()))
        return {ref: self.candidates[ref] for ref in refs}

    @cached_property
    def _by_place(self) -> dict[object, list[str]]:
        """Each fragment, under the values of its most selective identity field."""
        index: dict[object, list[str]] = defaultdict(list)
        for ref, candidate in self.candidates.items():
            name, values = next(iter(candidate.conditions.identity.items()), ("", ()))
            places: list[object] = [(name, value) for value in values]
            for place in places or [None]:
                index[place].append(ref)
        return index
