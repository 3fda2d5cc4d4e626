"""What a report holds: ids, codes, dates and counts. `methods` says how each is counted."""

from datetime import date, datetime

from pydantic import Field

from audit.inputs.verbs import Result
from fragments.taxonomy import Category


class Escalations(Result):
    opened: int
    decided: int
    answered_by_rulings: int
    waiting_now: int
    median_seconds_to_decide: int | None
    longest_seconds_to_decide: int | None
    decided_within: dict[str, int]


class Coverage(Result):
    """Of the assets of one criticality."""

    assets: int
    covered: int
    by_name: int
    by_family_only: int
    uncovered: list[str] = Field(description="The first 50.")

    @property
    def lacking(self) -> int:
        return self.assets - self.covered


class Gaps(Result):
    opened: int
    closed: int
    open_at_the_end: int


class DueFragment(Result):
    fragment_id: str
    category: Category
    due: date


class DueForReview(Result):
    overdue: int
    within_30_days: int
    within_90_days: int = Field(description="After the first 30.")
    soonest: list[DueFragment]


class HelpfulFragment(Result):
    fragment_id: str
    category: Category
    helped: int
    harmed: int
    change_request: str | None


class ChainCheck(Result):
    verified: bool
    entries: int
    head: str
    checked_from: int = Field(description="0, or the entry after the last signed checkpoint.")
    errors: list[str]


class Day(Result):
    day: date
    served: int
    escalated: int
    withheld: int


class Report(Result):
    workspace: str
    name: str
    first_day: date = Field(alias="from")
    last_day: date = Field(alias="to")
    time_zone: str
    made_at: datetime
    captured: int
    captured_from: dict[str, int]
    promoted: int
    renewed: int
    rejected: int
    retired: int
    retired_by_reason: dict[str, int]
    superseded: int
    withdrawn: int
    expired: int
    in_use_now: int
    retrievals: int
    retrievals_by_answer: dict[str, int]
    retrievals_by_day: list[Day]
    outcomes: dict[str, int]
    most_helpful: list[HelpfulFragment]
    change_requests: int
    escalations: Escalations
    coverage: dict[str, Coverage]
    gaps: Gaps
    due_for_review: DueForReview
    chain: ChainCheck
    methods: dict[str, str]
