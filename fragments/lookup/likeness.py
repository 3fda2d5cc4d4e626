"""How alike two accounts read. It only orders and suggests; people judge what they mean."""

import re

_STEM = 5
_COMMON = (
    "about after again all and any are before but can don for from get had has have how into its "
    "just may more must never not now off once only our out over should some than that the their "
    "them then there they this too until very was when where which while will with would you"
)
_IGNORED = frozenset(_COMMON.split())


def stems(text: str) -> frozenset[str]:
    words = (word for word in re.findall(r"\w{3,}", text.casefold()) if word not in _IGNORED)
    return frozenset(re.sub(r"(?<=\w{3})(ing|ed|es|e|s)$", "", word)[:_STEM] for word in words)


def likeness(one: frozenset[str], other: frozenset[str]) -> float:
    """From 0, with no stem in common, to 1 (Dice's coefficient)."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)
