"""Weighs all that was heard in a sentence, and decides which values are beyond doubt."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

from fragments.conditions.vocabulary import Vocabulary, normalise
from fragments.lookup.speech import measurements
from fragments.lookup.speech.doubts import Doubts
from fragments.lookup.speech.equipment import FIELD, Equipment, Machine, OtherIds, Register
from fragments.lookup.speech.phrases import Phrases, outermost
from fragments.lookup.speech.sentence import Mention, Sentence

MOST_CANDIDATES = 5
_RIVAL = 0.75  # the score from which another value keeps one from being sure
_ONE_WORD = 0.5  # the most that a description scores when one of its words is said


@dataclass(frozen=True)
class ParsedSituation:
    sure: dict[str, str]
    candidates: dict[str, list[str]]
    machines: Mapping[str, Machine]  # by normalised id


class SituationParser:
    """Holds one edition of a workspace's names, ready for any number of sentences."""

    def __init__(
        self,
        spellings: Mapping[str, Mapping[str, str]],
        units: Mapping[str, list[str]],
        vocabulary: Vocabulary,
        register: Register,
    ) -> None:
        self.units, self.vocabulary, self.register = units, vocabulary, register
        self.phrases = Phrases({name: some for name, some in spellings.items() if name != FIELD})
        self.other_ids = OtherIds(spellings.get(FIELD, {}))

    def understand(self, text: str) -> ParsedSituation:
        said = Sentence(text)
        families = self.vocabulary["equipment_family"]
        search = Equipment(said, self.register, self.other_ids, self.phrases, families)
        heard, mentions_unknown_machine = self._hear(said, search)
        doubts = self._doubts(said, search, [one for one in heard if one.score >= _RIVAL])
        by_field: dict[str, list[Mention]] = defaultdict(list)
        for one in heard:
            if not doubts.is_denied(one):
                is_plain = one.is_plain and doubts.is_stated(one) and _is_alone(one, heard)
                by_field[one.field].append(replace(one, is_plain=is_plain))

        sure = self._sure(said, search, by_field, mentions_unknown_machine)
        known = search.machines[normalise(sure[FIELD])].places if FIELD in sure else {}
        candidates = {
            name: self._ranked(some, sure, search.machines)
            for name, some in by_field.items()
            if some and name not in sure and not known.get(name)
        }
        return ParsedSituation(sure, candidates, search.machines)

    def _hear(self, said: Sentence, search: Equipment) -> tuple[list[Mention], bool]:
        """Each kind of name takes its tokens before the next looks at what is left."""
        amounts = measurements.amounts(said)
        measured = {n for a in amounts if not a.may_be_a_tag for n in range(a.start, a.end)}
        ids = search.by_id(measured)
        values = [one for one in self.phrases.named(said) if one.end - 1 not in measured]
        taken = _tokens_of([*ids, *values]) | measured
        # "Pump 2" may spell one machine's id and be what people call another.
        worded = [one for one in ids if len(said.word(one.start)) > 2 and _is_spaced(said, one)]
        kinds = list(search.by_kind(taken - _tokens_of(worded)))
        described = list(search.by_description(_tokens_of([*ids, *kinds]) | measured))
        machines = [*ids, *kinds, *described]
        whole = outermost([*values, *(one for one in machines if one.score >= _RIVAL)])
        named = _tokens_of(whole)
        readings = list(measurements.readings(said, amounts, self.units, named))
        spoken_for = named | measured | _tokens_of(one for one in readings if one.score == 1)
        vague = [one for one in machines if one.score < _RIVAL]
        mentions_unknown_machine = search.mentions_unknown_machine(spoken_for)
        vague = [
            one
            for one in vague
            if len(one.span) > 1
            or not (
                one.start in spoken_for or (mentions_unknown_machine and one.score <= _ONE_WORD)
            )
        ]
        resembled = self.phrases.resembled(said, spoken_for)
        return [*whole, *readings, *vague, *resembled], mentions_unknown_machine

    def _sure(
        self,
        said: Sentence,
        search: Equipment,
        by_field: dict[str, list[Mention]],
        mentions_unknown_machine: bool,
    ) -> dict[str, str]:
        """The settled values, less those that the machine named throws into doubt."""
        sure = {
            name: value
            for name, some in by_field.items()
            if some and (value := self._settled(some))
        }
        if FIELD in sure:
            machine = search.machines[normalise(sure[FIELD])]
            for name in self._at_odds(machine, by_field):
                sure.pop(name, None)
                sure.pop(FIELD, None)
            if mentions_unknown_machine or self._names_another_kind(
                said, search, machine, by_field[FIELD]
            ):
                sure.pop(FIELD, None)
                sure.pop("equipment_family", None)
        elif any(one.score >= _RIVAL for one in by_field[FIELD]):
            meant = [search.machines[normalise(one.value)] for one in by_field[FIELD]]
            for name, value in list(sure.items()):
                if not any(self._agrees(machine, name, value) for machine in meant):
                    del sure[name]
        if FIELD not in sure and len({one.start for one in by_field[FIELD] if one.score == 1}) > 1:
            # With two machines named, nothing says which of them the rest is about.
            sure = {name: sure[name] for name in sure.keys() & {"shift_pattern", "role", "site"}}
        return sure

    def _doubts(self, said: Sentence, search: Equipment, heard: list[Mention]) -> Doubts:
        ids = (normalise(one.value) for one in heard if one.field == FIELD)
        described = {stem for key in ids for stem in search.machines[key].described}
        familiar = {
            at
            for at, token in enumerate(said.tokens)
            if token.stem in described or self.phrases.has_word(token)
        }
        named = _tokens_of(one for one in heard if one.is_plain or one.field == FIELD)
        return Doubts(said, named, familiar)

    def _settled(self, some: list[Mention]) -> str | None:
        """The one value that was plainly stated, if every rival is only a wider name for it."""
        terms = self.vocabulary[some[0].field]
        rivals = [one for one in some if one.score >= _RIVAL or one.field in self.units]
        if some[0].field in self.units:
            return rivals[0].value if len(rivals) == 1 and rivals[0].is_plain else None
        meant = {terms.canonical(normalise(one.value)) for one in rivals}
        for one in rivals:
            if one.is_plain and meant <= terms.lineage(normalise(one.value)):
                return one.value
        return None

    def _at_odds(self, machine: Machine, by_field: Mapping[str, list[Mention]]) -> list[str]:
        """The fields in which the speaker and the register differ about this machine."""
        return [
            name
            for name in machine.places
            for one in by_field.get(name, ())
            if one.score == 1 and not self._agrees(machine, name, one.value)
        ]

    def _agrees(self, machine: Machine, name: str, value: str) -> bool:
        terms, place = self.vocabulary[name], normalise(machine.places.get(name, ""))
        return not place or terms.canonical(normalise(value)) in terms.lineage(place)

    def _names_another_kind(
        self, said: Sentence, search: Equipment, machine: Machine, mentions: list[Mention]
    ) -> bool:
        """As in "P-101 tripped and the fan is stalling"."""
        own = _tokens_of(one for one in mentions if one.value == machine.name)
        return any(
            token.stem in self.phrases.kinds and not search.is_a(machine, token.stem)
            for at, token in enumerate(said.tokens)
            if at not in own and machine.places.get("equipment_family")
        )

    def _ranked(
        self, some: list[Mention], sure: Mapping[str, str], machines: Mapping[str, Machine]
    ) -> list[str]:
        def rank(one: Mention) -> tuple[int, float, int, str]:
            machine = machines.get(normalise(one.value)) if one.field == FIELD else None
            misplaced = sum(not self._agrees(machine, *said) for said in sure.items() if machine)
            return misplaced, -one.score, one.start, one.value

        best = max(one.score for one in some)
        ordered = (one.value for one in sorted(some, key=rank) if one.score > best * 0.6)
        return list(dict.fromkeys(ordered))[:MOST_CANDIDATES]


def _tokens_of(heard: Iterable[Mention]) -> set[int]:
    return {at for one in heard for at in one.span}


def _is_spaced(said: Sentence, one: Mention) -> bool:
    return len(one.span) > 1 and not said.tokens[one.start + 1].is_attached


def _is_alone(one: Mention, heard: list[Mention]) -> bool:
    """False where the very same words are a value of another field too, as startup may be."""
    return not any(o.span == one.span and o.field != one.field and o.score == 1 for o in heard)
