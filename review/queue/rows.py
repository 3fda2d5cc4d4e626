"""The queue's rows, read in a fixed number of queries. None says who contributed a fragment."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db.models import (
    Case,
    Count,
    Exists,
    F,
    JSONField,
    OuterRef,
    Q,
    QuerySet,
    Subquery,
    When,
)
from django.db.models.functions import Coalesce

from audit.models import Participant, Policy
from fragments.conditions.values import normalise
from fragments.lookup import grouping
from fragments.lookup.whereabouts import Whereabouts, locate
from fragments.models import Fragment
from fragments.states import IN_USE
from review.models import APPROVALS, STANDING, Cause, Contest, Outcome, Review, Vote
from review.queue import waiting
from review.queue.waiting import Urgency

READ_MOST = 5_000
GROUPED_MOST = 1_000


@dataclass
class Row:
    pk: int
    number: int
    version: int
    workspace_id: str
    workspace_name: str
    fragment_number: int
    state: str
    title: str
    account: str
    category: str
    cause: str
    opened_at: datetime
    closed_at: datetime | None
    outcome: str
    urgency: int
    due: datetime | None
    approvals: int
    needed: int
    has_contests: bool
    is_with_its_worker: bool
    needs_me: bool
    may_set_aside: bool
    i_once_approved: bool
    where: Whereabouts
    group: int = 0  # rows that read alike share a number, and any other has 0
    leads: int = 0  # for the first row of a group, the size of that group

    @property
    def ref(self) -> str:
        return f"{Fragment.prefix}-{self.fragment_number:05d}"

    @property
    def in_use(self) -> bool:
        return self.state in IN_USE

    @property
    def why(self) -> Any:
        is_a_run_of_no_effect = self.urgency == Urgency.CONTESTED and not self.has_contests
        if self.urgency == Urgency.ROUTINE or (is_a_run_of_no_effect and self.cause == "outcome"):
            return Cause(self.cause).label
        return Urgency(self.urgency).label

    @property
    def is_alarming(self) -> bool:
        return self.urgency < Urgency.RENEWAL

    @property
    def causes(self) -> set[str]:
        """What opened the review, and what has joined it since."""
        joined = {
            Cause.OUTCOME: self.urgency == Urgency.HARM,
            Cause.CONTEST: self.has_contests,
            Cause.RENEWAL: self.urgency == Urgency.RENEWAL,
        }
        return {self.cause, *(cause.value for cause, has in joined.items() if has)}

    @property
    def ending(self) -> Any:
        return Outcome(self.outcome).label if self.outcome else ""

    @property
    def machine(self) -> str:
        return ", ".join(self.where.of("equipment_id") or self.where.of("equipment_family"))

    @property
    def place(self) -> str:
        family = self.where.of("equipment_family") if self.where.of("equipment_id") else []
        return " · ".join([*(self.where.descriptions[:1] or family), *self.where.of("area")])

    @cached_property
    def text(self) -> str:
        """What a search looks in."""
        uncached = normalise.__wrapped__  # the cache is the gate's, and is no place for accounts
        return "\n".join(map(uncached, [self.title, self.account, *self.where.names]))


def read(reviews: QuerySet[Review], person: Participant, reviewer_in: list[str]) -> list[Row]:
    """Takes reviews that `waiting.most_pressing_first` has ranked, in the order wanted."""
    votes = Vote.objects.filter(review=OuterRef("pk"))
    standing = votes.filter(STANDING).values("review").annotate(count=Count("pk")).values("count")
    is_mine_to_judge = ~waiting.is_contributed_by(person)
    found = list(
        reviews.values(
            *("pk", "number", "version", "workspace_id", "cause", "opened_at", "closed_at"),
            *("outcome", "urgency", "due"),
            workspace_name=F("workspace__name"),
            fragment_number=F("fragment__number"),
            state=F("fragment__state"),
            title=_on_the_table("title"),
            account=_on_the_table("account"),
            category=_on_the_table("category"),
            conditions=_on_the_table("conditions", output_field=JSONField()),
            approvals=Coalesce(Subquery(standing), 0),
            needed=Subquery(
                Policy.objects.filter(workspace=OuterRef("workspace")).values("quorum")
            ),
            has_contests=Exists(Contest.objects.filter(review=OuterRef("pk"))),
            is_with_its_worker=_whether(waiting.is_with_its_worker()),
            needs_me=_whether(waiting.needs_the_vote_of(person, reviewer_in)),
            may_set_aside=_whether(is_mine_to_judge, workspace__in=reviewer_in, closed_at=None),
            i_once_approved=Exists(votes.filter(reviewer=person, outcome__in=APPROVALS)),
        )[:READ_MOST]
    )
    by_workspace = defaultdict(list)
    for columns in found:
        by_workspace[columns["workspace_id"]].append(columns)
    for workspace_id, some in by_workspace.items():
        located = locate(workspace_id, [columns.pop("conditions") for columns in some])
        for columns, where in zip(some, located, strict=True):
            columns["where"] = where
    return [Row(**columns) for columns in found]


def with_alike_together(rows: list[Row]) -> list[Row]:
    """A group takes the place of its oldest member. Nothing pressing is moved or overtaken."""
    pressing = [row for row in rows if row.urgency != Urgency.ROUTINE]
    routine = rows[len(pressing) :]
    compared = [(row.workspace_id, row.account, row.where) for row in routine[:GROUPED_MOST]]
    ordered = []
    for number, positions in enumerate(grouping.alike(compared), start=1):
        members = [routine[position] for position in positions]
        if len(members) > 1:
            members[0].leads = len(members)
            for row in members:
                row.group = number
        ordered += members
    return [*pressing, *ordered, *routine[GROUPED_MOST:]]


def _on_the_table(column: str, **options: Any) -> Coalesce:
    return Coalesce(f"proposal__{column}", f"fragment__revision__{column}", **options)


def _whether(*conditions: Any, **lookups: Any) -> Case:
    return Case(When(Q(*conditions, **lookups), then=True), default=False)
