"""One made-up conversation, in each layout that Teams, Zoom, Word and typists save."""

import io
import json
import zipfile
from pathlib import Path

import docx
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from audit.refusals import InvalidInput
from fragments.discovery import interviews
from fragments.interviewing import transcripts
from fragments.interviewing.transcripts import UNKNOWN, Speech
from fragments.models import Interview

SAMPLES = Path(__file__).with_name("transcripts")
LEAD, WORKER = "Lead, Process (Plant 2)", "Pump Operator"
SAID = [
    Speech(LEAD, "Thanks for coming. What do you listen for?"),
    Speech(
        WORKER,
        "When it sounds dull I ease off, before the gauge moves. It's worst at 80 °C & over.",
    ),
    Speech(LEAD, "And when not?"),
    Speech(WORKER, "One thing: never at start-up."),
]


def spoken(text):
    speeches = transcripts.read(text).joined(just_words=["One thing", "Date"])
    return [one for one in speeches if one.label != UNKNOWN]


def read(data):
    return spoken(transcripts.text_of(data, "talk"))


@pytest.fixture
def kept(plant):
    def bring_in(text, speaker=None, **more):
        given = {"worker": "human:worker", "transcript": text, "speaker": speaker, **more}
        ref = interviews.bring_in(plant.quality, **given).interview_id
        return [turn.said for turn in interviews.list_turns(plant.quality, interview_id=ref)]

    return bring_in


def cues(*payloads):
    return "".join(f"{n}\n0:0{n},0 --> 0:0{n},9\n{one}\n\n" for n, one in enumerate(payloads, 1))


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
    return [layout.format(name=one.label, words=one.words, n=n) for n, one in enumerate(SAID, 1)]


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
    assert read(word_file(rows=[("0:05", one.label, one.words) for one in SAID])) == SAID


@pytest.mark.parametrize(
    "layout",
    [
        "[00:0{n}] {name}: {words}",
        "10:01:0{n} {name}: {words}",
        "{name} (00:0{n}): {words}",
        "{name}\n0:0{n}\n{words}",
        "{name}:{words}",
        "{name} 1 hour {n} minutes 1 second\n{words}",  # Teams, copied from the screen
        "P\n\n{name}\n0 minutes {n} seconds0:0{n}\n{name} 0 minutes {n} seconds\n{words}",
        "{name}\n0 Minuten {n} Sekunden0:0{n}\n{name} 0 Minuten {n} Sekunden\n{words}",
        "[{name}]: {words}",  # WhisperX
        "00:0{n}.000 --> 00:0{n}.900\n[{name}]: {words}\n",
        "{n}\n00:00:0{n},000 --> 00:00:0{n},900\n{name}: {words}\n",
        "NOTE checked\n\n00:0{n}.000 --> 00:0{n}.900 align:start\n<v.loud {name}><i>{words}</i>\n",
    ],
)
def test_other_layouts_of_text_read_the_same(layout):
    assert spoken("\n".join(laid_out(layout))) == SAID


def test_whisperx_json_and_underlined_words_read_the_same():
    segments = [{"start": 1.5, "text": f" {one.words}", "speaker": one.label} for one in SAID]
    assert spoken(json.dumps({"segments": segments}, indent=1)) == SAID
    underlined = cues("Vent it.", "[A]: <u>Vent</u> it.", "Vent it.", "[A]: Vent <u>it.</u>")
    assert transcripts.read(underlined).joined() == [Speech("A", "Vent it.")]
    with pytest.raises(InvalidInput, match="without the segments"):
        transcripts.read('{"entries": []}')


def test_what_names_nobody_is_kept_whole(kept):
    notes = ["I ease off when it sounds dull.", "We stop at 10:30", "Pumps: both."]
    assert kept("\n".join(notes)) == notes
    captions = ["Shut it.", "First: let it cool.", "Then look.", "Remember: gloves."]
    assert kept(cues(*captions)) == [" ".join(captions)]
    assert kept("start\tend\ttext\n0\t900\tShut it.\n900\t2000\tWait.") == ["Shut it. Wait."]


def test_a_number_or_a_comparison_that_was_said_is_kept():
    text = "00:01.000 --> 00:02.000\nA: Keep it <5 bar and >2\n40\n\n00:03.000 --> 00:04.000\nA: up"
    assert spoken(text) == [Speech("A", "Keep it <5 bar and >2 40 up")]


@pytest.mark.parametrize("guest", ["workshop iPhone", "15550100", "+44 20 7946", "who's this?"])
@pytest.mark.parametrize("layout", ["{}: {}", "{} 0:04\n{}", "0:01 --> 0:02\n{}: {}\n"])
def test_a_guest_under_any_name_is_not_the_worker(kept, guest, layout):
    said = [("Fitter", "It sticks."), (guest, "I wedge it."), ("Fitter", "It does.")]
    text = "\n".join(layout.format(*one) for one in said)
    assert kept(text, "fitter") == ["It sticks.", "It does."]


@pytest.mark.parametrize(
    "text",
    [
        cues("A: It sticks.", "I wedge it.", "A: It does."),
        cues("<v A>It sticks.</v> I wedge it.", "So do I.", "<v A>It does."),
        "[A]: It sticks.\nI wedge it.\n[A]: It does.",
        "[0:01] A: It sticks.\n[0:02] I wedge it.\n[0:03] A: It does.",
    ],
)
def test_words_that_the_tool_left_without_a_name_are_not_the_workers(kept, text):
    assert kept(text, "A") == ["It sticks.", "It does."]


def test_a_label_is_dropped_and_reported_until_it_is_called_just_words(plant, kept):
    text = "Q: Why?\nA: It sticks.\nFirst: vent it.\nDo this:\nWait.\nA2: It does."
    given = {"worker": "human:worker", "transcript": text, "speaker": "A"}
    left_out = interviews.bring_in(plant.quality, **given).left_out
    assert [one.label for one in left_out] == ["Q", "First", "Do this", "A2"]
    assert kept(text, ["A", "A2"], just_words=["first", "Do this"]) == [
        "It sticks. First: vent it. Do this: Wait.",
        "It does.",
    ]


def test_a_voice_with_no_name_or_a_name_in_lower_case_is_not_the_speaker_before():
    assert spoken(cues("<v A>Mine.</v>", "<v >Theirs.</v>")) == [Speech("A", "Mine.")]
    headed = "Lead [Ext] 0:01\nWhy?\nnight fitter 0:02\nIt sticks.\n" * 2
    assert [one.label for one in spoken(headed)] == [
        "Lead [Ext]",
        "night fitter",
    ] * 2


def test_tracked_changes_are_read_as_accepted_since_a_lost_word_could_be_not():
    document, saved = docx.Document(), io.BytesIO()
    run = document.add_paragraph("A: Do ").add_run("not ").element
    run.addprevious(inserted := docx.oxml.OxmlElement("w:ins"))
    inserted.append(run)
    document.save(saved)
    assert read(saved.getvalue()) == [Speech("A", "Do not")]


def test_only_the_workers_words_and_the_questions_are_kept(plant, kept):
    kept("\n".join(laid_out("{name}: {words}")), "pump operator")
    assert Interview.objects.get().turns == [
        {"asked": "What do you listen for?", "said": SAID[1].words},
        {"asked": "And when not?", "said": SAID[3].words},
    ]


@pytest.mark.parametrize("speaker", [None, "Pump"])
def test_the_speaker_is_never_guessed(kept, speaker):
    with pytest.raises(InvalidInput, match=r"Plant 2\)' or 'Pump Operator'"):
        kept("\n".join(laid_out("{name}: {words}")), speaker)


@pytest.mark.parametrize("sentence", ["It sticks a bit. ", "no full stops here "])
def test_a_long_speech_is_cut_into_turns_and_loses_no_word(kept, sentence):
    said = kept(sentence * 200)
    assert " ".join(said).split() == sentence.split() * 200
    assert max(map(len, said)) <= interviews.TURN_LENGTH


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
def test_any_jumble_is_read_without_a_crash_or_an_empty_label(pieces):
    assert all(one.label.strip() for one in transcripts.read("".join(pieces)).joined())
