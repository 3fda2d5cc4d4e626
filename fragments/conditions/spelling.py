"""The ways in which one name gets written: other separators, endings, word order and typos.

Everything here is too loose to serve on. It is only for not ruling an exclusion out.
"""

import json
import re
import unicodedata
from functools import cache, lru_cache
from itertools import product

from fragments.conditions.units import Quantity
from fragments.conditions.vocabulary import loosely, normalise

_WORD = re.compile(r"\d+|[^\W\d_]+")
_ENDING = re.compile(r"(?<=...)(ing|ed|es|s|e)$")
_BETWEEN_ITEMS = re.compile(r"[,;|/+&:=()\[\]{}\"'\n]|\s(?:or|and)\s", re.IGNORECASE)
_LOOKALIKES = str.maketrans("oli", "011")
_STROKED = str.maketrans("łøđı", "lodi")  # which Unicode does not take apart
_MOST_WORDS_REJOINED = 5


@lru_cache(maxsize=2_048)
def words(value: str) -> tuple[str, ...]:
    """The runs of letters and of digits in a normalised value, without accents."""
    letters = unicodedata.normalize("NFKD", value)
    return tuple(_WORD.findall("".join(c for c in letters if not unicodedata.combining(c))))


def however_accented(value: str) -> str:
    """A pattern that finds a normalised value in any text, whatever its case and accents.

    It lists each letter's forms, since SQLite and PostgreSQL fold neither in the same way.
    """
    forms = _letter_forms()
    return "".join(
        f"(?:{'|'.join(forms[part])})[\u0300-\u036f]*" if part in forms else re.escape(part)
        for part in re.findall("ss|.", _unaccented(value))
    )


@cache
def _letter_forms() -> dict[str, list[str]]:
    forms: dict[str, list[str]] = {"_": ["[ _-]+"], "ss": ["[sSśŚšŠ]{2}"]}
    for letter in filter(str.isalpha, map(chr, [*range(0x530), *range(0x1E00, 0x1F00)])):
        forms.setdefault(_unaccented(letter.casefold()), []).append(letter)
    return forms


def _unaccented(text: str) -> str:
    letters = unicodedata.normalize("NFD", text).translate(_STROKED)
    return "".join(c for c in letters if not "\u0300" <= c <= "\u036f")


def is_respelling(one: str, other: str) -> bool:
    """Whether only separators, accents or leading zeros differ, as in P-101 and p0101."""
    return outline(one) == outline(other) != ()


def resembles(one: str, other: str) -> bool:
    """Whether two normalised values may be one name. Two with different numbers are not."""
    fewer, more = sorted((words(one), words(other)), key=len)
    joined = "".join(fewer), "".join(more)
    if not fewer or joined[0].translate(_LOOKALIKES) == joined[1].translate(_LOOKALIKES):
        return True
    if _alphabets(joined[0]) != _alphabets(joined[1]):
        return True  # it may be a translation, or have a Cyrillic letter that looks like ours
    if _are_among(fewer, more):
        return True
    if len(fewer) == len(more):
        return False
    is_acronym = len(fewer) == 1 and fewer[0] == "".join(word[0] for word in more)
    stems = ["".join(map(_stem, some)) for some in (fewer, more)]
    return is_acronym or stems[0] == stems[1] or _are_among(*map(outline, (one, other)))


def listed(text: str) -> list[str] | None:
    """The items of a list that was sent as JSON text, or None if it is not one."""
    if not text.startswith("["):
        return None
    try:
        items = json.loads(text.replace("'", '"'), parse_int=str, parse_float=str)
    except ValueError:
        return None
    return [item if isinstance(item, str) else json.dumps(item) for item in items]


def pieces(text: str) -> list[str]:
    """The parts of text that may hold several values, as "idle, startup" does."""
    return listed(text) or [part.strip() for part in _BETWEEN_ITEMS.split(text) if part.strip()]


def rejoined(value: str) -> set[str]:
    """A normalised value with and without a separator between each two of its words."""
    parts = words(value)
    if not 0 < len(parts) <= _MOST_WORDS_REJOINED:
        return {"".join(parts), "_".join(parts)}
    return {
        "".join(part + gap for part, gap in zip(parts, (*gaps, ""), strict=True))
        for gaps in product(("", "_"), repeat=len(parts) - 1)
    }


@lru_cache(maxsize=2_048)
def outline(value: str) -> tuple[str, ...]:
    """Neighbouring words are joined. Numbers stay apart, since 1-11 is not 11-1."""
    spaced = "".join(f" {int(word)} " if word.isdecimal() else word for word in words(value))
    return tuple(spaced.split())


def _alphabets(text: str) -> set[bool]:
    """True stands for the Latin alphabet, and False for any other."""
    return {unicodedata.name(c, "").startswith("LATIN") for c in text if c.isalpha()} or {True}


def _are_among(some: tuple[str, ...], others: tuple[str, ...]) -> bool:
    """Whether each word of the shorter value has a word of its own in the longer."""
    fewer, more = sorted((some, others), key=len)
    left = list(more)
    for word in sorted(fewer, key=lambda word: word not in more):  # exact pairs are taken first
        alike = [word] if word in left else [other for other in left if _are_alike(word, other)]
        if not alike:
            return False
        left.remove(alike[0])
    return True


def _are_alike(one: str, other: str) -> bool:
    if one.isdecimal() or other.isdecimal():
        return one.isdecimal() and other.isdecimal() and int(one) == int(other)
    short, long = sorted((one, other), key=len)
    if len(long) < 4:
        return False
    return long.startswith(_stem(short)) or _is_one_slip_apart(short, long)


def _stem(word: str) -> str:
    return _ENDING.sub("", word)


def _is_one_slip_apart(short: str, long: str) -> bool:
    """A letter dropped, swapped or mistyped. One at either end may tell zoneA from zoneB."""
    at = next((n for n, (a, b) in enumerate(zip(short, long, strict=False)) if a != b), len(short))
    if len(short) != len(long):
        return short[at:] == long[at + 1 :] and (at > 0 or len(short) > 4)
    is_swap = short[at : at + 2] == long[at : at + 2][::-1] and short[at + 2 :] == long[at + 2 :]
    return is_swap or (0 < at < len(short) - 1 and short[at + 1 :] == long[at + 1 :])


# Whether a situation's value is an excluded value, may be it, or is clearly another.
#
# This is looser than the matching of conditions, because a mistake here only withholds guidance.
# Both values are taken as they were written.

_SWITCH = {
    **dict.fromkeys(("true", "yes", "on", "1.0"), True),
    **dict.fromkeys(("false", "no", "off", "0.0"), False),
}
# These name a switch's position only when the other value is known to be a switch.
_SHORT_SWITCH = {"t": True, "y": True, "f": False, "n": False}
# Words for a measurement, which any number at all may stand for.
_LEVELS = frozenset({"cold", "freezing", "frozen", "frost", "low", "negative", "reverse", "vacuum"})
_SPAN = re.compile(r"([0-9]{1,9})_(?:to_)?([0-9]{1,9})")


@lru_cache(maxsize=2_048)
def is_same(excluded: str, given: str) -> bool:
    one, other = normalise(excluded), normalise(given)
    if loosely(one) == loosely(other):
        return True
    if positions := _positions(one, other):
        return positions[0] == positions[1]
    amount, given_amount = Quantity.of(excluded), Quantity.of(given)
    if amount and given_amount:
        return given_amount.in_unit_of(amount) == amount.number
    return is_respelling(one, other)


@lru_cache(maxsize=2_048)
def may_be_same(excluded: str, given: str, *, is_reading: bool) -> bool:
    """False only when the given value is clearly another value."""
    if is_same(excluded, given):
        return True
    # The given text may be a list, unless its separators are part of a name, as in hall/1.
    may_be_a_list = len(pieces(excluded)) == 1 and not Quantity.of(given)
    texts = {given, *(pieces(given) if may_be_a_list else ())}
    return any(_may_be_one(excluded, text, is_reading) for text in texts)


def opposite(value: str) -> str | None:
    """The other position of a switch, or None if the value is not one."""
    position = _SWITCH.get(loosely(normalise(value)))
    return None if position is None else str(not position).lower()


def _may_be_one(excluded: str, given: str, is_reading: bool) -> bool:
    one, other = normalise(excluded), normalise(given)
    if positions := _positions(one, other):
        return positions[0] == positions[1]
    amount, given_amount = Quantity.of(excluded), Quantity.of(given)
    if amount and given_amount and (is_reading or _are_of_one_kind(amount, given_amount)):
        return given_amount.may_be(amount)
    if one in _SWITCH or (other in _SWITCH and (is_reading or other not in ("on", "off"))):
        return True  # nothing says whether "open" is true
    if amount and _may_be_the_number(amount, other, is_reading):
        return True
    if given_amount and _may_stand_for(given_amount, one, is_reading):
        return True
    return resembles(one, other)


def _positions(one: str, other: str) -> tuple[bool, bool] | None:
    """The positions of a switch that two normalised values name, if both name one."""
    one, other = loosely(one), loosely(other)
    known = _SWITCH | _SHORT_SWITCH
    if one in known and other in known and (one in _SWITCH or other in _SWITCH):
        return known[one], known[other]
    return None


def _are_of_one_kind(one: Quantity, other: Quantity) -> bool:
    """Outside readings, line 4A is a name and not a current."""
    return (one.unit and one.unit.kind) == (other.unit and other.unit.kind)


def _may_be_the_number(excluded: Quantity, text: str, is_reading: bool) -> bool:
    """Text such as "high", "three" or "1-5" does not say that a value is not 3."""
    return is_reading or not _has_digits(text) or _spans(text, excluded)


def _may_stand_for(given: Quantity, text: str, is_reading: bool) -> bool:
    """A number may be the code of a state, or the measurement behind a word such as "hot"."""
    if _has_digits(text) and not is_reading:
        return _spans(text, given)
    may_be_a_code = given.number >= -1
    return may_be_a_code or bool(given.unit) or not _LEVELS.isdisjoint(words(text))


def _spans(text: str, amount: Quantity) -> bool:
    ends = _SPAN.fullmatch(text)
    return ends is not None and int(ends[1]) <= amount.number <= int(ends[2])


def _has_digits(text: str) -> bool:
    return any(map(str.isdecimal, text))
