"""Reads who said what from a transcript, as Teams, Zoom, WhisperX, Word and typists save one.

Anything that is laid out like a speaker's name is a label, since people join meetings under any
name. Only the interviewer says which labels are the worker, and which are just words.

WebVTT is read here with the rest, because Teams also writes its cues into Word files and with
times such as 0:0:5.1, which a WebVTT parser refuses.
"""

import html
import re
from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from itertools import groupby

from audit.doors import files
from audit.doors.verbs import Result
from audit.refusals import InvalidInput, TooLarge, quoted

FILE_LIMIT = 10_000_000
TEXT_LIMIT = 500_000
LABELS_NAMED = 12
UNKNOWN = "Unknown speaker"  # the label of words that have none

_TIME = r"\d{1,2}:\d{1,2}(?::\d{1,2})?(?:[.,]\d{1,3})?"
_STAMP = rf"[\[(]?{_TIME}(?: ?--?> ?{_TIME})?(?: ?[AP]M)?[\])]?"
# Text copied from the screen of Teams spells its times out, in the reader's language.
_SPELT_TIME = r"(?:\d{1,2} (?:ho|heu|Stu|godz|min|Min|[Ss]e[cgk])[^\W\d]{1,8} ?){1,3}"
_CUE = re.compile(rf"{_TIME} ?--> ?{_TIME}")
_CUE_ID = re.compile(r"\d+|[0-9a-f-]{36}\S*")  # Zoom counts, and Teams gives a UUID
_VOICE = re.compile(r"<v(?:\.[^\s>]{1,60})?( [^<>]{0,200}|)>|</v>")
_TAG = re.compile(rf"</?(?:[cibu]|font|lang|ruby|rt)(?:[. ][^<>]{{0,200}})?>|<{_TIME}>")
_NOTICE = re.compile(r"^.{0,80}\s(?:started|stopped) transcription$", re.MULTILINE)
_ONLY_A_STAMP = re.compile(rf"(?:{_SPELT_TIME})?{_STAMP}")
_LEADING_STAMP = re.compile(rf"(?:{_STAMP} )?")

_NAME = r"(?P<name>[^:]{1,80}?)"
# A label that starts a line: "[SPEAKER_00]: words" in WhisperX, "Ann Lee: words" in Zoom.
_BRACKETED = re.compile(rf"(?:{_STAMP} )?\[{_NAME}\]: ?(?P<words>.*)")
_TYPED = re.compile(
    rf"(?:{_STAMP} )?{_NAME}(?: {_STAMP})? ?(?:(?<!\d):(?!//)|:(?!\d)|\uff1a) ?(?P<words>.*)"
)
# A label on a line of its own: in Zoom's captions, in Teams and in Word.
_HEADINGS = (
    re.compile(rf"\[(?P<name>[^\]]{{1,80}})\] {_STAMP}"),
    re.compile(rf"{_NAME} (?:{_ONLY_A_STAMP.pattern}:?|{_SPELT_TIME})"),
    re.compile(rf"{_STAMP} {_NAME}(?<![?!,])(?<!\w\w\.)"),
)


@dataclass(frozen=True)
class Speech:
    label: str
    words: str
    prefix: str = ""  # the label as it was written, where it could be the start of a sentence


class Label(Result):
    label: str
    count: int
    first_words: str


@dataclass(frozen=True)
class Transcript:
    speeches: list[Speech]
    has_cues: bool = False

    @property
    def labels(self) -> list[Label]:
        """The commonest first."""
        first = {one.label: one.words[:120] for one in reversed(self.speeches)}
        counts = Counter(one.label for one in self.speeches).most_common()
        return [Label(label=name, count=count, first_words=first[name]) for name, count in counts]

    @property
    def stray_labels(self) -> list[str]:
        """In a transcript that names nobody, those such as "Remember:". In any other, none."""
        labelled = [one for one in self.speeches if one.label != UNKNOWN]
        counts = Counter(one.label for one in labelled)
        if 2 * len(labelled) > len(self.speeches) or not all(one.prefix for one in labelled):
            return []
        # Captions that do name people start with a name, and their names recur.
        starts_unnamed = self.has_cues and self.speeches[0].label == UNKNOWN
        recurring = sum(count > 1 for count in counts.values())
        return list(counts) if len(counts) == 1 or (starts_unnamed and recurring < 2) else []

    def named(self, given: Collection[str], field: str) -> set[str]:
        """The labels that the interviewer means. Case matters only where two differ by it."""
        known, meant = [one.label for one in self.labels], set()
        for name in given:
            alike = [one for one in known if one.casefold() == name.strip("[]:").casefold()]
            if name not in known and len(alike) != 1:
                raise InvalidInput(f"is {quoted(name)}, but {self.choices}.", field=field)
            meant.add(name if name in known else alike[0])
        return meant

    @property
    def choices(self) -> str:
        known = [one.label for one in self.labels[:LABELS_NAMED]]
        if known == [UNKNOWN]:
            return "the transcript names nobody"
        return f"a label in the transcript is {' or '.join(map(quoted, known))}"

    def joined(self, just_words: Collection[str] = ()) -> list[Speech]:
        """What one person says without a break is one speech. Notes keep their paragraphs."""
        runs: list[tuple[str, list[str]]] = []
        for one in self.speeches:
            before = runs[-1][0] if runs else UNKNOWN
            label = before if one.label in just_words else one.label
            if not runs or label != before or (label == UNKNOWN and not self.has_cues):
                runs.append((label, []))
            runs[-1][1].append(one.prefix + one.words if one.label in just_words else one.words)
        return [Speech(label, " ".join(words).strip()) for label, words in runs]


def text_of(data: bytes, name: str) -> str:
    """The text of a file, whatever its name says that it is."""
    if len(data) > FILE_LIMIT:
        raise TooLarge(f"{name} is too large; the limit is {FILE_LIMIT // 1_000_000} MB.")
    if data.startswith((b"%PDF", b"{\\rtf", b"\xd0\xcf\x11\xe0")):
        raise InvalidInput(
            f"{name} is a PDF, an RTF, or an old or locked Word file; save it as DOCX or as text."
        )
    text = _word_text(data, name) if data.startswith(b"PK\x03\x04") else files.decode(data, name)
    if "\x00" in text:
        raise InvalidInput(f"{name} is not a transcript; give text, DOCX or VTT, and no recording.")
    if len(text) > TEXT_LIMIT:
        raise TooLarge(f"{name} has over {TEXT_LIMIT:,} characters; bring it in as several parts.")
    return text


def read(text: str) -> Transcript:
    text = text.replace("\ufeff", "").strip()
    if re.match(r'\{\s*"', text):
        return Transcript(list(_from_segments(text)), has_cues=True)
    if text.startswith("start\tend\ttext"):  # WhisperX's TSV, which names nobody
        rows = (row.split("\t", 2)[-1].strip() for row in text.splitlines()[1:])
        return Transcript([Speech(UNKNOWN, words) for words in rows if words], has_cues=True)
    text = "\n".join(" ".join(line.split()) for line in text.splitlines())
    lines = _NOTICE.sub("", text).split("\n")
    if any(map(_CUE.match, lines)):
        return Transcript(_from_cues(list(_payloads(lines))), has_cues=True)
    return Transcript(_from_lines([line for line in lines if line]))


def _from_segments(text: str) -> Iterator[Speech]:
    """WhisperX's JSON."""
    try:
        for one in files.parse_json(text, "transcript")["segments"]:
            if words := " ".join(one["text"].split()):
                yield Speech(str(one.get("speaker") or UNKNOWN), words)
    except (KeyError, TypeError, AttributeError):
        raise InvalidInput(
            "is JSON without the segments that WhisperX writes; give VTT, SRT or text.",
            field="transcript",
        ) from None


def _from_cues(cues: list[list[str]]) -> list[Speech]:
    """A cue with no label is nobody's: the tools leave it off where they cannot tell who spoke."""
    if any(_VOICE.search(line) for cue in cues for line in cue):
        return [speech for cue in cues for speech in _voices(" ".join(cue))]
    is_highlighted = any("<u>" in line for cue in cues for line in cue)
    cues = [[*filter(None, map(_plain, cue))] for cue in cues]
    if _names_head_the_cues(cues):
        return [Speech(cue[0] if cue[1:] else UNKNOWN, " ".join(cue[1:] or cue)) for cue in cues]
    style = _BRACKETED if any(_BRACKETED.match(line) for cue in cues for line in cue) else _TYPED
    said = [speech for cue in cues for speech in _labelled(cue, style, is_one_cue=True)]
    if not is_highlighted:
        return said
    # WhisperX repeats a cue for each word that it underlines, and leaves the label off some.
    repeats = groupby(said, key=lambda one: one.words)
    return [min(same, key=lambda one: one.label == UNKNOWN) for _, same in repeats]


def _voices(cue: str) -> Iterator[Speech]:
    parts = ["", *_VOICE.split(cue)]
    for name, markup in zip(parts[::2], parts[1::2], strict=True):
        if words := _plain(markup):
            yield Speech(html.unescape(name or "").strip() or UNKNOWN, words)


def _payloads(lines: list[str]) -> Iterator[list[str]]:
    """The lines of each cue, without any comment or the id of the next."""
    starts = [place for place, line in enumerate(lines) if _CUE.match(line)]
    has_ids = _CUE_ID.fullmatch(next(filter(None, reversed(lines[: starts[0]])), ""))
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=True):
        blocks = "\n".join(lines[start + 1 : end]).split("\n\n")
        spoken = (block for block in blocks if not re.match(r"\s*NOTE\b", block))
        payload = [line for block in spoken for line in block.split("\n") if line]
        if payload and end < len(lines):
            stands_apart = len(payload) > 1 and lines[end - 2 : end] == ["", payload[-1]]
            if stands_apart or (has_ids and _CUE_ID.fullmatch(payload[-1])):
                payload.pop()
        if payload:
            yield payload


def _names_head_the_cues(cues: list[list[str]]) -> bool:
    """As in the Word files that Teams used to save: the times, the name, and then the words."""
    firsts = Counter(cue[0] for cue in cues if cue[1:] and not re.search(r":|\w\w[.?!,]$", cue[0]))
    named = sum(count for name, count in firsts.items() if count > 1 or name.istitle())
    return named > len(cues) / 2 and all(cues)


def _plain(markup: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", markup)).split())


def _from_lines(lines: list[str]) -> list[Speech]:
    """One layout holds throughout, so that "Pumps: both" under a heading is nobody's name."""
    if any(map(_BRACKETED.match, lines)):
        return _labelled(lines, _BRACKETED)
    typed, joined = _labelled(lines, _TYPED), _with_stamps_beside_names(lines)
    layouts = [_labelled(joined, heading) for heading in _HEADINGS]

    def fit(speeches: list[Speech]) -> tuple[int, int]:
        counts = Counter(one.label for one in speeches if one.label != UNKNOWN)
        return sum(count for count in counts.values() if count > 1), min(len(counts), 2)

    headed = max(layouts, key=fit)
    return headed if fit(headed) >= max(fit(typed), (0, 2)) else typed


def _labelled(
    lines: list[str], style: re.Pattern[str], *, is_one_cue: bool = False
) -> list[Speech]:
    """A line with no label runs on from the one before, unless a tool would have labelled it."""
    found: list[tuple[str, str, list[str]]] = []
    for line in lines:
        bare = _LEADING_STAMP.sub("", line, count=1)
        if _ONLY_A_STAMP.fullmatch(line):
            continue
        if (named := style.fullmatch(line)) and len(named["name"].split()) <= 8:
            words = named.groupdict().get("words", "")
            is_certain = style in (_BRACKETED, _HEADINGS[0])
            prefix = "" if is_certain else f"{bare.removesuffix(words).strip()} "
            found.append((named["name"].strip() or UNKNOWN, prefix, [words]))
            continue
        is_timed = bare != line and style not in _HEADINGS
        stands_alone = is_timed or style is _BRACKETED or not found or found[-1][0] == UNKNOWN
        if not found or (stands_alone and not is_one_cue):
            found.append((UNKNOWN, "", []))
        found[-1][2].append(bare if is_timed and not is_one_cue else line)
    said = (Speech(label, " ".join(words).strip(), prefix) for label, prefix, words in found)
    # "Never do this:" with nothing after it may still be words.
    return [one for one in said if one.words or style is _TYPED]


def _with_stamps_beside_names(lines: list[str]) -> list[str]:
    """Copied from a screen, the time falls below the name, and the initials above it."""
    joined: list[str] = []
    for line in lines:
        if joined and _ONLY_A_STAMP.fullmatch(line) and not re.search(r":|\w\w[.?!]$", joined[-1]):
            name = joined.pop()
            if joined and joined[-1].isupper() and len(joined[-1]) <= 2 and joined[-1][0] in name:
                joined.pop()
            line = f"{name} {line}"
        joined.append(line)
    return joined


def _word_text(data: bytes, name: str) -> str:
    from fragments.formats import word

    lines = word.plain_lines(name, data)
    return "\n".join(cells[0] if len(cells) == 1 else _row_text(cells) for cells in lines)


def _row_text(cells: list[str]) -> str:
    """A typist's table has the speaker in one column and the words in the next."""
    filled = [text for cell in cells if (text := cell.strip())]
    return ": ".join(cell.removesuffix(":") for cell in filled if not _ONLY_A_STAMP.fullmatch(cell))
