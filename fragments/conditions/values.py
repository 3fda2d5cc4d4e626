"""When two spellings are one value."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

_MINUS = "\u2212"
_SIGN = re.compile(r"(?:^|(?<=\s))-(?=\.?\d)")
_FILLERS = re.compile("[\u034f\u115f\u1160\u2800\ufe00-\ufe0f]")
_NUMBER = re.compile(r"[+-]?([0-9]+[.,]?[0-9]*|\.[0-9]+)")
_SEPARATORS = re.compile(r"[\s_-]+")


@lru_cache(maxsize=2_048)
def normalise(text: str) -> str:
    """The form in which values compare. Empty for a blank value."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    if not (text.isascii() and text.isprintable()):
        text = "".join(map(_visible, text))
    text = _SIGN.sub(_MINUS, text)  # -5 is not 5, though P-5 is P 5
    return _SEPARATORS.sub("_", text).strip("_").replace(_MINUS, "-")


def _visible(character: str) -> str:
    """Word processors swap dashes and hide format characters; neither may dodge an exclusion."""
    category = unicodedata.category(character)
    if category == "Pd" or character == _MINUS:
        return "-"
    is_hidden = category in ("Cf", "Cc") and not character.isspace()
    return "" if is_hidden or _FILLERS.match(character) else character


def loosely(value: str) -> str:
    """Blurs what might be one normalised value, 5.0 and 5 or `line -3` and `line 3`.

    That is too loose to serve on, and just right for not ruling an exclusion out.
    """
    if _NUMBER.fullmatch(value):
        return repr(float(value.replace(",", ".")) + 0.0)
    return value.replace("_-", "_")


class Text(str):
    """A condition's value in its normalised form, which remembers how reviewers wrote it."""

    written: tuple[str, ...] = ()

    @classmethod
    def all_of(cls, texts: list[str]) -> list["Text"]:
        found: dict[str, Text] = {}
        for text in texts:
            key = normalise(text)
            found.setdefault(key, cls(key)).written += (text,)
        return list(found.values())


def as_written(value: str) -> tuple[str, ...]:
    """The spellings behind a normalised value. They matter where 5 mW is not 5 MW."""
    return value.written if isinstance(value, Text) else (value,)


def as_list(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]
