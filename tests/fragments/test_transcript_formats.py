"""One made-up conversation, in each layout that Teams, Zoom, Word and typists save."""

import io
import zipfile
from pathlib import Path

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.refusals import InvalidInput
from fragments.discovery.interviews import TURN_LENGTH, turns_of
from fragments.interviewing import transcripts
from fragments.interviewing.transcripts import SpeakerTurn

SAMPLES = Path(__file__).with_name("transcripts")
LEAD, WORKER = "Lead, Process (Plant 2)", "Pump Operator"
SAID = [
    SpeakerTurn(LEAD, "Thanks for coming. What do you listen for?"),
    SpeakerTurn(
        WORKER,
        "When it sounds dull I ease off, before the gauge moves. It's worst at 80 °C & over.",
    ),
    SpeakerTurn(LEAD, "And when not?"),
    SpeakerTurn(WORKER, "One thing: never at start-up."),
]


def read(data):
    return transcripts.speaker_turns(transcripts.text_of(data, "talk"))


def word_file(paragraphs=(), rows=()):
    document, saved = docx.Document(), io.BytesIO()
    for text in paragraphs:
        document.add_paragraph(text)
    for row in rows:
        table = document.tables[0] if document.tables else document.add_table(0, len(row))
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save(saved)
    return saved.getvalue()


def laid_out(layout):
    return [layout.format(name=one.speaker, words=one.words, n=n) for n, one in enumerate(SAID, 1)]


@pytest.mark.parametrize("name", ["teams.vtt", "zoom.vtt", "zoom_captions.txt", "typed.txt"])
def test_a_saved_file_gives_who_said_what_however_it_was_encoded_or_spaced(name):
    text = (SAMPLES / name).read_text(encoding="utf-8")
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "cp1252"):
        assert read(text.replace("\n", "\r\n").encode(encoding)) == SAID
    assert read(text.replace("\n\n", "\n").encode()) == SAID
    assert read(text.replace("\n", "\n\n").encode()) == SAID


@pytest.mark.parametrize(
    "layout",
    [
        "\n{name}   0:0{n}\n{words}",  # Teams
        "0:0:{n}.120 --> 0:0:{n}.9\n{name}\n{words}",  # Teams, formerly
        "00:00:0{n}.000 --> 00:00:0{n}.900\n<v {name}>{words}</v>",
        "00:00:0{n} {name}\n{words}",  # Word's own transcription
        "{name}:\t{words}",
    ],
)
def test_a_word_file_is_read_without_its_title_and_notices(layout):
    top = ["Pumps-20260503_100000-Meeting Recording", "3 May 2026, 10:00am", "12m 4s"]
    notices = [f"{LEAD} {what} transcription" for what in ("started", "stopped")]
    assert read(word_file([*top, notices[0], *laid_out(layout), notices[1]])) == SAID


def test_a_word_table_is_read_by_its_rows():
    assert read(word_file(rows=[("0:05", one.speaker, one.words) for one in SAID])) == SAID


@pytest.mark.parametrize(
    "layout",
    [
        "[00:0{n}] {name}: {words}",
        "10:01:0{n} {name}: {words}",
        "{name} (00:0{n}): {words}",
        "{name}\n0:0{n}\n{words}",
        "{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{name}: {words}\n",
        "NOTE checked\n\n00:0{n}.000 --> 00:0{n}.900 align:start\n<v.loud {name}><i>{words}</i>\n",
    ],
)
def test_other_layouts_of_text_read_the_same(layout):
    assert transcripts.speaker_turns("\n".join(laid_out(layout))) == SAID


def test_notes_that_name_nobody_keep_every_line():
    notes = [
        "I ease off when it sounds dull.",
        "We stop at 10:30",
        "Pumps: both.",
        "Note: it sticks.",
    ]
    assert transcripts.speaker_turns("\n".join(notes)) == [SpeakerTurn("", line) for line in notes]


def test_a_number_or_a_comparison_that_was_said_is_kept():
    text = (
        "WEBVTT\n\n00:01.000 --> 00:02.000\nA: Keep it <5 bar and >2\n\n00:02.000 --> 00:03.000\n40"
    )
    text += "\n\n00:03.000 --> 00:04.000\nA: turns."
    assert transcripts.speaker_turns(text) == [SpeakerTurn("A", "Keep it <5 bar and >2 40 turns.")]


def test_someone_who_speaks_once_is_not_taken_for_the_worker():
    text = "Q: Why?\nA: It sticks.\nNote: badly.\nShift Fitter: I disagree.\nA: It does."
    assert [turn["said"] for turn in turns_of(transcripts.speaker_turns(text), "a")] == [
        "It sticks. Note: badly.",
        "It does.",
    ]


def test_a_voice_with_no_name_or_a_name_in_lower_case_is_not_the_speaker_before():
    cues = "0:01 --> 0:02\n<v A>Mine.</v>\n\n0:02 --> 0:03\n<v >Theirs.</v>"
    assert [one.speaker for one in transcripts.speaker_turns(cues)] == ["A", transcripts.UNKNOWN]
    headed = "Lead [Ext] 0:01\nWhy?\nnight fitter 0:02\nIt sticks.\n" * 2
    assert [one.speaker for one in transcripts.speaker_turns(headed)] == [
        "Lead [Ext]",
        "night fitter",
    ] * 2


def test_tracked_changes_are_read_as_accepted_since_a_lost_word_could_be_not():
    document, saved = docx.Document(), io.BytesIO()
    run = document.add_paragraph("A: Do ").add_run("not ").element
    run.addprevious(inserted := docx.oxml.OxmlElement("w:ins"))
    inserted.append(run)
    document.save(saved)
    assert read(saved.getvalue()) == [SpeakerTurn("A", "Do not")]


def test_only_the_workers_words_and_the_questions_are_kept():
    assert turns_of(SAID, "pump operator") == [
        {"asked": "What do you listen for?", "said": SAID[1].words},
        {"asked": "And when not?", "said": SAID[3].words},
    ]


@pytest.mark.parametrize("speaker", [None, "Pump"])
def test_the_speaker_is_never_guessed(speaker):
    with pytest.raises(InvalidInput, match=r"Plant 2\)' or 'Pump Operator'"):
        turns_of(SAID, speaker)


@pytest.mark.parametrize("sentence", ["It sticks a bit. ", "no full stops here "])
def test_a_long_speech_is_cut_into_turns_and_loses_no_word(sentence):
    said = [turn["said"] for turn in turns_of([SpeakerTurn("", (sentence * 200).strip())], None)]
    assert " ".join(said).split() == sentence.split() * 200
    assert max(map(len, said)) <= TURN_LENGTH


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"%PDF-1.7", "save it as DOCX or as text"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1", "old or locked Word file"),
        (b"PK\x03\x04 cut short", "damaged"),
        (b"RIFF\x24\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01", "not (a transcript|text)"),
        (b"word " * 100_001, "over 500,000 characters"),
        (b" " * (transcripts.FILE_LIMIT + 1), "the limit is 10 MB"),
    ],
    ids=["pdf", "doc", "damaged", "audio", "long", "large"],
)
def test_what_is_no_transcript_is_refused_with_the_cause(data, cause):
    with pytest.raises(InvalidInput, match=cause):
        read(data)


def test_a_word_file_that_unpacks_past_the_limit_is_not_opened():
    sound = zipfile.ZipFile(io.BytesIO(word_file()))
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as file:
        file.writestr("_rels/.rels", sound.read("_rels/.rels"))
        file.writestr("word/document.xml", b" " * 30_000_001)
    with pytest.raises(InvalidInput, match="unpacks to too much"):
        read(saved.getvalue())


PIECES = ["\n", "\n\n", "0:01 --> 0:02", "<v A>", "A: ", "B 0:04", "NOTE", "7", "so ", "(", ":"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(PIECES), max_size=14))
def test_any_jumble_is_read_without_a_crash_or_an_empty_speech(pieces):
    assert all(one.words.strip() for one in transcripts.speaker_turns("".join(pieces)))
