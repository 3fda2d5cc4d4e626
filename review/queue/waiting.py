"""What waits for whom: the queue's order, its rows, and searching them."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any

from django.db import models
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
from django.db.models.lookups import GreaterThan, GreaterThanOrEqual
from django.utils.text import smart_split
from django.utils.translation import gettext_lazy as _

from audit.models import Participant, Policy
from fragments.conditions.spelling import however_accented, words
from fragments.conditions.vocabulary import normalise
from fragments.lifecycle import access
from fragments.lookup import neighbours
from fragments.lookup.neighbours import Location, locate
from fragments.models import Asset, Consent, Fragment, Whisper
from fragments.models.capture import OPEN
from fragments.states import IN_USE, State
from review.models import APPROVALS, STANDING, Cause, Contest, Outcome, Review, Vote

# Which reviews need a person's vote, and which of them come first.

# The app above keeps agents' reports. It adds a filter for the reviews that one of harm is in.
HARM: list[Callable[[], Exists]] = []


class Urgency(models.IntegerChoices):
    HARM = 0, _("Harm reported")
    CONTESTED = 1, _("Contested")
    RENEWAL = 2, _("Due for renewal")
    ROUTINE = 3, _("Waiting")


def is_with_its_worker() -> Q:
    asked = Whisper.objects.filter(fragment=OuterRef("fragment"), state__in=OPEN)
    return Q(Exists(asked)) | Q(fragment__state=State.RE_ELICITING)


def is_contributed_by(person: Participant) -> Q:
    """Either trace is enough, as it is for refusing a vote."""
    consent = Consent.objects.filter(fragment=OuterRef("fragment"), pseudonym__participant=person)
    return Q(Exists(consent)) | Q(fragment__in=access.contributed_by(person))


def needs_the_vote_of(person: Participant, reviewer_in: Iterable[str]) -> Q:
    approved = Vote.objects.filter(STANDING, review=OuterRef("pk"), reviewer=person)
    return Q(
        ~Exists(approved),
        ~is_contributed_by(person),
        ~is_with_its_worker(),
        workspace__in=reviewer_in,
        closed_at=None,
    )


def needs_one_more() -> Q:
    return Q(
        GreaterThanOrEqual(_approvals() + 1, _quorum()),
        GreaterThan(_approvals(), 0),
        closed_at=None,
    )


def is_held_for_harm() -> Q:
    """The review that held it stands for the fragment, until someone opens another."""
    later = Review.objects.filter(fragment=OuterRef("fragment"), pk__gt=OuterRef("pk"))
    return Q(_has_harm(), ~Exists(later), fragment__state=State.HELD)


def _has_harm() -> Q:
    return Q(Q(pk__in=[]), *(reported() for reported in HARM), _connector=Q.OR)


def _approvals() -> Coalesce:
    standing = Vote.objects.filter(STANDING, review=OuterRef("pk")).values("review")
    return Coalesce(Subquery(standing.annotate(count=Count("pk")).values("count")), 0)


def _quorum() -> Subquery:
    return Subquery(Policy.objects.filter(workspace=OuterRef("workspace")).values("quorum"))


def most_pressing_first(reviews: QuerySet[Review]) -> QuerySet[Review]:
    """Harm, contests, renewals by their date, and then the oldest.

    A review keeps the cause that opened it, so what joined it later is read from the fragment.
    """
    is_due = Q(cause=Cause.RENEWAL) | Q(fragment__renewal_due=True, fragment__state__in=IN_USE)
    urgency = Case(
        When(Q(_has_harm(), closed_at=None) | is_held_for_harm(), then=Urgency.HARM.value),
        When(closed_at__isnull=False, then=Urgency.ROUTINE.value),
        When(fragment__contested=True, then=Urgency.CONTESTED.value),
        When(is_due | Q(fragment__state=State.EXPIRED), then=Urgency.RENEWAL.value),
        default=Urgency.ROUTINE.value,
    )
    due = Case(When(urgency=Urgency.RENEWAL, then="fragment__usable_until"))
    ranked = reviews.annotate(urgency=urgency).annotate(due=due)
    return ranked.order_by("urgency", "due", "opened_at", "pk")


# The queue's rows, read in a fixed number of queries. None says who contributed a fragment.

READ_MOST = 5_000
GROUPED_MOST = 1_000


@dataclass
class Row:
    pk: int
    number: int
    version: int
    workspace_id: str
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
    where: Location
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


def read_rows(reviews: QuerySet[Review], person: Participant, reviewer_in: list[str]) -> list[Row]:
    """Takes reviews that `waiting.most_pressing_first` has ranked, in the order wanted."""
    votes = Vote.objects.filter(review=OuterRef("pk"))
    is_mine_to_judge = ~is_contributed_by(person)
    found = list(
        reviews.values(
            *("pk", "number", "version", "workspace_id", "cause", "opened_at", "closed_at"),
            *("outcome", "urgency", "due"),
            fragment_number=F("fragment__number"),
            state=F("fragment__state"),
            title=_on_the_table("title"),
            account=_on_the_table("account"),
            category=_on_the_table("category"),
            conditions=_on_the_table("conditions", output_field=JSONField()),
            approvals=_approvals(),
            needed=_quorum(),
            has_contests=Exists(Contest.objects.filter(review=OuterRef("pk"))),
            is_with_its_worker=_whether(is_with_its_worker()),
            needs_me=_whether(needs_the_vote_of(person, reviewer_in)),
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
    for number, positions in enumerate(neighbours.group_alike(compared), start=1):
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


# Finding rows of the queue by what a reviewer types.

_MOST_WORDS = 12


def search_by_id(typed: str) -> Q | None:
    """A filter for the reviews that an id such as TF-00012 or rv-7 names."""
    if number := Fragment.number_in(typed):
        return Q(fragment__number=number)
    return Q(number=number) if (number := Review.number_in(typed)) else None


def search(rows: list[Row], typed: str) -> list[Row]:
    """The rows that have every word. Words that together name a machine count as one."""
    workspaces, whole = {row.workspace_id for row in rows}, _parts(typed)
    named = [row for row in rows if whole in map(_parts, row.where.of("equipment_id"))]
    is_one = named or _machines(workspaces, typed)
    terms = [typed] if is_one else list(smart_split(typed))[:_MOST_WORDS]
    wanted = [(_pattern(word), _machines(workspaces, word)) for word in terms]
    return [
        row
        for row in rows
        if all(
            pattern.search(row.text) or any(_is_for_its_family(row, one) for one in machines)
            for pattern, machines in wanted
        )
        or typed.lstrip("0") == str(row.fragment_number)
    ]


def _parts(text: str) -> tuple[str, ...]:
    return words(normalise(text))


def _machines(workspaces: set[str], word: str) -> list[Asset]:
    if not (parts := _parts(word)):
        return []
    alike = Asset.objects.filter(workspace__in=workspaces, key__contains=parts[-1])
    return [one for one in alike.only("workspace", "key", *Asset.FILLS) if _parts(one.key) == parts]


def _is_for_its_family(row: Row, machine: Asset) -> bool:
    where = row.where
    if row.workspace_id != machine.workspace_id or where.of("equipment_id"):
        return False
    tested = [name for name in Asset.FILLS if where.of(name) and getattr(machine, name)]
    return "equipment_family" in tested and all(
        where.covers(name, getattr(machine, name)) for name in tested
    )


def _pattern(word: str) -> re.Pattern[str]:
    """P101 finds P-101, but not P-1010 or XP-101. Plain words are found inside longer ones."""
    parts = _parts(word)
    if not parts:
        return re.compile(re.escape(normalise(word)))
    body = r"[^\w\n]*_?".join(map(however_accented, parts))
    if not any(part.isdigit() for part in parts):
        return re.compile(body)
    before = r"(?<!\d)" if parts[0].isdigit() else r"(?<![a-z])"
    return re.compile(before + body + (r"(?!\d)" if parts[-1].isdigit() else ""))
