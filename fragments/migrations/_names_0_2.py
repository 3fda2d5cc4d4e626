"""How release 0.2.0 indexed assets and conditions. Migration 0011 needs it never to change."""

import re
import unicodedata
from collections.abc import Iterator
from hashlib import blake2b
from typing import Any

_FIELDS = (
    "site area line equipment_family equipment_id product_family material_lot operating_mode "
    "shift_pattern role trigger_context"
)
_SMALL_WORDS = (
    "a an the this that these those my our your its his her their it he she they we i you me us "
    "s m re ve d am is are be being been was were has have had got getting do does did "
    "of on in at to for from by with into onto out off over under up down and or but so as "
    "there here now just still again very really quite bit some any all no not"
)
_ENDING = re.compile(r"(?<=\w{3})(ing|ed|(?<=[sxzh])es|(?<![su])s)$")
_MINUS = "\u2212"
_SIGN = re.compile(r"(?:^|(?<=\s))-(?=\.?\d)")
_FILLERS = re.compile("[\u034f\u115f\u1160\u2800\ufe00-\ufe0f]")
_SEPARATORS = re.compile(r"[\s_-]+")
_WORD = re.compile(r"\d+|[^\W\d_]+")


def asset_keys(workspace_id: str, equipment_id: str, description: str) -> set[int]:
    parts = _words(equipment_id)
    outline = "".join(f" {_stem(word)} " if word.isdecimal() else word for word in parts)
    numbers = {_stem(word) for word in parts if word.isdecimal()}
    last_letter = {word for word in parts[1:][-1:] if len(word) == 1}
    described = set(_words(description)).difference(_SMALL_WORDS.split())
    return {
        _key(f"{workspace_id} outline", " ".join(outline.split())),
        *(_key(f"{workspace_id} designator", one) for one in numbers or last_letter),
        *(_key(f"{workspace_id} described", _stem(word)) for word in described),
    }


def values_in(conditions: dict[str, Any]) -> Iterator[tuple[str, str, bool]]:
    """The field, the value or unit, and whether it is a range."""
    required = {name: conditions[name] for name in _FIELDS.split() if name in conditions}
    required |= conditions.get("environmental_conditions", {})
    for tests in (required, *conditions.get("exclusion_conditions", ())):
        for field in tests.keys() - {"risk_class"}:
            for one in tests[field] if isinstance(tests[field], list) else [tests[field]]:
                if isinstance(one, str):
                    yield field, one, False
                else:
                    yield field, one.get("unit", ""), True


def _key(kind: str, word: str) -> int:
    digest = blake2b(str((kind, word)).encode(), digest_size=8).digest()
    return int.from_bytes(digest, signed=True) or 1


def _words(text: str) -> list[str]:
    letters = unicodedata.normalize("NFKD", _normalise(text))
    return _WORD.findall("".join(c for c in letters if not unicodedata.combining(c)))


def _stem(word: str) -> str:
    if word.isdecimal():
        return word.lstrip("0") or "0"
    bare = re.sub(r"(?<=\w\w)ie[sd]$", "y", word)
    if bare != word:
        return bare
    bare = _ENDING.sub("", _ENDING.sub("", word) if word.endswith("ings") else word)
    return re.sub(r"(?<=\w\w)([^\Wls])\1$", r"\1", re.sub(r"(?<=\w{3})e$", "", bare))


def _normalise(text: str) -> str:
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    if not (text.isascii() and text.isprintable()):
        text = "".join(map(_visible, text))
    text = _SIGN.sub(_MINUS, text)  # -5 is not 5, though P-5 is P 5
    return _SEPARATORS.sub("_", text).strip("_").replace(_MINUS, "-")


def _visible(character: str) -> str:
    category = unicodedata.category(character)
    if category == "Pd" or character == _MINUS:
        return "-"
    is_hidden = category in ("Cf", "Cc") and not character.isspace()
    return "" if is_hidden or _FILLERS.match(character) else character
