"""What a report holds: ids, codes, dates and counts. `methods` says how each is counted."""

from datetime import date, datetime

from django.db.models import TextChoices
from django.utils.translation import gettext_lazy as _
from pydantic import Field

from audit.doors.verbs import Result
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


class Finding(TextChoices):
    FEWER = "fewer", _("Fewer faults")
    MORE = "more", _("More faults")
    CANNOT_TELL = "cannot_tell", _("Cannot tell")


class FaultCounts(Result):
    """Days on which a machine had such a fault."""

    machines: int
    before: int
    left_out: int
    after: int


class EffectFigures(Result):
    fragment_id: str | None = None
    finding: Finding = Finding.CANNOT_TELL
    ratio: float | None = Field(None, description="Below 1, faults fell more than on like ones.")
    interval: list[float] | None = None  # its low and its high end
    covered: FaultCounts | None = None
    like: FaultCounts | None = None


class Effects(Result):
    tested: int
    untested: int = Field(description="Fragments in use with too few orders or like machines.")
    fragments: list[EffectFigures]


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
    tool_calls: dict[str, int]
    outcomes: dict[str, int]
    most_helpful: list[HelpfulFragment]
    effects: Effects
    change_requests: int
    escalations: Escalations
    coverage: dict[str, Coverage]
    gaps: Gaps
    due_for_review: DueForReview
    chain: ChainCheck
    methods: dict[str, str]


# How each figure is counted, under the figure's key in the JSON.

METHODS = {
    "captured": _(
        "Fragments that a worker first confirmed, with consent, or that an agent proposed."
    ),
    "promoted": _("Fragments that a quorum of reviewers approved for the first time."),
    "renewed": _("Approvals of a fragment that had been approved before, amended or not."),
    "rejected": _("Reviews that ended in a rejection."),
    "retired": _("Fragments that were taken out of use for good, by the reason given."),
    "superseded": _("Fragments that were replaced when their successor was approved."),
    "withdrawn": _("Fragments that their contributor took back."),
    "expired": _("Times that a fragment passed its review date without being renewed."),
    "in_use_now": _("Approved fragments that are in date, when the report was made."),
    "retrievals": _(
        "Each answer that the gate gave an agent counts once, and dry runs do not count. It is "
        "escalated if it went to a person, served if it held guidance, and otherwise withheld."
    ),
    "tool_calls": _(
        "Each call that went through a guard counts once, and so does each repeat of it. All "
        "but those that a guard refused by itself count as retrievals too."
    ),
    "outcomes": _(
        "What agents reported in the period of guidance that they were served, whether or not a "
        "reviewer has weighed it. Agents need not report, so these are not rates. Help that was "
        "claimed for work that had to wait, or for a call that did not run, is counted apart."
    ),
    "most_helpful": _("The fragments with the most reports in the period that they helped."),
    "effects": _(
        "From the work orders up to the newest, whatever the period. The ratio is the change in "
        "faults on the machines that a fragment covers, over the change on like machines. The "
        "intervals are widened for the number of fragments tested, so a fragment's own page may "
        "say more. None of this is proof of cause."
    ),
    "change_requests": _("Requests that reviewers raised to write a fragment into a procedure."),
    "escalations": _(
        "Like situations share one escalation. The time to decide runs by the clock, nights "
        "included, from its opening to a quality lead's first decision on it, for first decisions "
        "made in the period. Those answered only by a ruling on another are counted apart."
    ),
    "coverage": _(
        "From the register, when the report was made. An asset is covered if a fragment that is in "
        "use and in date names it or its family, and does not rule out the asset or its place. "
        "That does not say that every task on it is covered."
    ),
    "gaps": _(
        "A kind of situation is a place, machine, product, mode and trigger. Its gap opens when an "
        "agent asks and no approved fragment fits, and closes when an agent asks and one does."
    ),
    "due_for_review": _(
        "Fragments in use or expired, when the report was made, by their review date or their last "
        "valid day, whichever comes first."
    ),
    "chain": _(
        "The hash links are followed, and compared with the ledger and the signed checkpoints. On "
        "a long chain that starts at the last signed checkpoint. The site's operator can "
        "check every entry, and the database's rows as well."
    ),
}
