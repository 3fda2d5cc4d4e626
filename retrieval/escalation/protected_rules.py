"""The rules of this app that one reviewer may not loosen by changing terms or assets."""

from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import F

from audit.chain import clock
from fragments.conditions.matching import flattened
from fragments.conditions.meanings import (
    Check,
    ComparisonKind,
    Harm,
    Level,
    Levels,
    Rule,
    Served,
    check_of,
)
from fragments.conditions.widening import ID
from fragments.quorum import loosening
from retrieval.escalation import situations
from retrieval.models import Applicability, Request, RiskFloor, Ruling, Stop


def connect() -> None:
    loosening.protect(_floors, read_from=[RiskFloor])
    loosening.protect(_stops, read_from=[Stop])
    loosening.protect(_releases, read_from=[Ruling])


class Floor(Rule):
    """The comparisons that `safeguards.floor_applies` makes."""

    noun = "Risk floor"
    usual_harm = Harm.FLOOR

    def checks(self) -> tuple[Check, ...]:
        tests = self.conditions.tests
        return (
            check_of(self.conditions.identity or tests, ComparisonKind.SUSPECT),
            check_of(tests, ComparisonKind.SUSPECT),
            *(
                check_of(exemption, ComparisonKind.SINGLE)
                for exemption in self.conditions.exclusions
            ),
        )

    def may_be_harmed(self, before: Levels, after: Levels) -> bool:
        return before[0] is Level.YES and before[1] is not Level.NO

    def harm(self, before: Levels, after: Levels) -> Harm | None:
        return self.usual_harm if self._applies(before) and not self._applies(after) else None

    def _applies(self, levels: Levels) -> bool:
        must_match, must_not_be_ruled_out, *exemptions = levels
        is_exempt = Level.YES in exemptions
        return must_match is Level.YES and must_not_be_ruled_out is not Level.NO and not is_exempt


@dataclass(frozen=True)
class Stopped(Floor):
    """One way in which a stop holds work: one field matches, and no other differs."""

    noun = "The stop"
    usual_harm = Harm.STOP

    matching: str

    def checks(self) -> tuple[Check, ...]:
        tests = self.conditions.tests

        def of(*names: str) -> Check:
            return check_of(
                {name: tests[name] for name in names if name in tests}, ComparisonKind.SUSPECT
            )

        if self.matching == ID:
            return of(ID), of(situations.TRIGGER)
        # Where the machine's id matches, its place is beside the point.
        return of(self.matching), of(*tests), *([of(ID)] if ID in tests else [])


class Release(Served):
    """A lead's "it applies" holds in the very situation that they were shown."""

    noun = "What was released in"


def _floors(workspace_id: str) -> Iterator[Rule]:
    for floor in RiskFloor.objects.filter(RiskFloor.IN_FORCE, workspace=workspace_id).order_by(
        "pk"
    ):
        yield Floor(floor.ref, floor.conditions)


def _stops(workspace_id: str) -> Iterator[Rule]:
    in_force = Stop.objects.filter(Stop.in_force(clock.now(workspace_id)), workspace=workspace_id)
    for stop in in_force.order_by("pk"):
        scope = situations.scope_of(stop.scope)
        for name in sorted(scope.keys() - {situations.TRIGGER}) or scope:
            yield Stopped(stop.ref, scope, name)


def _releases(workspace_id: str) -> Iterator[Rule]:
    shown = Request.objects.filter(
        workspace=workspace_id,
        escalation__decisions__rulings__outcome=Applicability.APPLIES,
        escalation__decisions__rulings__holds_until__gt=clock.now(workspace_id),
        number__gte=F("escalation__decisions__first"),
        number__lte=F("escalation__decisions__last"),
    )
    for request in shown.select_related("escalation").order_by("pk"):
        single = [n for n, v in flattened(request.context).items() if not isinstance(v, list)]
        yield Release(request.escalation.ref, request.context, frozenset(single))
