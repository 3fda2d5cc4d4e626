"""Whether it helped: what the work orders say of the machines that guidance covers."""

from collections import Counter
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from itertools import permutations
from math import ceil, floor
from typing import Annotated, get_args

from django.utils import timezone
from django.utils.translation import gettext as _
from pydantic import Field

from audit.chain.recording import recording
from audit.doors.arguments import Day, Id, Name
from audit.doors.verbs import Result, verb
from audit.models import Entry, Workspace
from audit.people.actors import Actor
from audit.people.roles import READERS
from audit.refusals import InvalidInput, quoted, suggestion
from fragments.conditions.matching import Conditions
from fragments.conditions.vocabulary import as_list
from fragments.lifecycle import access
from fragments.models import Evidence, Fragment
from fragments.states import State
from metis_site.insight import work_orders
from metis_site.report.comparison import COMPARED, Calendar, Comparison, Occasion, Period
from metis_site.report.fault_history import FaultHistory, Order, reach_of, stems
from metis_site.report.results import EffectFigures, Effects, FaultCounts, Finding
from review import events, reviews
from review.models import Cause

FEWEST_MONTHS = 3
FEWEST_LIKE = 2
FEWEST_TO_MISS = 6  # other orders in one period, before none in the other means a machine stood
REFERRED_AGAIN_AFTER = timedelta(days=180)


class CountedOrder(Order):
    covered: bool
    period: Period


class Quarter(Result):
    first_day: date
    period: Period
    covered: int
    like: int


class Effect(EffectFigures):
    note: str = ""
    about: list[str] = []
    machines: list[str] = []
    like_machines: list[str] = []
    machines_left_out: list[str] = []
    baseline: tuple[date, date] | None = None
    since: date | None = None
    until: date | None = None
    chart: list[Quarter] = []
    orders: list[CountedOrder] = []
    review_id: str | None = None

    @property
    def bars(self) -> list[tuple[Quarter, list[tuple[int, int]]]]:
        """Each quarter's covered and like count, with its percentage of that side's largest."""
        counts = [(one.covered, one.like) for one in self.chart]
        largest = [max(side) or 1 for side in zip(*counts, strict=True)]
        return [
            (quarter, [(n, 100 * n // most) for n, most in zip(pair, largest, strict=True)])
            for quarter, pair in zip(self.chart, counts, strict=True)
        ]


@verb
def measure_effect(
    actor: Actor,
    /,
    *,
    fragment_id: Id | None = None,
    about: Annotated[Name | None, Field(description="Commas part other names for it.")] = None,
    machines: Annotated[list[Name] | None, Field(min_length=1, max_length=1_000)] = None,
    since: Day | None = None,
) -> Effect:
    """Compare faults before and after, against like machines. `more` refers a fragment."""
    actor.require(*READERS)
    history = FaultHistory(actor.workspace.pk)
    if fragment_id and not (about or machines or since):
        fragment = access.find_fragment(actor, fragment_id)
        effect = of_fragment(fragment, history).concluded()
        effect.review_id = _refer(fragment, effect)
        return effect
    if fragment_id or not (about and machines and since):
        raise InvalidInput("Give either a fragment's id, or all of about, machines and since.")
    if not (phrases := [one.strip() for one in about.split(",") if stems(one)]):
        raise InvalidInput("has no word to look for; name the fault.", field="about")
    for name in machines:
        if history.key(name) not in history.machines and history.key(name) not in history.days:
            hint = suggestion(name, [one.name for one in history.machines.values()])
            raise InvalidInput(f"No asset or work order has the machine {quoted(name)}; {hint}")
    study = Study(history, Effect(about=phrases, machines=machines, since=since))
    return study.run({*map(history.key, machines)}, since).concluded()


def of_fragment(fragment: Fragment, history: FaultHistory) -> "Study":
    study = Study(history, Effect(fragment_id=fragment.ref))
    if not (fragment.in_use or fragment.state == State.EXPIRED):
        return study.stop(_("It is not in use."))
    revision = fragment.current
    reach = reach_of(fragment)
    # A renewal changes nothing, but an approval for other machines starts afresh.
    approved = Fragment.history.filter(id=fragment.pk).exclude(promoted_at=None)
    alike = (
        at
        for at, written in approved.values_list("promoted_at", "revision__conditions")
        if Conditions.of(written).identity == reach.conditions.identity
    )
    first = min(alike, default=fragment.promoted_at)
    since = study.effect.since = timezone.localdate(first)
    if study.is_too_early(since):
        return study
    covered = {key: one for key, one in history.machines.items() if reach.covers(one.place)}
    if not covered:
        return study.stop(_("It covers no machine in the asset register."))
    cited = Evidence.objects.filter(fragment=fragment).values_list("supporting_cases", flat=True)
    cases = work_orders.cases(fragment.workspace_id).filter(source__in=cited.first() or [])
    said = [revision.title, revision.account, *cases.values_list("content", flat=True)]
    said += [one.replace("_", " ") for one in as_list(reach.written.get("trigger_context", []))]
    # The like machines' faults count too, or a fault that the guidance ended would be forgotten.
    families = {one.family for one in covered.values()}
    kin = [one for one in history.machines.values() if one.family in families]
    study.effect.about = history.orders.named_in(" ".join(said), kin)
    if not study.effect.about:
        return study.stop(_("There are too few orders: it names no fault that recurs in them."))
    return study.run({*covered}, since)


@dataclass
class Study:
    history: FaultHistory
    effect: Effect
    compared: Comparison | None = None

    def stop(self, why: str) -> "Study":
        self.effect.note = why
        return self

    def is_too_early(self, since: date) -> bool:
        newest = self.effect.until = self.history.newest
        if not newest:
            self.stop(_("There are too few orders: none with a machine and a date is loaded."))
        elif Calendar(since).month(newest) < FEWEST_MONTHS - 1:
            self.stop(_("There are too few orders so far: they must reach into a third month."))
        return bool(self.effect.note)

    def run(self, covered: set[str], since: date) -> "Study":
        if self.is_too_early(since):
            return self
        history, effect, known = self.history, self.effect, self.history.machines
        families = {known[key].family for key in covered if key in known} - {""}
        kin = {key for key, one in known.items() if one.family in families and history.days[key]}
        calendar = Calendar.of(since, {day for key in kin for day in history.days[key]})
        found = [
            CountedOrder(**dict(one), covered=history.key(one.machine) in covered, period=period)
            for one in history.orders.about(effect.about)
            if history.key(one.machine) in kin and (period := calendar.period(one.day))
        ]
        idle = self._idle(kin, found, calendar)
        like = kin - covered - idle - self._guided(covered & kin, kin)
        asked = covered | kin
        families = {known[key].family for key in like}
        covered = {key for key in (covered & kin) - idle if known[key].family in families}
        left_out = asked - covered - like
        effect.machines_left_out = sorted(known[k].name if k in known else k for k in left_out)
        if len(like) < FEWEST_LIKE:
            return self.stop(
                _(
                    "There are no like machines to compare with. It takes two of the same family "
                    "in the asset register that have work orders and are not covered."
                )
            )
        effect.machines = sorted(known[key].name for key in covered)
        effect.like_machines = sorted(known[key].name for key in like)
        if len(calendar.before) < FEWEST_MONTHS:
            return self.stop(_("There are too few orders: they must begin nine months before."))
        compared = covered | like
        effect.orders = [one for one in found if history.key(one.machine) in compared]
        self._count(calendar)
        return self if self.compared else self.stop(_("There are too few orders to compare."))

    def _guided(self, covered: set[str], kin: set[str]) -> set[str]:
        """Those with other guidance on the same fault, unless the covered machines have it too."""
        guided, phrases = set[str](), [stems(one) for one in self.effect.about]
        for said, reach in self.history.guidance:
            if any(2 * len(words & said) > len(words) for words in phrases):
                reached = {key for key in kin if reach.covers(self.history.machines[key].place)}
                guided |= set() if covered <= reached else reached
        return guided

    def _idle(self, kin: set[str], found: list[CountedOrder], calendar: Calendar) -> set[str]:
        """A machine that was scrapped has no faults, and one that is new had none."""
        history = self.history
        every = Counter((key, calendar.period(day)) for key in kin for day in history.days[key])
        others = every - Counter((history.key(one.machine), one.period) for one in found)
        return {
            key
            for key in kin
            for busy, silent in permutations(COMPARED)
            if others[key, busy] >= FEWEST_TO_MISS and not every[key, silent]
        }

    def _count(self, calendar: Calendar) -> None:
        """Orders for one machine on one day are one fault, however often it was written down."""
        history, effect = self.history, self.effect
        faults = {(history.key(one.machine), one.day): one for one in effect.orders}
        counts = Counter((one.covered, one.period) for one in faults.values())
        effect.covered, effect.like = (
            FaultCounts(machines=len(some), **{one: counts[side, one] for one in get_args(Period)})
            for side, some in ((True, effect.machines), (False, effect.like_machines))
        )
        first, end = calendar.day(calendar.before.start), calendar.day(calendar.before.stop)
        effect.baseline = first, end - timedelta(1)
        bars = Counter((calendar.quarter(one.day), one.covered) for one in faults.values())
        effect.chart = [
            Quarter(first_day=day, period=period, covered=bars[day, True], like=bars[day, False])
            for day in sorted({day for day, _side in bars})
            if (period := calendar.period(day))
        ]
        self.compared = Comparison.of(
            [
                Occasion(key, history.machines[key].family, one.covered, calendar.month(day))
                for (key, day), one in faults.items()
                if one.period in COMPARED
            ]
        )

    def concluded(self, tested: int = 1) -> Effect:
        if not self.compared:
            return self.effect
        effect, (low, high) = self.effect, self.compared.interval(tested)
        effect.ratio = round(self.compared.ratio, 2)
        effect.interval = [floor(100 * low) / 100, ceil(100 * high) / 100]
        effect.finding = (
            Finding.FEWER if high < 1 else Finding.MORE if low > 1 else Finding.CANNOT_TELL
        )
        effect.note = _(
            "The covered machines have had %(ratio).2f times the faults that like machines lead "
            "one to expect, and the orders fit anything from %(low).2f to %(high).2f times. "
            "This is not proof of cause: something else may have changed on these machines."
        ) % {"ratio": effect.ratio, "low": effect.interval[0], "high": effect.interval[1]}
        return effect


def summary(workspace_id: str) -> Effects:
    """For the report, which holds no words of a fragment or an order."""
    history = FaultHistory(workspace_id)
    in_use = history.in_use
    studies = (of_fragment(one, history) for one in (in_use if history.newest else ()))
    tested = [study for study in studies if study.compared]
    fields = {*EffectFigures.model_fields}
    figures = [study.concluded(len(tested)).model_dump(include=fields) for study in tested]
    return Effects(
        tested=len(tested),
        untested=in_use.count() - len(tested),
        fragments=[EffectFigures(**one) for one in figures],
    )


def catch_up(workspace: Workspace) -> None:
    """Every sweep runs this, so it looks only at the orders that were loaded last."""
    latest = work_orders.cases(workspace.pk).order_by("-pk").values_list("date", flat=True)[:50]
    if days := list(filter(None, latest)):
        _refer_all(workspace.pk, max(days), timezone.localdate())


@lru_cache(maxsize=256)
def _refer_all(workspace_id: str, *once_for: date) -> None:
    """It reads every order, so a process does it daily, and when the orders reach a new day."""
    history = FaultHistory(workspace_id)
    for fragment in history.in_use:
        _refer(fragment, of_fragment(fragment, history).concluded())


def _refer(fragment: Fragment, effect: Effect) -> str | None:
    """Reviewers who have been told are told again only when there are months of newer orders."""
    if effect.finding != Finding.MORE or not effect.until:
        return None
    with recording(Actor.metis(fragment.workspace)) as record:
        fragment.refresh_from_db()
        told = Entry.objects.filter(
            Entry.about(fragment.ref),
            workspace=fragment.workspace_id,
            action__in=[events.REVIEW_OPENED.name, events.REVIEW_REFERRED.name],
            at__date__gt=min(effect.until, timezone.localdate(record.now)) - REFERRED_AGAIN_AFTER,
        )
        if fragment.in_use and all(one.facts["cause"] != Cause.EFFECT for one in told):
            reviews.refer(record, fragment, Cause.EFFECT, effect.note)
        review = reviews.find_open(fragment)
    return review.ref if review else None
