"""A plant's faults by machine and day, and the words that pick out one kind of them."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date
from functools import cached_property, lru_cache

from django.db.models import Max

from audit.doors.verbs import Result
from fragments.conditions.matching import Situation
from fragments.conditions.vocabulary import normalise
from fragments.lookup.name_index import stem
from fragments.models import Asset, Fragment
from fragments.states import State
from fragments.stores import index
from fragments.terms import vocabulary_of
from metis_site.insight import work_orders
from metis_site.report.coverage import PLACE, Reach, place_of

SHORTEST_ROOT = 4  # letters, so that "leak" finds "leakage" but "fan" does not find "fancy"


class Order(Result):
    source: str
    machine: str
    day: date
    text: str


@dataclass(frozen=True)
class Machine:
    name: str
    family: str
    place: Situation
    described_as: str


@dataclass
class Orders:
    """The dated orders of one edition of the store."""

    faults: list[Order]
    days: dict[str, list[date]]  # of orders of every kind, by machine
    recurring: dict[str, set[str]]  # the names of faults, by machine

    @cached_property
    def _by_word(self) -> dict[str, list[int]]:
        found = defaultdict(list)
        for number, order in enumerate(self.faults):
            for word in index.indexed_words(order.text).split():
                found[stem(word)].append(number)
        return found

    def about(self, phrases: Iterable[str]) -> list[Order]:
        """Those that have more than half of the words of any one phrase. Newest first."""
        numbers: set[int] = set()
        for phrase in phrases:
            having = [self._having(word) for word in stems(phrase)]
            some = set().union(*having)
            numbers |= {n for n in some if 2 * sum(n in one for one in having) > len(having)}
        return [self.faults[number] for number in sorted(numbers)]

    def _having(self, word: str) -> set[int]:
        return {n for key, some in self._by_word.items() if _is_akin(word, key) for n in some}

    def named_in(self, text: str, machines: list[Machine]) -> list[str]:
        """The words that the text shares with the recurring faults that it names most fully."""
        theirs = stems(" ".join(f"{one.name} {one.family} {one.described_as}" for one in machines))
        said = stems(text) - theirs  # "pump" says nothing of which fault a pump had
        shared = {
            tuple(w for w in index.query_words(name) if any(_is_akin(stem(w), s) for s in said))
            for name in {n for one in machines for n in self.recurring.get(normalise(one.name), ())}
        }
        most = max(map(len, shared), default=0)
        best = sorted(" ".join(words) for words in shared if words and len(words) == most)
        return [*{frozenset(stems(phrase)): phrase for phrase in best}.values()]


def reach_of(fragment: Fragment) -> Reach:
    return Reach(fragment.current.conditions, fragment.state == State.CONTROLLED)


def stems(text: str) -> set[str]:
    """Of the words that a search of the stores would use, however many there are."""
    return {stem(word) for part in text.split() for word in index.query_words(part)}


def _is_akin(one: str, other: str) -> bool:
    root, longer = sorted((one, other), key=len)
    is_root = len(root) >= SHORTEST_ROOT and root.isalpha()
    return longer.startswith(root) if is_root else one == other


@lru_cache(maxsize=2)
def orders_in(workspace_id: str, edition: object) -> Orders:
    from metis_site.insight.faults import unplanned  # it imports scikit-learn

    read, recurring = work_orders.read(workspace_id), defaultdict(set)
    days: dict[str, list[date]] = defaultdict(list)
    faults = [
        Order(source=one.source, machine=one.machine, day=one.day, text=one.text)
        for one in unplanned(read)
        if one.day
    ]
    for one in read:
        days[one.machine] += [one.day] if one.day else []
    for fault in work_orders.recurring(workspace_id, read):
        recurring[normalise(fault.orders[0].machine)].add(fault.name)
    return Orders(faults, dict(days), dict(recurring))


class FaultHistory:
    """Each part is read when it is first needed, since most fragments are too new to test."""

    def __init__(self, workspace_id: str) -> None:
        self.workspace_id, self._vocabulary = workspace_id, vocabulary_of(workspace_id)
        self.newest: date | None = work_orders.cases(workspace_id).aggregate(day=Max("date"))["day"]
        in_use = Fragment.objects.servable().filter(workspace=workspace_id)
        self.in_use = in_use.select_related("revision").order_by("number")
        self.key = lru_cache(maxsize=None)(self._key)

    def _key(self, machine: str) -> str:
        return self._vocabulary["equipment_id"].canonical(normalise(machine))

    @cached_property
    def orders(self) -> Orders:
        return orders_in(self.workspace_id, work_orders.edition(self.workspace_id))

    @cached_property
    def guidance(self) -> list[tuple[set[str], Reach]]:
        """The words of each fragment in use, and where it applies."""
        return [(stems(one.current.account), reach_of(one)) for one in self.in_use]

    @cached_property
    def days(self) -> dict[str, list[date]]:
        found: dict[str, list[date]] = defaultdict(list)
        for machine, days in self.orders.days.items():
            found[self.key(machine)] += days
        return found

    @cached_property
    def machines(self) -> dict[str, Machine]:
        families = self._vocabulary["equipment_family"]
        rows = Asset.objects.filter(workspace=self.workspace_id).values("description", *PLACE)
        return {
            self.key(row["equipment_id"]): Machine(
                row["equipment_id"],
                families.canonical(normalise(row["equipment_family"])),
                place_of(row, self._vocabulary),
                row["description"],
            )
            for row in rows
        }
