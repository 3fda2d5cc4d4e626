"""Which saved scenarios a review, or a change to terms, assets or risk floors, would break.

A change breaks a scenario if it brings a difference that is not there already.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Any

from django.db.models import Q
from django.utils.translation import gettext as _

from audit.chain import integrity
from audit.chain.models import key_of
from fragments import assets, terms
from fragments.conditions.matching import Conditions
from fragments.conditions.vocabulary import Definition, Vocabulary
from fragments.lookup.situations import Resolved
from fragments.models import Fragment
from fragments.states import Layer, State
from retrieval import gate
from retrieval.escalation.safeguards import Floor
from retrieval.scenarios.models import Scenario
from retrieval.scenarios.rehearsal import CandidateIndex, Completed, Rules
from retrieval.scenarios.running import differences
from review import briefing
from review.erasure import fragment_erased
from review.models import Review

Edits = Mapping[str, Mapping[str, Any] | None]  # by a row's key, its new columns or None


@dataclass(frozen=True)
class Broken:
    scenario: Scenario
    differences: list[str]

    def __str__(self) -> str:
        return f"{self.scenario.title}. {' '.join(self.differences)}"


@dataclass(frozen=True)
class Preview:
    tried: int = 0
    broken: list[Broken] = field(default_factory=list)

    @property
    def lines(self) -> list[str]:
        return [_("It breaks the scenario %s") % one for one in self.broken]


def failing(workspace_id: str) -> list[Broken]:
    """Those that fail as things stand. Its queries do not grow with the number of scenarios."""
    if not (scenarios := _trusted(workspace_id)):
        return []
    rules = Rules.in_force(workspace_id)
    completed = rules.complete(scenarios)
    shelf = CandidateIndex.read(workspace_id, completed)
    return [
        Broken(scenario, found)
        for scenario, one in zip(scenarios, completed, strict=True)
        if (found := differences(scenario, rules.answer(one, scenario.role, shelf)))
    ]


def of_review(review: Review) -> tuple[Preview, Preview]:
    """If the proposal were approved, and if the fragment left use instead."""
    return of_approving(review.fragment, review.on_the_table.content), of_removing(review.fragment)


def of_approving(fragment: Fragment, content: Mapping[str, Any]) -> Preview:
    layer = Layer.CONTROLLED if content["layer"] == Layer.CONTROLLED else Layer.ADVISORY
    proposed = gate.Candidate(
        state=State(layer),
        layer=layer,
        conditions=Conditions.of(content["conditions"]),
        review_due_at=datetime.max.replace(tzinfo=UTC),
        consented=True,
        near_miss_escalates=content["near_miss_escalates"],
    )
    replaced = {content["supersedes"]: None} if content["supersedes"] else {}
    return _of_fragments(fragment.workspace_id, {fragment: proposed, **replaced})


def of_removing(fragment: Fragment) -> Preview:
    return _of_fragments(fragment.workspace_id, {fragment: None})


def _of_fragments(workspace_id: str, changed: Mapping[Fragment, gate.Candidate | None]) -> Preview:
    """Only the scenarios that are about those fragments, before or after, are tried."""
    if not (scenarios := _trusted(workspace_id)):
        return Preview()
    before = Rules.in_force(workspace_id)
    after = replace(before, fragments={fragment.ref: one for fragment, one in changed.items()})
    scopes = [Conditions.of(fragment.current.conditions) for fragment in changed]
    scopes += [one.conditions for one in changed.values() if one]
    concerned: list[tuple[Scenario, Completed, Completed]] = [
        (scenario, one, one)
        for scenario, one in zip(scenarios, before.complete(scenarios), strict=True)
        if isinstance(one, Resolved) and any(scope.is_about(one.situation) for scope in scopes)
    ]
    shelf = CandidateIndex.read(workspace_id, (one for _scenario, one, _same in concerned))
    return Preview(len(scenarios), _broken(concerned, before, after, shelf))


def of_edits(workspace_id: str, kind: str, edits: Edits) -> Preview:
    """`kind` and `edits` are as `fragments.quorum` has them. Other kinds never reach the gate."""
    if kind == assets.AssetEdits.name:
        return _of(workspace_id, lambda rules: replace(rules, assets=edits))
    if kind == terms.TermEdits.name:
        return _of(workspace_id, lambda r: replace(r, vocabulary=_edited(r.vocabulary, edits)))
    return Preview()


def of_loading(workspace_id: str, items: list[Any]) -> Preview:
    """For the rows of a file that is about to be loaded."""
    if items and isinstance(items[0], assets.AssetInput):
        return of_edits(workspace_id, assets.AssetEdits.name, assets.wanted(items))
    if items and isinstance(items[0], terms.TermInput):
        return of_edits(workspace_id, terms.TermEdits.name, terms.wanted(items))
    return Preview()


def of_adding_floor(workspace_id: str, conditions: dict[str, Any], at_least: str) -> Preview:
    floor = Floor("", at_least, Conditions.of(conditions))
    return _of(workspace_id, lambda rules: rules.with_floors([*rules.guards.floors, floor]))


def of_removing_floor(workspace_id: str, floor_id: str) -> Preview:
    return _of(
        workspace_id,
        lambda rules: rules.with_floors(
            [one for one in rules.guards.floors if one.ref != floor_id]
        ),
    )


def _of(workspace_id: str, change: Callable[[Rules], Rules]) -> Preview:
    if not (scenarios := _trusted(workspace_id)):
        return Preview()
    before = Rules.in_force(workspace_id)
    after = change(before)
    old, new = before.complete(scenarios), after.complete(scenarios)
    shelf = CandidateIndex.read(workspace_id, [*old, *new])
    both = list(zip(scenarios, old, new, strict=True))
    return Preview(len(scenarios), _broken(both, before, after, shelf))


def _broken(
    scenarios: list[tuple[Scenario, Completed, Completed]],
    before: Rules,
    after: Rules,
    shelf: CandidateIndex,
) -> list[Broken]:
    broken = []
    for scenario, old, new in scenarios:
        if found := differences(scenario, after.answer(new, scenario.role, shelf)):
            already = differences(scenario, before.answer(old, scenario.role, shelf))
            if fresh := [one for one in found if one not in already]:
                broken.append(Broken(scenario, fresh))
    return broken


def _trusted(workspace_id: str) -> list[Scenario]:
    """One that was changed outside Metis fails every run already."""
    kept = list(Scenario.kept_in(workspace_id).filter(out_of_band=False))
    altered = integrity.altered(kept)
    return [one for one in kept if key_of(one) not in altered]


def _edited(vocabulary: Vocabulary, edits: Edits) -> Vocabulary:
    kept = [one for one in vocabulary.definitions if terms.key_of(one) not in edits]
    saved = [
        Definition(one["field"], one["term"], tuple(one["aliases"]), tuple(one["parents"]))
        for one in edits.values()
        if one
    ]
    return Vocabulary([*kept, *saved], vocabulary.closed)


# What scenarios add to reviews and erasures.


def connect() -> None:
    briefing.NOTES.append(_briefing_notes)
    briefing.BREAKS.append(lambda fragment, content: of_approving(fragment, content).lines)
    fragment_erased.connect(_erase_names)


def _briefing_notes(review: Review) -> list[str]:
    approved, set_aside = of_review(review)
    return [
        *(_("Approving it breaks the scenario %s") % one for one in approved.broken),
        *(_("Taking it out of use breaks the scenario %s") % one for one in set_aside.broken),
    ]


def _erase_names(fragment: Fragment, **_: Any) -> None:
    """A scenario's name may quote a fragment that it expects, or that it mentions by id."""
    about = Q(served__icontains=f'"{fragment.ref}"') | Q(name__icontains=fragment.ref)
    for scenario in Scenario.objects.filter(about, workspace=fragment.workspace_id).exclude(
        name=""
    ):
        scenario.erase("name")
