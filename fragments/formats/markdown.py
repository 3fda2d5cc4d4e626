"""What the readers of documents share in writing their text."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from audit.doors.arguments import DOCUMENT_LIMIT
from audit.refusals import InvalidInput

_RAISED = dict(zip("0123456789+-\u2212()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾", strict=True))
_WARNING = re.compile(r"\W*(warning|caution|danger|notes?|notice|important|do not|never)\b", re.I)

# The Symbol font has these in the places of other characters, and files store the place.
_SYMBOLS = dict(
    zip(
        b"\xb0\xb1\xa3\xb3\xb4\xb8\xb9\xbb\xb7\xae\xac\xc6mWDabpdlhrsf-",
        "°±≤≥\u00d7÷≠≈•→←∅µΩΔ\u03b1βπδλη\u03c1\u03c3φ-",
        strict=True,
    )
) | {code: chr(code) for code in b" !%()+,./0123456789:;<=>?[]"}
UNKNOWN = "\ufffd"


@dataclass
class Text:
    content: str
    notes: list[str] = field(default_factory=list)  # what a person should check in the original


def too_long(name: str) -> InvalidInput:
    return InvalidInput(
        f"{name} is too long; the limit is {DOCUMENT_LIMIT:,} characters, so load it in parts."
    )


def heading(level: int, text: str) -> str:
    return f"{'#' * min(level, 6)} {one_line(text)}"


def body(text: str) -> str:
    """A line such as "# of turns" must not read as a heading."""
    return re.sub(r"(?m)^( *)(#+ |```)", r"\1\\\2", text)


def table(rows: Sequence[Sequence[str]]) -> str:
    width = max(map(len, rows))
    cells = [[one_line(cell).replace("|", "\\|") for cell in row] for row in rows]
    cells.insert(1, ["---"] * width)
    return "\n".join(f"| {' | '.join(row + [''] * (width - len(row)))} |" for row in cells)


def joined(blocks: Iterable[str]) -> str:
    return "\n\n".join(filter(str.strip, blocks)).replace("~~~~", "").replace("~~ ~~", " ")


def one_line(text: str) -> str:
    return " ".join(text.split())


def raised(text: str) -> str:
    """Without this, ten to the power of three would read as 103."""
    if all(letter in _RAISED or letter.isspace() for letter in text):
        return "".join(_RAISED.get(letter, letter) for letter in text)
    if text == "o":
        return "°"
    return f"^{text}" if re.search(r"\d", text) else text


def struck(text: str) -> str:
    return f"~~{text}~~" if text.strip() else text


def symbol(code: int) -> str:
    return _SYMBOLS.get(code & 0xFF, UNKNOWN)


def could_be_a_heading(text: str, longest: int = 80) -> bool:
    """For a line that only looks like one. A warning must stay in the section that it is about."""
    is_short = len(text) <= longest and not text.rstrip().endswith((".", "!", ",", ";"))
    return is_short and bool(re.search(r"[^\W\d]{2}", text)) and not _WARNING.match(text)
