"""Finds machines in a sentence: by id, by kind and number, or by description."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from fragments.conditions.vocabulary import Terms, normalise
from fragments.lookup.speech import sentence
from fragments.lookup.speech.phrases import LABELS, Phrases, outermost
from fragments.lookup.speech.sentence import Mention, Sentence

# A machine as a sentence may name it, and how machines are looked up.


@dataclass(frozen=True)
class Machine:
    """An asset, or an id that only the vocabulary or a fragment has."""

    name: str
    description: str = ""
    places: Mapping[str, str] = field(default_factory=dict, compare=False)

    @cached_property
    def parts(self) -> tuple[str, ...]:
        return sentence.words_of(self.name)

    @cached_property
    def described(self) -> tuple[str, ...]:
        """The stems of the description's telling words, in order. A last A tells, as in pump A."""
        said = sentence.words_of(self.description)
        telling = (w for n, w in enumerate(said) if w not in sentence.SMALL or (n and len(w) == 1))
        return tuple(map(sentence.stem, telling))


class Register(Protocol):
    """See `fragments.lookup.name_index`."""

    def outlined(self, outlines: Iterable[str]) -> list[Machine]: ...

    def designated(self, designator: str, kinds: Iterable[str]) -> tuple[list[Machine], bool]: ...

    def described(self, stems: Iterable[str]) -> list[Machine]: ...

    def described_by_all(self, stems: Iterable[str]) -> list[Machine]: ...


# Finds machines in a sentence: by id, by kind and number, or by description.

FIELD = "equipment_id"
_LONGEST_ID = 8  # tokens
_MOST_NUMBERS = 4
_NUMBER_SIGNS = ("number", "no", "nr", "num")
_COUNTED = sentence.word_set("times weeks months years shifts runs batches trips turns")
_NOT_KINDS = sentence.SMALL.union(*LABELS.values())


class OtherIds:
    """The ids that terms and fragments have, which the register may lack."""

    def __init__(self, spellings: Mapping[str, str]) -> None:
        self.outlined: dict[str, list[Machine]] = defaultdict(list)
        self.designated: dict[str, list[Machine]] = defaultdict(list)
        for spelling, value in spellings.items():
            machine = Machine(value)
            self.outlined[sentence.outline(sentence.words_of(spelling))].append(machine)
            for designator in sentence.designators(machine.parts):
                self.designated[designator].append(machine)


class Equipment:
    """The search of one sentence."""

    def __init__(
        self,
        said: Sentence,
        register: Register,
        others: OtherIds,
        phrases: Phrases,
        families: Terms,
    ) -> None:
        self.said, self.register, self.others = said, register, others
        self.kinds, self.families = phrases.kinds, families
        self.machines: dict[str, Machine] = {}  # all that were heard, by normalised id
        self._alike: dict[frozenset[str], list[Machine]] = {}

    def by_id(self, measured: Collection[int]) -> list[Mention]:
        said, spans = self.said, defaultdict(list)
        for start, end in said.stretches(_LONGEST_ID):
            if said.tokens[end - 1].is_attached or end - 1 not in measured:
                parts = [p for t in said.tokens[start:end] for p in t.word.split(".") if p]
                spans[sentence.outline(parts)].append((start, end))
        found = [(sentence.outline(one.parts), one) for one in self.register.outlined(spans)]
        found += [(key, one) for key in spans for one in self.others.outlined.get(key, ())]
        return outermost(
            [
                self._heard(machine, start, end, 1, self._is_an_id(machine, start, end))
                for key, machine in found
                for start, end in spans.get(key, ())
                if not said.tokens[start].is_attached and not self._is_cut_off(end)
            ]
        )

    def by_kind(self, taken: Collection[int]) -> Iterator[Mention]:
        """As "pump 101", "number 2 fan" and "digger D"."""
        said = self.said
        free = (n for n, t in enumerate(said.tokens) if n not in taken and self._designates(n))
        pairs = [(kind, at) for at in free if (kind := self._kind_beside(at)) is not None]
        for kind, at in pairs[:_MOST_NUMBERS]:
            stem, designator = said.tokens[kind].stem, said.tokens[at].stem
            families = [sentence.stems_of(one)[-1] for one in self.kinds.get(stem, ())]
            rows, are_all = self.register.designated(designator, [stem, *families])
            rows += self.others.designated.get(designator, [])
            tail = [designator, *filter(None, [self._suffix(at)])]
            start, end = min(kind, at), max(kind + 1, at + len(tail))
            fitting = {one: fit for one in rows if (fit := self._fit(one, kind, tail))}
            namesakes = self._described_as([stem, *tail])
            fitting |= {one: 1 for one in namesakes if one not in fitting}
            is_clear = are_all and said.is_whole(start, end) and len(pairs) <= _MOST_NUMBERS
            for machine, fit in fitting.items():
                is_plain = is_clear and self._is_unqualified(machine, start) and kind < at
                yield self._heard(machine, start, end, fit, is_plain and not self._runs_on(end))

    def by_description(self, taken: Collection[int]) -> Iterator[Mention]:
        said = self.said
        telling = [
            n
            for n, t in enumerate(said.tokens)
            if t.word not in sentence.SMALL or self._designates(n)
        ]
        stems = [said.tokens[n].stem for n in telling]
        free = {said.tokens[n].stem: n for n in telling if n not in taken}
        if not any(stem.isalpha() for stem in free):
            return
        for machine in self.register.described(set(stems) - sentence.SMALL):
            wanted, size = list(machine.described), len(machine.described)
            starts = [n for n in range(len(stems)) if stems[n : n + size] == wanted]
            shared = {stem for stem in wanted if stem in stems}
            if starts and size > 1:
                start, end = telling[starts[0]], telling[starts[0] + size - 1] + 1
                is_plain = self._is_the_only_one(machine, start, end)
                yield self._heard(machine, start, end, 1, is_plain)
            elif places := [free[stem] for stem in shared if stem in free and stem.isalpha()]:
                score = 0.8 * len(shared) / (len(shared) + 1) + 0.1 * len(shared) / size
                yield self._heard(machine, min(places), min(places) + 1, score, is_plain=False)

    def is_a(self, machine: Machine, stem: str) -> bool:
        """Whether its family is one that this word names, as "pump" does centrifugal_pump."""
        lineage = self.families.lineage(normalise(machine.places.get("equipment_family", "")))
        return any(normalise(family) in lineage for family in self.kinds.get(stem, ()))

    def mentions_unknown_machine(self, taken: Collection[int]) -> bool:
        """Whether it seems to name a machine that was not found, as in "P-101 and 999"."""
        for at, token in enumerate(self.said.tokens):
            before = self.said.tokens[at - 1] if at else token
            if at not in taken and self._designates(at):
                is_listed = before.word in ("and", "or", "to") or set(token.gap) & set(",&+/")
                is_called = before.stem in self.kinds or before.word in _NUMBER_SIGNS
                if is_listed or is_called or (token.is_attached and not before.is_number):
                    return True
        return False

    def _heard(
        self, machine: Machine, start: int, end: int, score: float, is_plain: bool
    ) -> Mention:
        known = self.machines.setdefault(normalise(machine.name), machine)  # the register's first
        return Mention(FIELD, known.name, start, end, score, is_plain and score == 1)

    def _is_cut_off(self, end: int) -> bool:
        """FAN-12 is not in FAN-12A, though it is in FAN-12/13."""
        following = self.said.tokens[end : end + 1]
        return any(token.is_attached and token.gap != "/" for token in following)

    def _is_an_id(self, machine: Machine, start: int, end: int) -> bool:
        """Ordinary words can spell one: "at 10" is seldom AT-10."""
        said, tokens = self.said, self.said.tokens[start:end]
        if not said.is_whole(start, end) or self._suffix(end - 1):
            return False
        if all(token.is_number for token in tokens):
            return start > 0 and self.is_a(machine, said.tokens[start - 1].stem)
        if len(tokens) == 1:
            return said.written(start, end) == machine.name and not said.text.isupper()
        if all(token.is_attached for token in tokens[1:]):
            return True
        is_everyday = tokens[0].word in _NOT_KINDS or tokens[0].gap.endswith("'")
        is_qualified = len(tokens[0].word) > 2 and not self._is_unqualified(machine, start)
        return not (is_everyday or is_qualified or self._runs_on(end))

    def _runs_on(self, end: int) -> bool:
        """Whether its last token may belong to what follows, as in "the fan 12 times"."""
        following = self.said.beside(end - 1, 1)
        return following[-1:].isdecimal() or following in _COUNTED or self._is_article(end)

    def _is_article(self, end: int) -> bool:
        """The "a" of "give the pump a look"."""
        said, last = self.said, self.said.tokens[end - 1]
        is_capital = said.written(end - 1, end).isupper() and not said.text.isupper()
        follows = said.beside(end - 1, 1) not in ("", "is", "has")
        return last.word in ("a", "i") and follows and not (last.is_attached or is_capital)

    def _designates(self, at: int) -> bool:
        token = self.said.tokens[at]
        is_letter = len(token.word) == 1 and "'" not in token.gap and token.word != "i"
        return token.word.isdecimal() or (is_letter and not self._is_article(at + 1))

    def _suffix(self, at: int) -> str:
        """The B of "pump 101 B"."""
        following = self.said.beside(at, 1)
        return following if following.isalpha() and self._designates(at + 1) else ""

    def _kind_beside(self, at: int) -> int | None:
        said = self.said
        is_signed = said.beside(at, -1) in _NUMBER_SIGNS
        word = said.beside(at, -1 - is_signed)
        if word.isalpha() and (word not in _NOT_KINDS or said.tokens[at].is_attached):
            return at - 1 - is_signed
        return at + 1 if sentence.stem(said.beside(at, 1)) in self.kinds else None

    def _fit(self, machine: Machine, kind: int, tail: list[str]) -> float:
        """1 if it is of that kind and its id ends so, and less if it only may be meant."""
        token, parts = self.said.tokens[kind], [sentence.stem(part) for part in machine.parts]
        if tail[0] not in parts[1:] and parts != tail:
            return 0
        at = len(parts) - 1 - parts[::-1].index(tail[0])
        rest, letters = parts[at:], machine.parts[at - 1]
        if len(tail) > 1 and rest[1:] and rest[:2] != tail:
            return 0
        is_spelt = sentence.abbreviates(letters, token.word) or sentence.abbreviates(
            token.word, letters
        )
        has_family = bool(machine.places.get("equipment_family"))
        is_described = token.stem in machine.described
        if self.is_a(machine, token.stem) or (is_described and is_spelt and not has_family):
            return 1 if rest == tail and (letters.isalpha() or not at) else 0.9
        if is_described:
            return 0.6 + 0.2 * is_spelt
        return 0.7 if is_spelt and not (has_family and token.stem in self.kinds) else 0

    def _described_as(self, stems: list[str]) -> Iterable[Machine]:
        """P-207 may be known as "feed pump 2", whatever P-2 is."""
        rows = self.register.described_by_all(set(stems) - sentence.SMALL)
        return (one for one in rows if list(one.described[-len(stems) :]) == stems)

    def _is_unqualified(self, machine: Machine, start: int) -> bool:
        """False for "cooling pump 2", if nothing says that this pump cools."""
        before = self.said.beside(start, -1)
        own = {
            *machine.described,
            *(s for p in machine.places.values() for s in sentence.stems_of(p)),
        }
        return not before.isalpha() or before in sentence.SMALL or sentence.stem(before) in own

    def _is_the_only_one(self, machine: Machine, start: int, end: int) -> bool:
        said = self.said
        is_numbered = said.beside(end - 1, 1) and (
            self._designates(end)
            or (said.word(end) in _NUMBER_SIGNS and said.word(end + 1).isdecimal())
        )
        if is_numbered or said.tokens[start].sentence != said.tokens[end - 1].sentence:
            return False
        if not (said.is_whole(start, end) and self._is_unqualified(machine, start)):
            return False
        wanted = frozenset(machine.described)
        if wanted not in self._alike:  # sixty machines may share one description
            self._alike[wanted] = self.register.described_by_all(wanted - sentence.SMALL)
        return [one for one in self._alike[wanted] if wanted <= set(one.described)] == [machine]
