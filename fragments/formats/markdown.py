"""How a document's text is written: its Markdown, its page marks and its flags."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from audit.doors.arguments import DOCUMENT_LIMIT
from audit.refusals import InvalidInput

UNKNOWN, PICTURE = "\ufffd", "[Picture]"
SPANNED = "(as at left)"  # in the further columns of a merged cell, which are not empty
PAGE_MARK = re.compile(r"^\[Page (\d{1,4})\]$", re.MULTILINE)
FLAG = re.compile(r"\[(Check the original[^]\n]{1,300})\]")
STEP = re.compile(r"^[#*| ]*(?:Step +(?=\d)|(?=\d+[.)] ))(\d{1,3})\b", re.MULTILINE | re.IGNORECASE)
WARNING = (  # how one begins
    r"[^\w\n]*(?:⚠|(?:warning|caution|danger|notes?|notice|important|do not|never|attention|achtung"
    r"|gefahr|warnung|vorsicht|avertissement|advertencia|peligro|precaución|uwaga|ostrzeżenie)\b)"
)
# An underlined sign is how people type these.
UNDERLINED = {"+": "±", "<": "≤", ">": "≥"}

_NOT_READ = {UNKNOWN: "a symbol that was not read", PICTURE: "a picture or sign that was not read"}
_CAPTION = re.compile(r"(fig(ure|ura)?|table|tabelle|photo|abb(ildung)?|bild)\b\W*\d", re.I)
_RAISED = dict(zip("0123456789+-\u2212()", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁽⁾", strict=True))
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")

# These fonts have signs in the places of other characters, and files store the place.
_SYMBOLS = dict(
    zip(
        b"\xb0\xb1\xa3\xb3\xb4\xb8\xb9\xbb\xb7\xae\xac\xc6mWDabpdlhrsf-",
        "°±≤≥\u00d7÷≠≈•→←∅µΩΔ\u03b1βπδλη\u03c1\u03c3φ-",
        strict=True,
    )
) | {code: chr(code) for code in b" !%()+,./0123456789:;<=>?[]"}
_WINGDINGS = dict(zip(b" \xfb\xfc\xfd\xfe\xa8oq\xa7\xd8lnv\xe0", " ✗✓☒☑☐☐☐•••••→", strict=True))
_DINGBATS = dict(zip(b"345678ln", "✓✓✗✗✗✗●■", strict=True))


class Page(NamedTuple):
    number: int
    text: str
    picture: bytes = b""  # a JPEG, if the page is flagged


@dataclass
class Text:
    content: str
    notes: list[str] = field(default_factory=list)  # what was left out, or read in a certain way
    pages: list[Page] = field(default_factory=list)  # of a PDF


def too_long(name: str) -> InvalidInput:
    return InvalidInput(
        f"{name} is too long; the limit is {DOCUMENT_LIMIT:,} characters, so load it in parts."
    )


def flagged(text: str, doubts: Iterable[str], page: int = 0) -> str:
    """Puts what the reader is unsure of after the text, where an agent will see it."""
    where = f", page {page}" if page else ""
    doubts = [*doubts, *(doubt for mark, doubt in _NOT_READ.items() if mark in text)]
    flags = (f"[Check the original{where}: {doubt}]" for doubt in dict.fromkeys(doubts))
    return joined([text, *flags])


def paged(pages: Iterable[Page]) -> str:
    """A mark follows any headings that open its page, so that it falls in their section."""
    return joined(
        re.sub(r"\A(#+ .*\n\n)*", rf"\g<0>[Page {page.number}]\n\n", f"{page.text}\n\n").strip()
        for page in pages
        if page.text
    )


def heading(level: int, text: str) -> str:
    return f"{'#' * min(level, 6)} {one_line(text)}"


def body(text: str) -> str:
    """A line such as "# of turns" must not read as a heading."""
    return re.sub(r"(?m)^( *)(#+ |```|\[Page \d+\]$)", r"\1\\\2", text)


def table(rows: Sequence[Sequence[str]]) -> str:
    """The lines of a cell stay apart, or "Zone 1" above "200 °C" would read as 1 200."""
    width = max(map(len, rows))
    rows = [row[:1] if set(row[1:]) == {SPANNED} else row for row in rows]  # a title
    cells = [
        [one_line(re.sub(r"\s*\n\s*", "<br>", cell.strip())).replace("|", "\\|") for cell in row]
        for row in rows
    ]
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
    return text if re.fullmatch(r"st|nd|rd|th|TM|\W+", text) else f"^{text}"


def lowered(text: str) -> str:
    return text.translate(_LOWERED)


def struck(text: str) -> str:
    return f"~~{text}~~" if text.strip() else text


def shown(letter: str, font: str) -> str:
    """What a character looks like in a font. Private codes mean nothing outside their font."""
    code, font = ord(letter), font.lower()
    is_private = 0xF000 <= code < 0xF100
    if (font == "symbol" and code < 0x100) or ("symbol" in font and is_private):
        return _SYMBOLS.get(code & 0xFF, UNKNOWN)
    if re.search("(wing|web)dings|dingbats", font) and (is_private or 32 < code < 0x100):
        signs = _DINGBATS if "dingbats" in font else _WINGDINGS
        return UNKNOWN if re.search(r"web|dings.?\d", font) else signs.get(code & 0xFF, UNKNOWN)
    return UNKNOWN if 0xE000 <= code <= 0xF8FF or code < 9 else letter


def is_a_warning(text: str) -> bool:
    return bool(re.match(WARNING, text.replace(PICTURE, ""), re.IGNORECASE))


def could_be_a_heading(text: str, before: str, *, is_large: bool = False) -> bool:
    """For a line that only looks like one. A warning or a step must stay in its section."""
    is_short = len(text) <= (160 if is_large else 80) and text[-1:] not in ".!,;。"
    clause = re.match(r"(\d+\.)+(?=\d)", text)  # 4.2 is a step if it comes straight after 4.1
    is_next = clause and re.match(rf" *{re.escape(clause[0])}\d+\.? ", before)
    is_a_step = not is_large and (
        is_next or STEP.match(text) or re.match(r"([^\w\s]|\(?\w[.)]) ", text)
    )
    is_other = is_a_step or is_a_warning(text) or _CAPTION.match(text) or "…" in text
    return is_short and not is_other and bool(re.search(r"[^\W\d]{2}", text.replace(PICTURE, "")))
