"""Reads a transcript: who said what, and which turns may hold know-how."""

import html
import logging
import re
import secrets
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from django.conf import settings
from django.db.models import QuerySet
from django.template.loader import render_to_string

from audit.chain.recording import recording
from audit.doors import files
from audit.people.actors import Actor
from audit.refusals import InvalidInput, TooLarge
from fragments import events, model_help
from fragments.models import Interview
from fragments.taxonomy import Category, category_named, describe_taxonomy, infer_category

logger = logging.getLogger(__name__)

# Reads who said what from a transcript, as Teams, Zoom, Word and typists save one.
#
# WebVTT is read here with the rest, because Teams also writes its cues into Word files and with
# times such as 0:0:5.1, which a WebVTT parser refuses.

FILE_LIMIT = 10_000_000
TEXT_LIMIT = 500_000
UNKNOWN = "Unknown speaker"

_TIME = r"\d{1,2}:\d{1,2}(?::\d{1,2})?(?:[.,]\d{1,3})?"
_STAMP = rf"[\[(]?{_TIME}(?: ?[AP]M)?[\])]?"
_NAME = r"[^\W\d][^:?!]{0,59}?"
_CUE = re.compile(rf"{_TIME} ?--> ?{_TIME}")
_CUE_ID = re.compile(r"\d+|[0-9a-f-]{36}\S*")  # Zoom counts, and Teams gives a UUID
_VOICE = re.compile(r"<v(?:\.[^\s>]{1,60})?( [^<>]{0,200}|)>")
_TAG = re.compile(rf"</?(?:[cibuv]|lang|ruby|rt)(?:[. ][^<>]{{0,200}})?>|<{_TIME}>")
_NOTICE = re.compile(r".{0,80} (?:started|stopped) transcription")
_ONLY_A_STAMP = re.compile(_STAMP)
# "Ann Lee 0:04" in Teams, "[Ann Lee] 10:01:02" in Zoom's captions, "00:00:04 Speaker 1" in Word.
_HEADINGS = (
    re.compile(rf"\[(?P<name>[^\]]{{1,80}})\] {_STAMP}"),
    re.compile(rf"(?P<name>{_NAME}) {_STAMP}:?"),
    re.compile(rf"{_STAMP} (?P<name>{_NAME})"),
)
_LABELLED = re.compile(rf"(?:{_STAMP} )?(?P<name>{_NAME})(?: {_STAMP})? ?:(?: (?P<words>.*))?")
_NOT_A_SPEAKER = re.compile(
    r"note|nb|tip|warning|caution|example|important|rule|step \d+|date|time|duration|title|subject"
    r"|topic|location|present|attendees|participants",
    re.IGNORECASE,
)
_PARTICLES = {"van", "von", "de", "der", "den", "da", "di", "du", "la", "le", "bin", "al", "of"}


@dataclass(frozen=True)
class SpeakerTurn:
    speaker: str  # empty where the transcript does not say
    words: str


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


def speaker_turns(text: str) -> list[SpeakerTurn]:
    """In order. What one person says without a break is one speech, however it was cut up."""
    lines = [" ".join(line.replace("\ufeff", "").split()) for line in text.splitlines()]
    lines = [line for line in lines if not _NOTICE.fullmatch(line)]
    has_cues = any(map(_CUE.match, lines))
    said = list(_from_cues(lines) if has_cues else _from_lines(lines))
    if not any(one.speaker for one in said):
        return [SpeakerTurn("", " ".join(one.words for one in said))] if has_cues and said else said
    if not has_cues and _is_prose(said):
        return [SpeakerTurn("", line) for line in lines if line]
    joined: list[tuple[str, list[str]]] = []
    for one in said:
        if not joined or joined[-1][0] != one.speaker:
            joined.append((one.speaker, []))
        joined[-1][1].append(one.words)
    # What comes before the first speaker is a title, a date or a list of those present.
    return [SpeakerTurn(speaker, " ".join(words)) for speaker, words in joined if speaker]


def _is_prose(said: list[SpeakerTurn]) -> bool:
    """Notes with a stray "Pumps:" in them must not lose all that comes before it."""
    names = {one.speaker for one in said}
    unnamed = sum(len(one.words) for one in said if not one.speaker)
    is_mostly_unnamed = unnamed > sum(len(one.words) for one in said) / 2
    return "" in names and len(names) <= 2 and is_mostly_unnamed


def _word_text(data: bytes, name: str) -> str:
    from fragments.formats import word

    lines = word.plain_lines(name, data)
    return "\n".join(cells[0] if len(cells) == 1 else _row_text(cells) for cells in lines)


def _row_text(cells: list[str]) -> str:
    """A typist's table has the speaker in one column and the words in the next."""
    filled = [text for cell in cells if (text := cell.strip())]
    return ": ".join(cell.removesuffix(":") for cell in filled if not _ONLY_A_STAMP.fullmatch(cell))


def _from_cues(lines: list[str]) -> Iterator[SpeakerTurn]:
    cues = list(_payloads(lines))
    has_voices = any(_VOICE.search(line) for cue in cues for line in cue)
    if has_voices:
        speaker = ""
        for cue in cues:
            for place, part in enumerate(_VOICE.split(" ".join(cue))):
                if place % 2:
                    speaker = html.unescape(part).strip() or UNKNOWN
                elif words := _plain(part):
                    yield SpeakerTurn(speaker, words)
    elif _names_head_the_cues(cues):
        yield from (SpeakerTurn(cue[0], " ".join(cue[1:])) for cue in cues if cue[1:])
    else:
        yield from _from_lines([_plain(line) for cue in cues for line in cue], has_headings=False)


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
    named = sum(len(cue) > 1 and ":" not in cue[0] and _is_a_name(cue[0]) for cue in cues)
    return named > len(cues) / 2


def _plain(markup: str) -> str:
    return " ".join(html.unescape(_TAG.sub("", markup)).split())


def _from_lines(lines: list[str], *, has_headings: bool = True) -> Iterator[SpeakerTurn]:
    lines = _with_stamps_beside_names([line for line in lines if line])
    labels = _of_speakers([_LABELLED.fullmatch(line) for line in lines])
    headings = _of_speakers([_heading(line) for line in lines]) if has_headings else []
    # One style holds throughout, so that "Pumps: both" under a heading is nobody's name.
    is_headed = sum(map(bool, headings)) >= max(sum(map(bool, labels)), 1)
    speaker = ""
    for line, named in zip(lines, headings if is_headed else labels, strict=True):
        words = line
        if named:
            speaker, words = named["name"], named.groupdict().get("words") or ""
        if words and not _ONLY_A_STAMP.fullmatch(words):
            yield SpeakerTurn(speaker, words)


def _with_stamps_beside_names(lines: list[str]) -> list[str]:
    """Copied from a screen, the time falls on the line below the name."""
    joined: list[str] = []
    for line in lines:
        if joined and _ONLY_A_STAMP.fullmatch(line) and _is_a_name(joined[-1]):
            joined[-1] += f" {line}"
        else:
            joined.append(line)
    return joined


def _heading(line: str) -> re.Match[str] | None:
    return next(filter(None, (heading.fullmatch(line) for heading in _HEADINGS)), None)


def _of_speakers(found: list[re.Match[str] | None]) -> list[re.Match[str] | None]:
    """People type their own names into a meeting, in any case, so one that recurs counts too."""
    counts = Counter(one["name"] for one in found if one)

    def is_a_speaker(one: re.Match[str]) -> bool:
        name = one["name"]
        recurs = counts[name] > 1 and len(name.split()) <= 4 and not name.endswith(".")
        is_plausible = one.re is _HEADINGS[0] or recurs or _is_a_name(name)
        return is_plausible and not _NOT_A_SPEAKER.fullmatch(name)

    return [one if one and is_a_speaker(one) else None for one in found]


def _is_a_name(text: str) -> bool:
    words = re.sub(r"\(.*?\)", "", text[:200]).split()
    if not 0 < len(words) <= 6 or re.search(r":|(?:\w{2}\.|[?!,])$", text):
        return False
    return len(words) == 1 or all(word in _PARTICLES or not word[0].islower() for word in words)


# Which turns of a transcript may hold know-how. A suggestion marks nothing and sends nothing.

FEWEST_WORDS = 8  # "Yes, I can hear you" has a cue word too
TURNS_AT_ONCE = 8  # so that a small model's context holds them
IN_ONE_RUN = 10

_PASSAGE = {
    "type": "object",
    "properties": {
        "turn": {"type": "integer"},
        "category": {"type": "string", "enum": Category.values},
    },
    "required": ["turn", "category"],
    "additionalProperties": False,
}
_SCHEMA = {
    "type": "object",
    "properties": {"passages": {"type": "array", "items": _PASSAGE, "maxItems": TURNS_AT_ONCE}},
    "required": ["passages"],
    "additionalProperties": False,
}


def by_cue_words(said: str) -> Category | None:
    if len(said.split()) < FEWEST_WORDS:
        return None
    category, is_a_guess = infer_category(said)
    return None if is_a_guess else category


def suggest_waiting() -> int:
    """Has the model read on. Returns how often it answered. No transaction is open meanwhile."""
    answered = 0
    while model_help.is_set_up() and answered < IN_ONE_RUN:
        # At random, so that one which the server always chokes on holds up no other.
        if not (waiting := list(_unread().values_list("pk", flat=True))):
            break
        try:
            for interview in _unread().filter(pk=secrets.choice(waiting)):
                _read_on(interview)
        except model_help.ModelUnavailable as error:
            logger.warning("The model suggested nothing, and will be asked again: %s.", error)
            break
        answered += 1
    return answered


def _unread() -> QuerySet[Interview]:
    return Interview.objects.open().exclude(model_reads_from=None)


def _read_on(interview: Interview) -> None:
    start = interview.model_reads_from or 0
    end = min(start + TURNS_AT_ONCE, len(interview.turns))
    turns = {place + 1: interview.turns[place]["said"] for place in range(start, end)}
    answer = model_help.ask(
        render_to_string("model/passages.txt", {"categories": describe_taxonomy()}),
        "\n".join(f"{number}. {said}" for number, said in turns.items()),
        _SCHEMA,
    )
    with recording(Actor.metis(interview.workspace)) as record:
        # It may have been erased meanwhile, or read by another process.
        for now in _unread().filter(pk=interview.pk, model_reads_from=start):
            now.suggested |= _checked(answer.get("passages"), turns)
            now.suggested_by = settings.METIS_MODEL
            now.model_reads_from = end if end < len(now.turns) else None
            now.save()
            record.event(events.INTERVIEW_SUGGESTED, now.ref, model=settings.METIS_MODEL)


def _checked(passages: Any, turns: dict[int, str]) -> dict[str, str]:
    """Only a turn's number and a category are taken, so a model puts no words in anyone's mouth."""
    return {
        str(one["turn"]): category.value
        for one in (passages if isinstance(passages, list) else ())
        if isinstance(one, dict) and str(one.get("turn")) in map(str, turns)
        if (category := category_named(str(one.get("category"))))
    }
