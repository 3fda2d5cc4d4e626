"""The gate's inputs in memory, on which a change can be tried before it is made.

They are read in a fixed number of queries, however many scenarios there are. Stops and quality
leads' rulings are left out: they end, and a scenario has to hold without them.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from django.db.models import Q

from audit.chain import clock
from audit.refusals import InvalidInput
from fragments.conditions.fields import IDENTITY
from fragments.conditions.matching import Situation
from fragments.conditions.vocabulary import Vocabulary
from fragments.lookup import situations
from fragments.lookup.models import ANY
from fragments.lookup.situations import Resolved
from fragments.models import Asset, Fragment, GateKey
from fragments.terms import vocabulary_of
from retrieval import gate
from retrieval.answer import candidates
from retrieval.answer.candidates import CheckedFragment, Judged, Shortlist
from retrieval.answer.consultation import weigh
from retrieval.escalation import safeguards
from retrieval.escalation.ruling_lookup import Answers
from retrieval.escalation.safeguards import Floor, Safeguards
from retrieval.scenarios.models import Scenario
from retrieval.scenarios.running import Answer

Completed = Resolved | InvalidInput  # a scenario's situation, or why the gate would refuse it


@dataclass(frozen=True)
class Rules:
    workspace_id: str
    now: datetime
    vocabulary: Vocabulary
    guards: Safeguards
    # Where these differ from the database. None stands for an asset or a fragment that is gone.
    assets: Mapping[str, Mapping[str, str] | None] = field(default_factory=dict)
    fragments: Mapping[str, gate.Candidate | None] = field(default_factory=dict)

    @classmethod
    def in_force(cls, workspace_id: str) -> "Rules":
        now = clock.now(workspace_id)
        found = safeguards.in_force(workspace_id, now)
        lasting = Safeguards(found.near_misses, found.near_miss_ignores, found.floors)
        return cls(workspace_id, now, vocabulary_of(workspace_id), lasting)

    def with_floors(self, floors: list[Floor]) -> "Rules":
        return replace(self, guards=replace(self.guards, floors=floors))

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

    def answer(self, completed: Completed, role: str, shelf: "CandidateIndex") -> Answer:
        if isinstance(completed, InvalidInput):
            return Answer(refusal=str(completed))

        def shortlist(question: gate.Question) -> Shortlist:
            near = sorted({**shelf.near(question.situation), **self.fragments}.items())
            judged = (
                Judged(CheckedFragment(0, ref, 0, 0, 0, one), gate.judge(one, question))
                for ref, one in near
                if one and one.conditions.is_about(question.situation)
            )
            return Shortlist(list(judged), iter(()))

        asked = gate.Question(completed.situation, role, self.now)
        return Answer.of(weigh(completed.context, asked, self.guards, shortlist, _no_rulings))


def _no_rulings(*_: object) -> Answers:
    return Answers()


@dataclass(frozen=True)
class CandidateIndex:
    """The fragments in use that could be about any of several situations."""

    candidates: dict[str, gate.Candidate]

    @classmethod
    def read(cls, workspace_id: str, completed: Iterable[Completed]) -> "CandidateIndex":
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
        checked = map(candidates.check, candidates.with_digests(rows))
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
