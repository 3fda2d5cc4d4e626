"""Finds the plant's names in a sentence.

It reads words, not meaning, and leaves the meaning to the caller, which is a language model. So it
is sure only of what has a fixed form: a machine's name, and a reading with its name and unit.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches

from fragments.conditions import units
from fragments.conditions.vocabulary import normalise
from fragments.lookup.known_names import KnownNames
from fragments.lookup.name_index import SMALL, Machine, RegisterSearch, outline, stems_of, words_of

MACHINE, FAMILY = "equipment_id", "equipment_family"
_LONGEST_NAME = 4  # words
_MOST_SEARCHED = 4  # phrases such as "pump 101"
_MOST_RESPELT = 40  # words

_WORD = re.compile(r"(?<!\w')\b\w+(?:[-./]\w+)*")  # 10-P-101A is one word
_CLAUSE_END = re.compile(r"[,;!?()\n]|[.:-]\s")
_DOUBTING = re.compile(
    r"(?i)\b(a?n?other|spare|standby|twin|swapped|instead|sorry|think|maybe|or)\b"
)

# A machine is not sure if its clause points away from it, or its name may go on.
_ELSEWHERE = re.compile(r"(?i)(\b(not?|like|than|next|near|beside|behind|by|from|except)|n't)\b")
_GOES_ON = re.compile(r" (?!a |I )\w\b|(?i: (is )?(fine|ok|okay)\b)")
# A name with a space may be part of another phrase, as in "grease pump 2" or "the fan 12 times".
_LEADING = re.compile(r"(?i)(^|\b(on|of|at|in|for|is|s|and|but|check))\W*$")
_COUNTED = re.compile(r"(?i) (\d|(of|times|weeks|hundred|thousand|point)\b)")
_DIVIDED = re.compile(r"(?i)[,;!?\n]|(?<!no)[.:] ")
_LETTER = r"(?!a |I )[^\W\d_]"
_NUMBERED = re.compile(
    rf"\b([^\W\d_]+) (?i:(?:number|no|nr)\.? ?|#)?(\d+(?: ?{_LETTER})?|{_LETTER})\b(?![-./]\w)"
)
# A number that may be another machine's, once "|" has replaced the names that were found.
_STRAY = re.compile(r"(?i)[a-z][-./]?\d|(\|,|\b(and|to)) \d")

_TEENS = "ten eleven twelve thirteen fourteen fifteen sixteen seventeen eighteen nineteen"
_UNITS = f"zero one two three four five six seven eight nine {_TEENS}".split()
_TENS = ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety")
_NUMBERS = dict(zip((*_UNITS, *_TENS, "oh"), (*range(20), *range(20, 100, 10), 0), strict=True))
_GROUP = rf"(?:(?:{'|'.join(_TENS)})[ -](?:{'|'.join(_UNITS[1:10])})|{'|'.join(_NUMBERS)})\b"
_SPOKEN = re.compile(rf"\b(?!oh\b){_GROUP}(?: {_GROUP})*", re.IGNORECASE | re.ASCII)

_AMOUNT = re.compile(
    r"(?<![\w.,/-])(?P<number>-?[0-9]{1,9}(?:\.[0-9]{1,9})?)(?![.,]?\d)"
    r" ?(?P<unit>(?!in\b|of\b)[^\s\d,;!?)][^\s,;!?)]*(?<![.:]))?"
)
_NOT_NOW = re.compile(r"(?i)\b(was|were|had|yesterday|earlier|ago|last|will|when|if|might)\b")
# What may stand before a plain reading, between its name and its number, and after its unit.
_BEFORE = r"(?:^|[,;.\n]|\b(?:and|but|with)|\d[a-z]?(?:'s|:)?)\s*(?:the )?$"
_BETWEEN = r"(?: (?:on|of) \S+\d)?(?:'s|:| ?=| is| at| of| reads)?(?: now| at| about)? ?$"
_AFTER = r"\s*(?:$|[,;!\n]|\.(?!\S)|(?:and|but) \D|on \S+\d)"


def _in_digits(text: str, between: str) -> str:
    """Speech recognition writes the tag 101 as "one oh one". `between` joins such groups."""

    def digits(spoken: re.Match[str]) -> str:
        groups = (re.split("[ -]", group) for group in re.findall(_GROUP, spoken[0].lower()))
        return between.join(str(sum(map(_NUMBERS.__getitem__, group))) for group in groups)

    return _SPOKEN.sub(digits, text)


def _unit(amount: re.Match[str] | None) -> units.Unit | None:
    return units.find_unit(amount["unit"]) if amount and amount["unit"] else None


@dataclass(frozen=True)
class Naming:
    machine: Machine
    span: range  # of characters
    is_plain: bool  # whether those could hardly stand for anything else


class Lexicon:
    """One edition of a workspace's names, indexed for any number of sentences."""

    def __init__(self, names: KnownNames) -> None:
        self.names, self.register = names, RegisterSearch(names.workspace_id)
        self.ids = {outline(words_of(key)): one for key, one in names.spellings(MACHINE).items()}
        self.families: dict[str, set[str]] = defaultdict(set)  # from "pump" to the kinds of pump
        for spelling, family in names.spellings(FAMILY).items():
            self.families["".join(stems_of(spelling)[-1:])].add(normalise(family))
        self.values: dict[str, list[tuple[str, str, frozenset[str]]]] = defaultdict(list)
        for field in sorted(names.field_names - {MACHINE}):
            for spelling, value in names.spellings(field).items():
                stems = frozenset(stems_of(spelling))
                for one in stems - SMALL or stems:
                    self.values[one].append((field, value, stems))
        self.readings = {
            name: re.compile(rf"(?i)\b{'[ _-]'.join(words_of(name))}(?:erature)?{_BETWEEN}")
            for name in names.units
        }

    def values_with(self, stems: Iterable[str]) -> set[tuple[str, str, frozenset[str]]]:
        """The field, the value and the stems of each spelling that has one of these stems."""
        return {one for word in stems for one in self.values.get(word, ())}

    def is_in(self, machine: Machine, field: str, values: Iterable[str]) -> bool:
        terms = self.names.vocabulary[field]
        return not terms.lineage(normalise(machine.places[field])).isdisjoint(values)

    def is_a(self, machine: Machine, kind: str) -> bool:
        return self.is_in(machine, FAMILY, self.families[kind])


class Sentence:
    def __init__(self, text: str, lexicon: Lexicon) -> None:
        text = unicodedata.normalize("NFKC", text).replace("\u2019", "'")
        self.written = re.sub("[\u2010-\u2013\u2212]", "-", re.sub(r"[^\S\n]+", " ", text.strip()))
        self.text = _in_digits(self.written, "")
        self.lexicon, self.register = lexicon, lexicon.register
        found = [*self._by_name(), *self._by_kind()]
        spans = [set(span) for span in {one.span for one in found}]
        self.namings = [one for one in found if not any(set(one.span) < span for span in spans)]
        # The article "a" is not the A of "shift A".
        free = re.sub(r"\ba ", "", self._without(one for one in self.namings if one.is_plain))
        self.stems = set(stems_of(free))

    def _without(self, namings: Iterable[Naming]) -> str:
        taken = {at for one in namings for at in one.span}
        return "".join("|" if at in taken else letter for at, letter in enumerate(self.text))

    def sure_machine(self) -> Machine | None:
        """The registered machine that the sentence names, if nothing in it points to another."""
        plain = [one.machine for one in self.namings if one.is_plain and one.machine.places]
        if not plain or {one.machine for one in self.namings} != {plain[0]}:
            return None
        machine, rest, lexicon = plain[0], self._without(self.namings), self.lexicon
        kinds = lexicon.families.keys() & stems_of(rest) if machine.places[FAMILY] else set()
        numbered = {kind for found in _NUMBERED.finditer(rest) for kind in stems_of(found[1])}
        is_doubtful = (
            _DOUBTING.search(rest)
            or _STRAY.search(_AMOUNT.sub(lambda found: "" if _unit(found) else found[0], rest))
            or any(kind in numbered or not lexicon.is_a(machine, kind) for kind in kinds)
            or any(
                machine.places.get(field) and not lexicon.is_in(machine, field, [normalise(value)])
                for field, value, stems in lexicon.values_with(self.stems)
                if stems <= self.stems and field != FAMILY
            )
        )
        return None if is_doubtful else machine

    def machines(self) -> list[Machine]:
        """All that may be meant, likeliest first. Descriptions count if no name is plain."""
        found = [one.machine for one in self.namings]
        if not any(one.is_plain for one in self.namings):
            described = {m: {*stems_of(m.description)} for m in self.register.described(self.stems)}
            most = max((len(own & self.stems) for own in described.values()), default=0)
            # One word of three would offer any few of all the pumps.
            best = (one for one, own in described.items() if len(own & self.stems) == most)
            found += [one for one in best if most > 1 or (len(described[one]) < 3 and not found)]

        def places_said(machine: Machine) -> int:
            return sum({*stems_of(one)} <= self.stems for one in machine.places.values() if one)

        return sorted(dict.fromkeys(found), key=places_said, reverse=True)

    def _by_name(self) -> Iterator[Naming]:
        """By an id or an alias, in any spelling."""
        spans = defaultdict(list, {outline(words_of(self.written)): [range(len(self.text))]})
        words = list(_WORD.finditer(self.text))
        for at, first in enumerate(words):
            for last in words[at : at + _LONGEST_NAME]:
                if (name := self.text[first.start() : last.end()]) != "a":
                    spans[outline(words_of(name))].append(range(first.start(), last.end()))
        known = {key: Machine(self.lexicon.ids[key]) for key in spans if key in self.lexicon.ids}
        rows = defaultdict(list)
        for row in self.register.outlined({*spans, *(outline(m.parts) for m in known.values())}):
            rows[outline(row.parts)].append(row)
        for key, some in spans.items():
            found = rows[key]
            if not found and key in known:
                found = rows[outline(known[key].parts)] or [known[key]]
            exact = [one for one in found if one.name == self.written]  # P-1 beside P-01
            yield from (Naming(m, s, self._is_plain(s)) for m in exact or found for s in some)

    def _by_kind(self) -> Iterator[Naming]:
        """As "pump 101", "pump no. 310 B" and "digger D"."""
        families = self.lexicon.families
        phrases = ((found, "".join(stems_of(found[1]))) for found in _NUMBERED.finditer(self.text))
        for found, kind in [one for one in phrases if one[1] in families][:_MOST_SEARCHED]:
            span, tail = range(*found.span()), stems_of(found[2])
            kinds = [kind, *(last for one in families[kind] for last in stems_of(one)[-1:])]
            rows, are_all = self.register.designated(tail[0], kinds)
            rows += self.register.outlined(tail[:1])  # an id that is only a letter
            for row in (one for one in rows if self.lexicon.is_a(one, kind)):
                is_whole = stems_of(row.name)[-len(tail) :] == tail
                if is_whole or len(tail) == 1:
                    yield Naming(row, span, are_all and is_whole and self._is_plain(span))
            # P-207 may be known as "feed pump 2", whatever P-2 is.
            for row in self.register.described_by_all({kind, *tail} - SMALL):
                if stems_of(row.description)[-len(tail) - 1 :] == (kind, *tail):
                    yield Naming(row, span, is_plain=False)

    def _is_plain(self, span: range) -> bool:
        name, after = self.text[span.start : span.stop], self.text[span.stop :]
        if name == self.text:
            return True
        clause, words = _CLAUSE_END.split(self.text[: span.start])[-1], words_of(name)
        if len(words) == 1 or all(map(str.isdecimal, words)):
            return False  # the B of "B shift", or a date
        is_an_amount = _unit(_AMOUNT.match(f"1{after}"))
        is_apart = _LEADING.search(clause) and not (
            is_an_amount or words[0] in SMALL or _COUNTED.match(after) or _DIVIDED.search(name)
        )
        is_doubtful = _ELSEWHERE.search(clause) or _GOES_ON.match(after)
        return not is_doubtful and bool(is_apart or " " not in name)

    def values(self) -> dict[str, list[str]]:
        """For each field, the values of which half the words are said, likeliest first."""
        unknown = [one for one in sorted(self.stems) if len(one) > 3 and one.isalpha()]
        near = set(self.stems)
        for word in unknown[:_MOST_RESPELT]:
            alike = [one for one in self.lexicon.values if one[:2] == word[:2] and len(one) > 3]
            near.update(one for one in alike if one.startswith(word) or word.startswith(one))
            near.update(get_close_matches(word, alike, n=2, cutoff=0.82))
        said: dict[str, dict[str, tuple[float, frozenset[str]]]] = defaultdict(dict)
        for field, value, stems in self.lexicon.values_with(near):
            shared, share = stems & near, len(stems & near) / len(stems)
            # Neither "line" nor "3" is enough for line_3.
            is_numbered = any(len(one) == 1 or one.isdecimal() for one in stems)
            is_enough = share >= (1 if is_numbered else 0.5)
            if is_enough and share > said[field].get(value, (0,))[0]:
                said[field][value] = share, shared
        # A value gives way to one that fits the same words better, as low_load does to "high load".
        return {
            field: [
                value
                for value, (share, shared) in sorted(found.items(), key=lambda v: (-v[1][0], v[0]))
                if not any(shared <= more and share < better for better, more in found.values())
            ]
            for field, found in sorted(said.items())
            if found
        }

    def readings(self) -> Iterator[tuple[str, str, bool]]:
        """Each reading that an amount may be, with that amount and whether it is stated plainly."""
        text = re.sub(r"(?i) ?\bdeg(?:rees?)?\.? (?=[cf]\b|celsius|fahr)", " ", self.written)
        text = re.sub(r"(?<=\d) point (?=\d)", ".", _in_digits(text, " "))
        text, start = re.sub(r"(?i)\bminus (?=\d)", "-", text), 0
        is_now = not (_DOUBTING.search(text) or _NOT_NOW.search(text))
        for amount in _AMOUNT.finditer(text):
            unit = _unit(amount)
            value = f"{amount['number']} {amount['unit']}" if unit else amount["number"]
            before, after = text[start : amount.start()], text[amount.end() :]
            start = amount.end() if unit else amount.end("number")
            fitting, named = [], []
            for name, pattern in self.lexicon.readings.items():
                tested_in = filter(None, map(units.find_unit, self.lexicon.names.units[name]))
                fits = unit is not None and unit.kind in {one.kind for one in tested_in}
                if (fits or not unit) and (called := pattern.search(before)):
                    is_led = re.search(_BEFORE, before[: called.start()], re.IGNORECASE)
                    is_ended = re.match(_AFTER, after, re.IGNORECASE)
                    named.append((name, value, all((fits, is_now, is_led, is_ended))))
                elif fits:
                    fitting.append((name, value, False))
            yield from named or fitting
