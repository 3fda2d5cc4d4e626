"""Finds readings in a sentence: a number, its unit, and the words that say what was measured."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from fragments.conditions import units
from fragments.lookup.speech import sentence
from fragments.lookup.speech.sentence import Mention, Sentence, word_set

_LONGEST_UNIT = 5  # words, as in "cubic metres per hour gauge"
_LONGEST_NUMBER = 12  # characters
_SPOKEN = (
    (r"(degrees?|deg\.?|°) ?(celsius|centigrade|c)\b|\bcentigrade\b", "°C"),
    (r"(degrees?|deg\.?|°) ?(fahrenheit|f)\b", "°F"),
    (r"\b(revs|revolutions) (per|a) minute\b|\br p m\b|\brevs$", "rpm"),
    (r" (per|an?) (?=second|sec|minute|min|hour|day|[sh]\b)", "/"),
    (r"\bcubic met(re|er)s?", "m³"),
    (r"\bnewton met(re|er)s?", "Nm"),
    (r"\bmillimet(re|er)s?", "mm"),
    (r"\bmet(re|er)s?", "m"),
    (r"\blit(re|er)s?", "L"),
    (r"\bgallons?", "gal"),
    (r"\bkilo(gram)?s?\b", "kg"),
    (r"\bkilowatts?", "kW"),
    (r"\bkilopascals?", "kPa"),
    (r"\bmillibars?", "mbar"),
    (r"\bmilliamps?", "mA"),
    (r"\bamperes?", "A"),
    (r"\bhertz", "Hz"),
    (r"\bdecibels?", "dB"),
    (r"\bper cent", "%"),
    (r"\bbars\b", "bar"),
    (r"(?<=bar|psi) (gauge|g)$", "g"),
    (r"(?<=bar|psi) abs(olute)?$", "a"),
    (r"/seconds?$", "/s"),
    (r"/minutes?$", "/min"),
)
_DEGREES = word_set("degrees degree deg °")
_ALSO_WORDS = word_set("in IN In second")
# What may stand between a reading's name and its number. "Over", "by" and "was" may not.
_LINKING = word_set(
    "is s are at of now reads reading showing shows says sitting running currently about around "
    "roughly steady holding still measures measured it minus negative the"
)
_NOT_THE_READING = word_set(
    "limit limits max maximum min minimum setpoint set target rated alarm alarms trip trips "
    "threshold design spec higher lower hotter colder warmer cooler more less above below over "
    "under up down too rise drop difference plus ish short high low"
)


@dataclass(frozen=True)
class Amount:
    start: int
    end: int
    number: str
    unit: str  # "°" for degrees of no stated scale
    is_clear: bool

    @property
    def may_be_a_tag(self) -> bool:
        """As the 101 A of "pump 101 A" may."""
        return len(self.unit) <= 1 and self.unit not in ("%", "°")


def amounts(said: Sentence) -> list[Amount]:
    found: list[Amount] = []
    for at, token in enumerate(said.tokens):
        if not token.is_number or (found and at < found[-1].end):
            continue
        unit, unit_ends = _unit(said.text[token.end : token.end + 60])
        end = at + 1 + sum(t.start < token.end + unit_ends for t in said.tokens[at + 1 :])
        is_negative = bool(re.search(r"(^|[\s:=(])-$", token.gap)) and not token.is_attached
        sign = "-" * (is_negative or said.beside(at, -1) in ("minus", "negative"))
        number = re.sub(r",(?=\d{3}\b)", "", token.word).replace(",", ".")
        is_muddled = token.spoken and (token.spoken.is_joined or not token.spoken.is_clear)
        is_odd = re.search(r"[<>≤≥±+~]|-\s", token.gap) or token.is_attached
        is_clear = not (
            is_muddled
            or is_odd
            or len(number) > _LONGEST_NUMBER
            or "," in token.word
            or number.count(".") > 1
        )
        found.append(Amount(at, end, sign + number, unit, is_clear))
    return found


def readings(
    said: Sentence, found: list[Amount], ranges: Mapping[str, list[str]], taken: Collection[int]
) -> Iterator[Mention]:
    """`ranges` has the units in which fragments test each reading. `taken` has names' tokens."""
    last_end = 0
    for amount in (one for one in found if one.start not in taken):
        sentence = said.tokens[amount.start].sentence
        nearby = [n for n in range(last_end, amount.start) if said.tokens[n].sentence == sentence]
        following = [n for n in said.clause(amount.start) if n >= amount.end]
        is_last = not any(said.tokens[n].is_number and n not in taken for n in following)
        nearby = [*nearby[-8:], *following[: 2 * is_last]]
        last_end = amount.end
        heard = [
            one
            for name, tested_in in ranges.items()
            for one in _as_reading(said, amount, name, tested_in, nearby, taken)
        ]
        best = max((one.score for one in heard), default=0)
        yield from (one for one in heard if one.score == best)


def _as_reading(
    said: Sentence,
    amount: Amount,
    name: str,
    tested_in: list[str],
    nearby: list[int],
    taken: Collection[int],
) -> Iterator[Mention]:
    wanted = sentence.stems_of(name)
    places = [n for n in nearby if any(_is_called(said.tokens[n].stem, w) for w in wanted)]
    share = sum(any(_is_called(said.tokens[n].stem, w) for n in places) for w in wanted)
    unit = amount.unit
    if unit == "°":
        unit = next((one for one in tested_in if _kind(one).startswith("temperature")), "°")
    fits = _kind(unit) in map(_kind, tested_in)
    if not (share or (unit and fits)):
        return
    value = f"{amount.number} {unit}".strip()
    if share < len(wanted) or not wanted:
        score = 0.3 + 0.2 * fits + 0.3 * share / max(len(wanted), 1)
        if fits or not unit or tested_in == [""]:
            yield Mention(name, value, amount.start, amount.end, score, is_plain=False)
        return
    start = min(places[0], amount.start)
    between = {said.word(n) for n in range(start, amount.start) if n not in {*places, *taken}}
    before, after = said.beside(start, -1), said.beside(amount.end - 1, 1)
    is_plain = (
        amount.is_clear
        and fits
        and unit == amount.unit
        and places[-1] < amount.start
        and between - {"on", "in"} <= _LINKING
        and (
            not before or before in sentence.SMALL or start - 1 in taken
        )  # not another's, as "air"
        and not {before, after} & _NOT_THE_READING
        and not _runs_on(said, amount)
    )
    yield Mention(name, value, start, amount.end, 1, is_plain)


def _runs_on(said: Sentence, amount: Amount) -> bool:
    """As in "70 to 80", "5 bar 2", "2 °C an hour", or a unit that Metis does not know."""
    following = [said.word(amount.end + step) for step in (0, 1)]
    if following[0] in ("per", "an", "a", "every") or following[0][-1:].isdecimal():
        return True
    if following[0] in ("to", "and", "then") and following[1][-1:].isdecimal():
        return True
    is_unit = amount.end < len(said.tokens) and said.tokens[amount.end].is_attached
    after = said.beside(amount.end - 1, 1)
    return is_unit or bool(not amount.unit and after and after not in sentence.SMALL)


def _unit(rest: str) -> tuple[str, int]:
    """The longest unit with which some text begins, and where that ends."""
    ends = [found.end() for found in re.finditer(r"[^\s,;!?]*[^\s,;!?.:]", rest)]
    for end in reversed(ends[:_LONGEST_UNIT]):
        written = spelling = " ".join(rest[:end].split())
        if re.search(r"(^| )\d", written):
            continue
        for pattern, symbol in _SPOKEN:
            spelling = re.sub(pattern, symbol, spelling, flags=re.IGNORECASE)
        is_one_word = " " not in spelling
        if is_one_word and written not in _ALSO_WORDS and units.find_unit(spelling):
            return spelling, end
        if written.lower() in _DEGREES:
            return "°", end
    return "", 0


def _kind(unit: str) -> str:
    return found.kind if (found := units.find_unit(unit)) else unit


def _is_called(said: str, wanted: str) -> bool:
    short, long = sorted((said, wanted), key=len)
    return short == long or (short in ("temp", "vib", "press", "amb") and long.startswith(short))
