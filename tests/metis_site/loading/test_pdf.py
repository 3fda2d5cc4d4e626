"""A PDF reads as it looks, in whatever order and by whatever means it was drawn."""

import io
import random
import re
from collections import Counter
from pathlib import Path

import pypdfium2
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from fragments.formats import markdown
from metis_site.loading.documents import reader

STEPS = [f"{n}. Undo nut {'I' * n}." for n in range(1, 7)]


def drawn(*pages):
    """Each page is a list of (x, y, text), and of functions that draw on the canvas."""
    canvas = Canvas(out := io.BytesIO())
    for page in pages:
        for one in page:
            one(canvas) if callable(one) else canvas.drawString(*one)
        canvas.showPage()
    canvas.save()
    return out.getvalue()


def read(*things):
    """The page's paragraphs, and its flags."""
    text = reader.read("a.pdf", drawn(things)).pages[0].text
    paragraphs = [one for one in text.split("\n\n") if not markdown.FLAG.match(one)]
    return paragraphs, " ".join(markdown.FLAG.findall(text))


def painted_out(canvas):
    canvas.setFillGray(1)
    canvas.rect(99, 696, 16, 15, stroke=0, fill=1)
    canvas.setFillGray(0)


def in_white(canvas):
    canvas.setFillGray(1)
    canvas.drawString(100, 700, "40")
    canvas.setFillGray(0)


def thick_ground(canvas):
    canvas.setStrokeGray(0.8)
    canvas.setLineWidth(14)
    canvas.line(98, 704, 116, 704)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("turn", [0, 90])
def test_columns_of_steps_are_read_in_order_however_they_are_drawn(seed, turn):
    lines = [(72 + 250 * (at // 3), 500 - 20 * (at % 3), step) for at, step in enumerate(STEPS)]
    random.Random(seed).shuffle(lines)
    turned = [lambda canvas: canvas.transform(0, 1, -1, 0, 595, 0)] if turn else []
    assert read(*turned, *lines) == (STEPS, "")


@pytest.mark.parametrize("labels", ["4.1 4.2 4.3 4.4", "a) b) c) d)", "1 2 3 4"])
def test_columns_of_steps_are_read_in_order_however_they_are_numbered(labels):
    steps = [f"{label} Undo the nut." for label in labels.split()]
    lines = [(72 + 250 * (at // 2), 500 - 20 * (at % 2), step) for at, step in enumerate(steps)]
    assert read(*lines) == (steps, "")


def test_a_table_with_no_rules_keeps_its_rows_and_an_empty_cell_keeps_its_column():
    rows = [("Bolt", "Dry", "Oiled"), ("M8", "", "19"), ("M10", "49", "37")]
    cells = [(72 + 90 * x, 700 - 16 * y, rows[y][x]) for x in range(3) for y in range(3)]
    assert read(*cells) == ([markdown.table(rows)], "")


def test_merged_cells_reach_each_row_and_column_and_rows_need_no_rules():
    rules = [(70, y, 310, y) for y in (712, 694, 640, 622)]
    rules += [(x, 622, x, 712) for x in (70, 130, 190, 310)] + [(250, 640, 250, 712)]
    rules[2] = (130, 640, 310, 640)
    rows = [("Joint", "Bolt", "Dry", "Oiled"), ("Flange", "M8", "", "19"), ("", "M10", "49", "37")]
    rows += [("", "M12", "85", "64"), ("", "M16", "90", "")]
    cells = [(72 + 60 * x, 700 - 18 * y, rows[y][x]) for x in range(4) for y in range(5)]
    (table,), flags = read(lambda canvas: canvas.lines(rules), *cells)
    assert table.split("\n")[2:] == [
        "| Flange | M8 |  | 19 |",
        "| Flange | M10 | 49 | 37 |",
        "| Flange | M12 | 85 | 64 |",
        "| Flange | M16 | 90 | (as at left) |",
    ]
    assert not flags


def test_columns_with_too_narrow_a_gutter_to_find_are_flagged():
    lines = [(x, 700 - 14 * n, "shut the main valve and") for x in (72, 207) for n in range(8)]
    assert "side by side" in read(*lines)[1]


def test_a_sign_or_a_drawn_bullet_goes_with_its_line():
    def marks(canvas):
        canvas.circle(50, 698, 11)
        for y in (653, 645):
            canvas.circle(66, y - 1, 1.2, fill=1)
        canvas.setFontSize(6)

    lines = {702: "Never reach into", 695: "the hopper.", 650: "Low: 8 bar", 642: "High: 9 bar"}
    paragraphs, _ = read(marks, *((72, y, text) for y, text in lines.items()))
    assert paragraphs == ["[Picture] Never reach into the hopper.", "- Low: 8 bar", "- High: 9 bar"]


def test_a_footer_is_kept_once_though_its_numbers_do_not_start_at_1():
    pages = (
        [(72, 700, s), (72, 40, "ACME"), (500, 40, f"{n}/90")] for n, s in enumerate(STEPS, 41)
    )
    assert reader.read("a.pdf", drawn(*pages)).content.count("ACME") == 1


@pytest.mark.parametrize("under", ["", "Pump is hot"])
def test_text_side_by_side_that_could_be_a_table_or_columns_is_flagged(under):
    lines = [(72, 700, "Pump is noisy"), (300, 700, "Vent it and then"), (300, 686, "start again")]
    assert "a table or columns" in read(*lines, (72, 686, under))[1]


@pytest.mark.parametrize(
    ("things", "shown", "flag"),
    [
        ([(100, 700, "40"), painted_out, (100, 700, "55")], "Use 55 Nm", "covered"),
        ([(100, 700, "40"), painted_out], "Use Nm", "covered"),
        ([in_white], "Use Nm", "invisible"),
        ([painted_out, (100, 700, "55")], "Use 55 Nm", ""),
        ([(100, 700, "55"), (100.3, 700, "55")], "Use 55 Nm", ""),
        ([(100, 700, "40"), (100, 700, "55")], "Use 4505 Nm", "printed over"),
        ([(100, 700, "40"), lambda c: c.line(100, 704, 114, 704)], "Use ~~40~~ Nm", ""),
        ([lambda c: c.line(100, 704, 114, 704), (100, 700, "40")], "Use 40 Nm", "may strike"),
        ([(100, 700, "40"), lambda c: c.line(98, 695, 116, 712)], "Use 40 Nm", "over a picture"),
        ([thick_ground, (100, 700, "40")], "Use 40 Nm", ""),
        ([(600, 700, "at most")], "Use Nm", "off the page"),
        ([(104, 700, "+"), lambda c: c.line(104, 699, 111, 699)], "Use ± Nm", ""),
        ([lambda c: c.circle(106, 704, 6)], "Use [Picture] Nm", "a picture or sign"),
        ([lambda c: c.rect(101, 700, 9, 9)], "Use ☐ Nm", "a check box"),
        (
            [
                lambda c: c.acroForm.textfield(
                    value="5", x=98, y=694, width=18, height=18, borderWidth=0
                )
            ],
            "Use 5 Nm",
            "a form field",
        ),
    ],
)
def test_what_is_seen_is_read_and_what_is_doubtful_is_flagged(things, shown, flag):
    paragraphs, flags = read((72, 700, "Use"), (119, 700, "Nm"), *things)
    assert [one.replace(" | ", " ") for one in paragraphs] == [shown]
    assert flag in flags if flag else not flags


def test_the_unseen_text_of_a_scan_is_kept_and_flagged():
    def scan(canvas):
        canvas.drawImage(ImageReader(Image.new("L", (9, 9), 200)), 0, 0, 595, 842)
        for at, step in enumerate(STEPS):
            canvas.drawString(72, 700 - 20 * at, step, mode=3)

    paragraphs, flags = read(scan)
    assert (paragraphs, "recognised from a scan" in flags) == (STEPS, True)


def test_a_warning_that_opens_every_page_stays_on_each():
    pages = ([(72, 790, "DANGER: Lock out."), (72, 700, step)] for step in STEPS)
    assert reader.read("a.pdf", drawn(*pages)).content.count("DANGER: Lock out.") == len(STEPS)


def test_a_hyphen_at_the_end_of_a_line_goes_unless_it_belongs_to_the_word():
    lines = ["The lock-out is for a depres-", "surised line, as is the lock-", "out of it."]
    paragraphs, _ = read(*((72, 700 - 14 * at, line) for at, line in enumerate(lines)))
    assert paragraphs == ["The lock-out is for a depressurised line, as is the lock-out of it."]


def scattered(seed):
    chance = random.Random(seed)
    places = chance.sample([(x, y) for x in range(40, 540, 60) for y in range(30, 820, 15)], 150)
    return drawn([(x, y, f"w{at}") for at, (x, y) in enumerate(places)])


@pytest.mark.parametrize("seed", [None, 1, 2, 3])
def test_the_text_has_every_word_that_another_reader_finds_or_the_report_says_why_not(seed):
    from_a_word_processor = Path(__file__).parent / "libreoffice" / "SOP-21.pdf"
    data = scattered(seed) if seed else from_a_word_processor.read_bytes()
    text = reader.read("a.pdf", data)
    theirs = " ".join(
        page.get_textpage().get_text_bounded() for page in pypdfium2.PdfDocument(data)
    )
    words = re.compile(r"[A-Za-z][A-Za-z\d]+")
    lost = Counter(words.findall(theirs)) - Counter(words.findall(text.content))
    assert set(lost) <= set(words.findall(" ".join(text.notes)))
    assert set(words.findall(theirs)) <= set(words.findall(text.content))
