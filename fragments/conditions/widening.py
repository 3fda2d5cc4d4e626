"""Finds the situations in which a change to the vocabulary or the register loosens a rule.

A situation here names one machine at most. Each field's values fall into a few classes that a rule
cannot tell apart, so one value of each class is tried with the gate's own matching, before the
change and after it. The fields are then combined, keeping one situation for each distinct result.

A situation that contradicted the register was refused. It is judged as if the register's value had
been given, so moving a machine harms only the rules that care where it is.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import count
from typing import Any, ClassVar

from fragments.conditions import fields
from fragments.conditions.matching import flattened, nested
from fragments.conditions.meanings import (
    Comparison,
    ComparisonKind,
    Harm,
    Level,
    Levels,
    Meaning,
    Meanings,
    Rule,
    TooComplex,
    Values,
    recent,
)
from fragments.conditions.vocabulary import Vocabulary, as_list, normalise

ID = "equipment_id"
PLACES = ("equipment_family", "line", "area", "site")
# Exclusions make this a satisfiability problem. Past this many results, harm is assumed.
MOST_RESULTS = 5_000

# These stand in where no sample is such a value, so that a lack of samples hides nothing.
_ANYTHING_ELSE, _NO_TERM = "(any other value)", "(a value that is no term)"

Register = Mapping[str, tuple[str, ...]]  # by an asset's normalised id, its `Naming.COLUMNS`
Shift = tuple[Values, Values]  # what the register says of one field, before and after
Results = dict[tuple[Levels, Levels], dict[str, Values]]  # levels before and after: a situation
Tests = tuple[Comparison | None, ...]  # of one field, by check

_UNREGISTERED: Shift = ((), ())


@dataclass(frozen=True)
class Naming:
    COLUMNS: ClassVar = (ID, *PLACES)

    vocabulary: Vocabulary
    register: Register

    @classmethod
    def of(cls, vocabulary: Vocabulary, assets: Mapping[str, Mapping[str, str] | None]) -> "Naming":
        rows = {key: tuple(row[name] for name in cls.COLUMNS) for key, row in assets.items() if row}
        return cls(vocabulary, rows)


@dataclass
class Finding:
    rule: Rule
    harm: Harm
    example: dict[str, Any] | None  # None where there was too much to settle
    values: dict[str, list[str]] = field(default_factory=dict)  # those that change their meaning
    # The registered machines concerned, by any normalised name: how it is written, and where it is.
    machines: dict[str, str] = field(default_factory=dict)
    places: dict[str, list[Shift]] = field(default_factory=dict)


def findings(rules: Iterable[Rule], change: "Change") -> Iterator[Finding]:
    """One for each rule that is loosened."""
    return (found for rule in rules if (found := _Search(rule, change).finding()))


class Change:
    """What every rule's search shares. The registers need hold only the machines in question."""

    def __init__(self, before: Naming, after: Naming) -> None:
        self.before, self.after = before, after
        self.meanings = Meanings(before.vocabulary, after.vocabulary)
        self.options = recent(self._options)
        self.tree = cache(self._tree)
        self._unplaced = recent(self._unplaced_options)
        self._level = recent(Meaning.level)
        self.moved = self._moved_machines()

    def relocated(self) -> set[str]:
        """Every name by which a condition could mean a machine whose registered place differs."""
        moved = self.moved.items()
        machines = [one for one, shifts in moved if any(a != b for a, b in shifts.values())]
        return self.meanings.relatives(ID, machines)

    def shifts(self, machine: str) -> dict[str, Shift]:
        was, becomes = (_places(side, machine) for side in (self.before, self.after))
        return dict(zip(PLACES, zip(was, becomes, strict=True), strict=True))

    def written(self, machine: str) -> str:
        row = self.after.register.get(machine) or self.before.register.get(machine)
        return row[0] if row else self.meanings.typed(ID, machine)

    def is_registered(self, machine: str) -> bool:
        return any(_rows(side, machine) for side in (self.before, self.after))

    def option(self, name: str, tests: Tests, given: Values, shift: Shift) -> Results:
        before, after = self.meanings.before, self.meanings.after
        becomes = after.completed(name, given, shift[1])
        if becomes is None:
            return {}  # the gate refuses it, so nothing is served
        was = before.completed(name, given, shift[0]) or shift[0]
        levels = self._levels(before, tests, was), self._levels(after, tests, becomes)
        return {levels: {name: given} if given else {}}

    def _moved_machines(self) -> dict[str, dict[str, Shift]]:
        """The machines whose place changes or changes its meaning, under each of their names."""
        old, new = self.before.register, self.after.register
        touched = [self.meanings.touched(name) for name in PLACES]
        is_touched = cache(lambda n, value: normalise(value) in touched[n])
        keys = {key for key in old.keys() | new.keys() if old.get(key) != new.get(key)}
        if any(touched):
            keys |= {k for k, row in new.items() if any(map(is_touched, count(), row[1:]))}
        terms = self.after.vocabulary[ID]
        names = terms.spellings(map(terms.canonical, keys))
        names |= {name for name in self.meanings.touched(ID) if self.is_registered(name)}
        return {name: self.shifts(name) for name in sorted(names)}

    def _tree(self, names: tuple[str, ...]) -> Any:
        """The moved machines, grouped by each of these fields in turn."""
        root: dict[Any, Any] = {}
        for machine, shifts in self.moved.items():
            node = root
            for name in names:
                node = node.setdefault(shifts[name], {})
            node[machine] = None
        return root

    def _options(self, name: str, tests: Tests, shift: Shift) -> Results:
        """The distinct results for one field, each with a value that gives it."""
        if shift == _UNREGISTERED:
            return self._unplaced(name, tests)
        found = self.option(name, tests, (), shift)
        present = [test for test in tests if test]
        places = [normalise(place) for place in shift[1]]
        # Nothing that may be said of a machine in an unrelated place brings it nearer the rule.
        if places and all(self.meanings.related(test).isdisjoint(places) for test in present):
            return found
        for value in self.meanings.samples(name, present):
            # The register's own value stays first, as it makes the plainest example.
            for levels, given in self.option(name, tests, (value,), shift).items():
                found.setdefault(levels, given)
        if not places:
            was = self._levels(self.meanings.before, tests, shift[0])
            found.setdefault((was, _ruled_out(tests)), {name: (_ANYTHING_ELSE,)})
        return found

    def _unplaced_options(self, name: str, tests: Tests) -> Results:
        present = [test for test in tests if test]
        found: Results = {}
        for given in [(), *((value,) for value in self.meanings.samples(name, present))]:
            found = self.option(name, tests, given, _UNREGISTERED) | found
        if name != ID and len({test.way for test in present}) > 1:
            # In a list, one value can meet the condition while another holds the exclusion.
            singles = [given[name] for given in found.values() if given]
            for pair in (one + other for one in singles for other in singles if one < other):
                found = self.option(name, tests, pair, _UNREGISTERED) | found
        if name != "risk_class":
            found.setdefault((_ruled_out(tests),) * 2, {name: (_ANYTHING_ELSE,)})
        if self.meanings.is_reopened(name):
            doubts = [
                bool(test and test.way is ComparisonKind.SUSPECT and test.texts) for test in tests
            ]
            levels = zip(doubts, _ruled_out(tests), strict=True)
            was = tuple(Level.UNKNOWN if doubted else level for doubted, level in levels)
            found.setdefault((was, _ruled_out(tests)), {name: (_NO_TERM,)})
        return found

    def _levels(self, side: Meaning, tests: Tests, values: Values) -> Levels:
        return tuple(self._level(side, test, values) if test else Level.YES for test in tests)


class _Search:
    """Looks for a situation in which a change loosens one rule."""

    def __init__(self, rule: Rule, change: Change) -> None:
        self.rule, self.change, checks = rule, change, rule.checks()
        by_name = [{test.name: test for test in check} for check in checks]
        names = dict.fromkeys(name for check in by_name for name in check)
        self.tests: dict[str, Tests] = {n: tuple(check.get(n) for check in by_name) for n in names}
        self.places = tuple(name for name in PLACES if name in names)
        self.start: Results = {((Level.YES,) * len(checks),) * 2: {}}
        self._rest: Results | None = None
        self._harms: dict[tuple[Levels, Levels], tuple[Harm, dict[str, Values]] | None] = {}

    def finding(self) -> Finding | None:
        values: dict[str, list[str]] = {}
        found = None
        try:
            values = self._moved_values()
            for machine, results in self._cases(any_machine=bool(values)):
                if not (harmed := self._first_harm(results)):
                    continue
                if found is None:
                    found = Finding(self.rule, harmed[0], self._example(machine, harmed[1]), values)
                if machine in self.change.moved:
                    self._note(found, machine)
        except TooComplex:
            harm = found.harm if found else self.rule.usual_harm
            found = Finding(self.rule, harm, found.example if found else None, values)
            for machine in self.change.moved:
                self._note(found, machine)
        return found

    def _note(self, found: Finding, machine: str) -> None:
        found.machines[machine] = self.change.written(machine)
        found.places[machine] = [self.change.moved[machine][name] for name in self.places]

    def _moved_values(self) -> dict[str, list[str]]:
        meanings, found = self.change.meanings, {}
        for name, tests in self.tests.items():
            moved = {value for test in tests if test for value in meanings.moved(test)}
            if moved or meanings.is_reopened(name):
                found[name] = sorted(moved)
        return found

    def _cases(self, *, any_machine: bool) -> Iterator[tuple[str, Results]]:
        """The results over equipment and place, for each machine that could show harm."""
        change, id_tests = self.change, self.tests.get(ID)
        if any_machine:
            unplaced = self._joined(self.start, self.places)
            if id_tests is None:
                yield "", unplaced
            else:
                for value in change.meanings.samples(ID, filter(None, id_tests)):
                    machine = normalise(value)
                    placed = self._joined(self.start, self.places, change.shifts(machine))
                    yield machine, self._with_id(placed, value)
                unnamed = change.options(ID, id_tests, _UNREGISTERED).items()
                stand_ins = (None, (_ANYTHING_ELSE,), (_NO_TERM,))
                yield "", self._join(unplaced, {k: v for k, v in unnamed if v.get(ID) in stand_ins})
        if self.places:
            for placed, machines in self._walk(change.tree(self.places), self.places, self.start):
                if any(was != becomes for was, becomes in placed):
                    yield from ((one, self._with_id(placed, one)) for one in machines)

    def _walk(
        self, node: Any, names: tuple[str, ...], results: Results
    ) -> Iterator[tuple[Results, Iterable[str]]]:
        if not names:
            yield results, node
            return
        name, tests = names[0], self.tests[names[0]]
        for shift, below in node.items():
            if joined := self._join(results, self.change.options(name, tests, shift)):
                yield from self._walk(below, names[1:], joined)

    def _with_id(self, results: Results, value: str) -> Results:
        if ID not in self.tests:
            return results
        return self._join(results, self.change.option(ID, self.tests[ID], (value,), _UNREGISTERED))

    def _joined(
        self, results: Results, names: Iterable[str], shifts: Mapping[str, Shift] | None = None
    ) -> Results:
        for name in names:
            shift = shifts[name] if shifts else _UNREGISTERED
            results = self._join(results, self.change.options(name, self.tests[name], shift))
        return results

    def _join(self, some: Results, others: Results) -> Results:
        joined: Results = {}
        for (was, becomes), given in some.items():
            for (also_was, also_becomes), more in others.items():
                levels = tuple(map(min, was, also_was)), tuple(map(min, becomes, also_becomes))
                if levels not in joined and self.rule.may_be_harmed(*levels):
                    joined[levels] = given | more
            if len(joined) > MOST_RESULTS:
                raise TooComplex
        return joined

    def _first_harm(self, results: Results) -> tuple[Harm, dict[str, Values]] | None:
        """Adds the fields that have nothing to do with the machine."""
        for levels, given in results.items():
            if self._rest is None:
                others = [name for name in self.tests if name not in (ID, *PLACES)]
                self._rest = self._joined(self.start, others)
            if levels not in self._harms:
                whole = self._join({levels: {}}, self._rest).items()
                harms = ((harm, more) for both, more in whole if (harm := self.rule.harm(*both)))
                # One with no field left out reads best, and is one that is really served.
                self._harms[levels] = max(harms, key=lambda one: len(one[1]), default=None)
            if harmed := self._harms[levels]:
                return harmed[0], given | harmed[1]
        return None

    def _example(self, machine: str, given: dict[str, Values]) -> dict[str, Any]:
        context = self.rule.context
        parts = [flattened(context), *context.get(fields.EXCLUSIONS, ())]
        written = {
            (name, normalise(value)): value
            for part in parts
            for name, some in part.items()
            for value in as_list(some)
            if isinstance(value, str)
        }
        flat: dict[str, Any] = {}
        for name, values in (({ID: (machine,)} if machine else {}) | given).items():
            shown = [written.get((name, value), value) for value in values]
            flat[name] = shown if len(shown) > 1 else shown[0]
        if machine:
            flat[ID] = written.get((ID, machine)) or self.change.written(machine)
        return nested(flat)


def _ruled_out(tests: Tests) -> Levels:
    return tuple(Level.NO if test else Level.YES for test in tests)


def _rows(side: Naming, machine: str) -> list[tuple[str, ...]]:
    terms = side.vocabulary[ID]
    names = terms.spellings([terms.canonical(machine)])
    return [side.register[name][1:] for name in names if name in side.register]


def _places(side: Naming, machine: str) -> list[Values]:
    """A machine that is registered under two names has the places of both."""
    columns = list(zip(*_rows(side, machine), strict=True)) or [()] * len(PLACES)
    return [tuple(sorted(set(filter(None, column)))) for column in columns]
