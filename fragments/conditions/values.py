"""When two spellings are one value."""

import re
import unicodedata
from functools import lru_cache

_MINUS = "\u2212"
_SIGN = re.compile(r"(?:^|(?<=\s))-(?=\.?\d)")
_SEPARATORS = re.compile(r"[\s_-]+")


@lru_cache(maxsize=8_192)
def normalise(text: str) -> str:
    """The form in which values compare. Empty for a blank value."""
    text = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    if not text.isascii():
        text = "".join(map(_visible, text))
    text = _SIGN.sub(_MINUS, text)  # -5 is not 5, though P-5 is P 5
    return _SEPARATORS.sub("_", text).strip("_").replace(_MINUS, "-")


def _visible(character: str) -> str:
    """Word processors swap dashes and hide format characters; neither may dodge an exclusion."""
    category = unicodedata.category(character)
    if category == "Pd" or character == _MINUS:
        return "-"
    return "" if category == "Cf" else character


def as_list(value: str | list[str]) -> list[str]:
    return value if isinstance(value, list) else [value]
