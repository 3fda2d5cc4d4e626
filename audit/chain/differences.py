"""What differs between two texts, word by word, for a person to read."""

import re
from dataclasses import dataclass
from difflib import SequenceMatcher

_CONTEXT = 80
_BY_WORD_MOST = 4_000


@dataclass(frozen=True)
class Difference:
    label: str
    pieces: list[tuple[str, str]]  # each is "same", "removed" or "added", with its text


def changed_passages(before: str, after: str) -> list[tuple[str, str]]:
    """Compares long texts by sentence and then by word, and shortens what is unchanged."""
    old, new = (re.findall(r".+?(?:[.!?]\s+|\n+|$)", text, re.DOTALL) for text in (before, after))
    pieces = []
    for kind, a, b, c, d in SequenceMatcher(None, old, new).get_opcodes():
        was, now = "".join(old[a:b]), "".join(new[c:d])
        if kind == "equal":
            is_long = len(was) > 3 * _CONTEXT
            pieces.append(("same", f"{was[:_CONTEXT]} … {was[-_CONTEXT:]}" if is_long else was))
        elif len(was + now) <= _BY_WORD_MOST:
            pieces += changed_words(was, now, by_line=False)
        else:
            pieces += [("removed", was), ("added", now)]
    return [piece for piece in pieces if piece[1]]


def changed_words(before: str, after: str, *, by_line: bool) -> list[tuple[str, str]]:
    unit = r".+\n" if by_line else r"\S+\s*"
    old, new = (re.findall(unit, f"{text}\n") for text in (before, after))
    pieces = []
    for kind, a, b, c, d in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        pieces.append(("same" if kind == "equal" else "removed", "".join(old[a:b])))
        if kind != "equal":
            pieces.append(("added", "".join(new[c:d])))
    return [(kind, text) for kind, text in pieces if text]
