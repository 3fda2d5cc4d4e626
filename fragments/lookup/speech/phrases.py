"""Finds a workspace's terms and other known values in a sentence."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from difflib import get_close_matches

from fragments.conditions import fields
from fragments.lookup.speech import doubts, sentence
from fragments.lookup.speech.sentence import Mention, Sentence, Token, word_set

LONGEST = 8  # tokens
_MOST_SHARING_A_WORD = 300
_MOST_RESPELT = 12

# The word that says which field is meant, as in "line 3" and "night shift".
LABELS = {
    "site": word_set("site plant"),
    "area": word_set("area"),
    "line": word_set("line"),
    "product_family": word_set("product making"),
    "material_lot": word_set("lot batch"),
    "operating_mode": word_set("mode"),
    "shift_pattern": word_set("shift shifts"),
}
_NEED_A_LABEL = ("shift_pattern", "material_lot", "line", "site")
# Alone, each could be said of anything.
_VAGUE = sentence.SMALL | word_set(
    "high low medium normal hot cold warm cool wet dry full empty half open closed fast slow new "
    "old good bad main north south east west upper lower left right front back first second "
    "manual auto hand start stop run running work working test check change load light heavy "
    "true false yes none other general standard rough smooth steady clean"
)
_AMBIGUOUS = doubts.OVER | doubts.DENYING | doubts.ANOTHER_TIME  # as in "the leak has stopped"
_DETERMINERS = word_set("a an the this that my our your")


@dataclass(frozen=True)
class Phrase:
    field: str
    value: str
    words: tuple[str, ...]
    stems: tuple[str, ...]


class Phrases:
    def __init__(self, spellings: Mapping[str, Mapping[str, str]]) -> None:
        """Takes, for each field, a map from each spelling to its value."""
        self._whole: dict[str, list[Phrase]] = defaultdict(list)
        self._with_stem: dict[str, list[Phrase]] = defaultdict(list)
        self.kinds: dict[str, set[str]] = defaultdict(set)  # from "pump" to the families of pump
        for field, values in spellings.items():
            for spelling, value in values.items():
                parts = tuple("no" if w == "not" else w for w in sentence.words_of(spelling))
                if not parts:
                    continue
                phrase = Phrase(field, value, parts, tuple(map(sentence.stem, parts)))
                for key in {" ".join(phrase.stems), sentence.outline(parts)}:
                    self._whole[key].append(phrase)
                for stem in set(phrase.stems) - sentence.SMALL - LABELS.get(field, set()):
                    self._with_stem[stem].append(phrase)
                if field == "equipment_family":
                    self.kinds[phrase.stems[-1]].add(value)
        self._by_initial: dict[str, list[str]] = defaultdict(list)
        for stem in filter(str.isalpha, self._with_stem):
            self._by_initial[stem[0]].append(stem)

    def has_word(self, token: Token) -> bool:
        return token.stem in self._with_stem and token.word not in _VAGUE

    def named(self, said: Sentence) -> list[Mention]:
        """The values that are said in full, less any that is part of a longer one."""
        found = []
        for start, end in said.stretches(LONGEST):
            tokens = said.tokens[start:end]
            keys = {" ".join(t.stem for t in tokens), sentence.outline(t.word for t in tokens)}
            for phrase in dict.fromkeys(
                p for key in sorted(keys) for p in self._whole.get(key, ())
            ):
                is_labelled = _is_labelled(said, phrase.field, start, end)
                if is_labelled or not all(t.is_number or t.word in sentence.SMALL for t in tokens):
                    is_plain = said.is_whole(start, end) and _is_plain(said, phrase, start, end)
                    found.append(Mention(phrase.field, phrase.value, start, end, 1, is_plain))
        return outermost(found)

    def resembled(self, said: Sentence, taken: Collection[int]) -> Iterator[Mention]:
        """The values of which some words are said, in any order, or misspelt."""
        places = {t.stem: n for n, t in enumerate(said.tokens) if n not in taken}
        near = {known: places[stem] for stem, known in self._respelt(places)} | places
        sharing = (self._with_stem.get(stem, [])[:_MOST_SHARING_A_WORD] for stem in near)
        for phrase in dict.fromkeys(phrase for some in sharing for phrase in some):
            telling = [s for s in phrase.stems if s == "no" or s not in sentence.SMALL]
            shared = [stem for stem in telling if stem in near]
            numbers = {stem for stem in telling if stem.isdecimal()}
            is_vague = all(s.isdecimal() or said.word(near[s]) in _VAGUE for s in shared)
            if not numbers <= set(shared) or (is_vague and len(shared) < max(len(telling), 2)):
                continue
            share = sum(1 if stem in places else 0.8 for stem in shared) / len(telling)
            if share > 0.3:
                at = min(near[stem] for stem in shared)
                yield Mention(phrase.field, phrase.value, at, at + 1, 0.9 * share, is_plain=False)

    def _respelt(self, stems: Collection[str]) -> Iterator[tuple[str, str]]:
        unknown = [s for s in stems if len(s) > 3 and s not in self._with_stem and s not in _VAGUE]
        for stem in unknown[:_MOST_RESPELT]:
            alike = [known for known in self._by_initial.get(stem[0], ()) if len(known) > 3]
            rooted = [known for known in alike if _share_a_root(known, stem)]
            for known in rooted or get_close_matches(stem, alike, n=2, cutoff=0.82):
                yield stem, known


def outermost(found: list[Mention]) -> list[Mention]:
    spans = {(one.start, one.end) for one in found}
    return [
        one
        for one in found
        if not any(s <= one.start and one.end <= e and e - s > len(one.span) for s, e in spans)
    ]


def _share_a_root(one: str, other: str) -> bool:
    """As noise and noisy do, or vibrating and vibration."""
    short, long = sorted((one, other), key=len)
    return long.startswith(short) and len(long) - len(short) <= 4


def _is_labelled(said: Sentence, field: str, start: int, end: int) -> bool:
    """For a reading, the label is its own name, as in "the colour is dark"."""
    if field in fields.NAMED:
        beside = {said.beside(start, -1), said.beside(end - 1, 1) if end - start > 1 else ""}
        if not said.tokens[start].is_number:
            beside.add(said.beside(end - 1, 1))
        return not beside.isdisjoint(LABELS.get(field, ()))
    name, at = sentence.stems_of(field), start - (said.beside(start, -1) in ("is", "looks", "s"))
    return tuple(token.stem for token in said.tokens[max(at - len(name), 0) : at]) == name


def _is_plain(said: Sentence, phrase: Phrase, start: int, end: int) -> bool:
    before, after, first = said.beside(start, -1), said.beside(end - 1, 1), said.word(start)
    last, meant = said.word(end - 1), phrase.words[-1]
    spelt = sentence.outline(token.word for token in said.tokens[start:end])
    if len(spelt) < len(sentence.outline(phrase.words)):
        return False  # "dig" is not yet digging
    if last == "a" and said.written(end - 1, end) != "A":
        return False  # "give the line a minute"
    if last.endswith("ed") and last != meant and before not in ("is", "has", "s"):
        return False  # "it leaked" may be over
    if after[-1:].isdecimal() and last.isdecimal():
        return False
    if phrase.field == "role":
        leading = " ".join(token.word for token in said.tokens[max(start - 3, 0) : start])
        return f" {leading}".endswith(
            tuple(f" i {m} {d}" for m in ("m", "am") for d in _DETERMINERS)
        )
    if _is_labelled(said, phrase.field, start, end):
        return True
    if phrase.field not in fields.NAMED:
        return False
    if end - start > 1 or len(phrase.words) > 1:
        return True
    if phrase.field in _NEED_A_LABEL:
        return phrase.field == "shift_pattern" and before == "on" and last.endswith("s")
    if phrase.field in ("area", "product_family"):
        return before in ("in", "at", "running") and first not in _VAGUE
    is_an_order = after in _DETERMINERS and not last.endswith("ing")  # "crack the valve open"
    return not (is_an_order or {first, meant} & _VAGUE or first in _AMBIGUOUS)
