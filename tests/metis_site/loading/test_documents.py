import io
import re
import zlib
from collections import Counter
from pathlib import Path

import docx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from reportlab.pdfgen.canvas import Canvas

from audit.refusals import InvalidInput
from fragments import evidence
from fragments.models import MemoryItem
from metis_site.loading import loader
from metis_site.loading.documents import reader
from metis_site.loading.rows import FileChoices
from review.models import Review
from tests.metis_site.loading import producers

PARTS = [
    ("heading", "Priming"),
    ("step", "Open the suction valve, " + "and watch the sight glass, " * 6 + "until it is full."),
    ("step", "Vent the casing."),
    ("break", ""),
    ("heading", "Torques"),
    ("table", [["Bolt", "Torque"], *([f"M{n}", f"{n}0 Nm"] for n in range(1, 60))]),
    ("text", "# of turns is three."),
]


def without_breaks(parts):
    return [part for part in parts if part[0] != "break"]


def word(*paragraphs):
    document = docx.Document()
    for inner in paragraphs:
        document.element.body.insert(-1, parse_xml(f"<w:p {nsdecls('w')}>{inner}</w:p>"))
    return reader.read("d.docx", producers.saved(document))


def run(text, looks=""):
    return f'<w:r><w:rPr>{looks}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def load(plant, name, data, **choices):
    planned = loader.plan(plant.operator, "procedures", name, data, FileChoices(**choices))
    return loader.apply_plan(planned)


def stored(*columns):
    return list(MemoryItem.objects.order_by("source").values_list("source", *columns))


def test_word_and_pdf_give_the_same_headings_steps_and_table_with_one_copy_of_the_page_header():
    from_word = reader.read("a", producers.docx(without_breaks(PARTS), "ACME SOP-21")).content
    assert from_word.startswith(
        f"ACME SOP-21\n\n# Priming\n\n1. {PARTS[1][1]}\n\n2. Vent the casing.\n\n# Torques"
    )
    assert from_word.endswith("| M58 | 580 Nm |\n| M59 | 590 Nm |\n\n\\# of turns is three.")
    from_pdf = reader.read("a", producers.pdf(PARTS, "ACME SOP-21"))
    on_page_3 = "\n\n[Page 3]\n\n| Bolt | Torque |\n| --- | --- |"
    assert re.sub(r"\[Page \d]\n\n", "", from_pdf.content.replace(on_page_3, "")) == from_word
    assert from_pdf.notes == [
        "This repeats on 3 pages, and is kept once: 'ACME SOP-21'.",
        "Printed page numbers are left out.",
    ]


def test_a_pdf_from_a_word_processor_keeps_raised_figures_merged_cells_and_struck_words():
    text = reader.read("a", (Path(__file__).parent / "libreoffice" / "SOP-21.pdf").read_bytes())
    for kept in (
        "### Before starting",
        "Keep below 10³ Pa and 40 °C. ~~Old limit 9 bar.~~",
        "\n\nWARNING\n\n",
        "| P-0 | M1 | 10 Nm |",
        "page 2: a row that may have begun on the page before]",
    ):
        assert kept in text.content
    assert [text.content.count(repeated) for repeated in ("ACME", "Uncontrolled")] == [1, 1]


def test_lines_that_differ_only_in_a_number_are_not_taken_for_a_page_header():
    pages = [
        [("heading", f"Section {n}"), ("text", f"Set {n} bar."), ("break", "")] for n in (1, 2, 3)
    ]
    content = reader.read(
        "a", producers.pdf([part for page in pages for part in page], "ACME")
    ).content
    assert re.sub(r"\[Page \d]\n\n", "", content) == "ACME" + "".join(
        f"\n\n# Section {n}\n\nSet {n} bar." for n in (1, 2, 3)
    )


def test_a_figure_alone_on_the_last_line_of_a_page_is_no_page_number():
    canvas = Canvas(out := io.BytesIO())
    canvas.drawString(72, 52, "Open the valve to")
    canvas.drawString(72, 40, "1/2")
    canvas.save()
    assert reader.read("a", out.getvalue()).content == "[Page 1]\n\nOpen the valve to 1/2"


def test_tracked_deletions_and_hidden_words_are_not_the_procedure():
    step = '<w:pPr><w:pStyle w:val="ListNumber"/><w:rPr>{}</w:rPr></w:pPr>'
    deleted = "<w:del><w:r><w:delText>Skip it.</w:delText></w:r></w:del>"
    text = word(
        step.format("") + run("Vent. ") + deleted + f"<w:ins>{run('Wear gloves.')}</w:ins>",
        step.format("<w:del/>") + deleted,
        step.format("")
        + f"<w:moveFrom>{run('Moved. ')}</w:moveFrom>"
        + run("Start.")
        + run("Ask QA", "<w:vanish/>"),
    )
    assert text.content == "1. Vent. Wear gloves.\n\n2. Start."
    assert ("tracked changes" in text.notes[0], "hidden text" in text.notes[1]) == (True, True)


def test_comments_are_left_out_and_a_merged_cell_is_in_each_of_its_rows():
    document = docx.Document()
    document.add_comment(document.add_paragraph("Vent.").runs, text="Is this right?")
    table = document.add_table(2, 2)
    table.cell(0, 0).merge(table.cell(1, 0)).text = "P-1"
    table.cell(0, 1).text, table.cell(1, 1).text = "5", "6"
    content = reader.read("a", producers.saved(document)).content
    assert content == "Vent.\n\n| P-1 | 5 |\n| --- | --- |\n| P-1 | 6 |"


def test_what_word_only_shows_is_written_out():
    text = word(
        run("Limits", "<w:b/>"),
        run("Warning", "<w:b/>"),
        run("10")
        + run("-3", '<w:vertAlign w:val="superscript"/>')
        + '<w:r><w:sym w:font="Symbol" w:char="F0B1"/></w:r>'
        + f"<w:sdt><w:sdtContent>{run('5 ')}</w:sdtContent></w:sdt>"
        + run("m", '<w:rFonts w:ascii="Symbol"/>')
        + run("m"),
    )
    assert text.content == "## Limits\n\nWarning\n\n10⁻³±5 µm"


def field(code, form=""):
    return (
        f'<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{form}</w:ffData></w:fldChar></w:r>'
        f'<w:r><w:instrText>{code}</w:instrText></w:r><w:r><w:fldChar w:fldCharType="end"/></w:r>'
    )


def math(inner):
    return f"<m:oMath {nsdecls('m')}>{inner.format(V='<m:r><m:t>V</m:t></m:r>')}</m:oMath>"


MENU = '<w:ddList><w:result w:val="1"/><w:listEntry w:val="2"/><w:listEntry w:val="4"/></w:ddList>'
EMOJI = (
    '<w:r><mc:AlternateContent xmlns:mc="http://schemas.openxmlformats.org/markup-compatibility/2006">'
    "<mc:Choice/><mc:Fallback><w:t>🚫</w:t></mc:Fallback></mc:AlternateContent></w:r>"
)


@pytest.mark.parametrize(
    ("inner", "shown", "flag"),
    [
        (field("FORMDROPDOWN", MENU), "4", ""),
        (field("FORMCHECKBOX", "<w:checkBox><w:checked/></w:checkBox>"), "☒", ""),
        (field('XE "pump"'), "", ""),
        (EMOJI, "🚫", ""),
        (run("10") + run("3", '<w:position w:val="7"/>'), "10³", ""),
        (run("&lt;", '<w:u w:val="single"/>'), "≤", ""),
        (run("û", '<w:rFonts w:ascii="Wingdings"/>'), "✗", ""),
        (run("5 mw", "<w:caps/>"), "5 MW", ""),
        (run("+2", '<w:u w:val="single"/>'), "+2", "an underlined +"),
        (run("40", '<w:color w:val="FFFFFF"/>'), "40", "white text"),
        (field("AUTONUM"), "1.", "a number that Word works out"),
        (field(r"EQ \f(1,2)"), r"{EQ \f(1,2)}", "a field"),
        (math("<m:rad><m:deg/><m:e>{V}</m:e></m:rad>"), "(V)^(1/2)", "an equation"),
        (math("<m:bar><m:e>{V}</m:e></m:bar>"), "V", "an equation"),
        (f"<w:novelty>{run('5')}</w:novelty>", "5", "a part that is not understood"),
        ("<w:r><w:pict><w:txbxContent/></w:pict></w:r>", "", "a text box"),
        ("<w:r><w:pict/></w:r>", "[Picture]", "a picture or sign"),
    ],
)
def test_what_word_shows_is_read_rightly_or_flagged(inner, shown, flag):
    text, _, flags = word(run("Set ") + inner + run(" now.")).content.partition("\n\n")
    assert text == f"Set {shown} now."
    assert flags.startswith(f"[Check the original: {flag}") if flag else not flags


@pytest.mark.parametrize(
    "line", ["2. Lock out", "4.2 Lock out", "☐ Tag", "Figure 3 Seal", "DANGER"]
)
def test_a_bold_step_caption_or_warning_is_no_heading(line):
    assert word(run("4.1 Stop"), run(line, "<w:b/>")).content == f"4.1 Stop\n\n{line}"


def test_word_s_text_has_every_word_that_another_reader_finds():
    document = docx.Document(io.BytesIO(producers.docx(without_breaks(PARTS), "ACME")))
    document.sections[0].footer.paragraphs[0].text = "Never run dry"
    document.tables[0].cell(1, 0).add_paragraph("200 °C")
    content = reader.read("a", producers.saved(document)).content
    (section,) = document.sections
    holders = (document, section.header, section.footer, *document.tables[0]._cells)
    theirs = " ".join(paragraph.text for one in holders for paragraph in one.paragraphs)
    assert Counter(re.findall(r"\w+", theirs)) <= Counter(re.findall(r"\w+", content))
    assert "| M1<br>200 °C |" in content


def test_steps_are_numbered_by_level_and_start_again_where_the_list_does():
    document = docx.Document()
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="1"/>'
        f'<w:numFmt w:val="{style}"/><w:lvlText w:val="{label}"/></w:lvl>'
        for at, (style, label) in enumerate([("upperRoman", "%1."), ("lowerLetter", "%1.%2)")])
    )
    again = '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="4"/></w:lvlOverride>'
    lists = document.part.numbering_part.element
    lists.insert(
        0, parse_xml(f'<w:abstractNum {nsdecls("w")} w:abstractNumId="90">{levels}</w:abstractNum>')
    )
    for number, override in ((90, ""), (91, again)):
        lists.append(
            parse_xml(
                f'<w:num {nsdecls("w")} w:numId="{number}">'
                f'<w:abstractNumId w:val="90"/>{override}</w:num>'
            )
        )
    for number, level in ((90, 0), (90, 1), (90, 1), (90, 0), (90, 1), (91, 0), (91, 0)):
        numbering = document.add_paragraph("x")._p.get_or_add_pPr().get_or_add_numPr()
        numbering.get_or_add_numId().val, numbering.get_or_add_ilvl().val = number, level
    labels = reader.read("a", producers.saved(document)).content.split()[::2]
    assert labels == ["I.", "I.a)", "I.b)", "II.", "II.a)", "IV.", "V."]


def test_unreadable_documents_are_refused_by_name_and_the_rest_are_reported(plant, metis, tmp_path):
    good, page = [("text", "Vent the casing.")], [("text", "Vent it. " * 20), ("break", "")]
    files = {
        "good.pdf": producers.pdf(good),
        "drawing.pdf": producers.pdf(
            [*page, ("text", "Shut it. " * 20), ("break", ""), ("scan", "")]
        ),
        "locked.pdf": producers.pdf(good, encrypt="secret"),
        "scanned.pdf": producers.pdf([("scan", "")]),
        "torn.docx": producers.docx(good)[:900],
        "old.doc": b"\xd0\xcf\x11\xe0",
        "~$good.docx": b"Word's lock file",
        "photo.jpg": b"",
    }
    (folder := tmp_path / "sops").mkdir()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    result = load(plant, "sops", folder)
    causes = {
        "locked.pdf": "password",
        "old.doc": "save it as DOCX",
        "scanned.pdf": "OCR",
        "torn.docx": "damaged",
    }
    assert {
        error.file: causes[error.file] in error.cause for error in result.errors
    } == dict.fromkeys(causes, True)
    assert [(one.file, "original, page 3" in str(one.notes)) for one in result.documents] == [
        ("drawing.pdf", True),
        ("good.pdf", False),
    ]
    assert (result.left_out, stored()) == (["photo.jpg: not a document"], [])
    said = metis(
        "load",
        "procedures",
        folder,
        "--skip-unreadable",
        "--scope",
        "site=north",
        "--revision",
        "1.0",
    )
    assert all(words in said for words in ("locked.pdf is locked", "page 3: a scan", "2 created"))
    assert stored("revision", "context") == [
        (name, "1.0", {"site": "north"}) for name in ("drawing", "good")
    ]


def test_a_pdf_that_unpacks_without_end_is_refused_and_the_next_is_read():
    packer, block = zlib.compressobj(), b"0 0 m 9 9 l S " * 100_000
    first, again = (packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    stream = first + again * 1_000
    endless = (
        b"%%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n"
        b"2 0 obj<</Type/Pages/Count 1/Kids[3 0 R]>>endobj\n"
        b"3 0 obj<</Type/Page/Parent 2 0 R/MediaBox[0 0 99 99]/Contents 4 0 R>>endobj\n"
        b"4 0 obj<</Length %d/Filter/FlateDecode>>stream\n%s\nendstream endobj\n"
        b"trailer<</Root 1 0 R>>"
    ) % (len(stream), stream)
    with reader.Reader() as documents:
        with pytest.raises(InvalidInput, match=r"huge\.pdf could not be read within the limits"):
            documents.read("huge.pdf", endless)
        assert documents.read("a.pdf", producers.pdf([("text", "Vent.")])).pages[0].text == "Vent."


def test_a_mapping_file_gives_each_document_its_source_scope_and_revision(plant):
    listing = "File;Source;Rev;Line\nsop-1;Priming;B;3\nb/SOP-2.md;;C;\n"
    files = {"x/a/SOP-1.md": "Vent.", "x/b/SOP-2.md": "Cool.", "x/documents.csv": listing}
    assert load(plant, "x.zip", producers.zipped(files), defaults={"site": "north"}).created == 2
    assert stored("revision", "context") == [
        ("Priming", "B", {"line": "3", "site": "north"}),
        ("SOP-2", "C", {"site": "north"}),
    ]
    (unlisted,) = load(plant, "x.zip", producers.zipped(files | {"SOP-3.md": "Go."})).errors
    assert unlisted.cause == "SOP-3.md has no row in x/documents.csv; add one."
    with pytest.raises(InvalidInput, match="row 4: No document is called 'SOP-9'"):
        load(plant, "x.zip", producers.zipped(files | {"x/documents.csv": f"{listing}SOP-9;;;"}))


def test_two_documents_cannot_share_a_source(plant):
    (error,) = load(
        plant, "x.zip", producers.zipped({"new/A.md": "New.", "old/A.md": "Old."})
    ).errors
    assert (error.file, "another document" in error.cause) == ("old/A.md", True)


def test_a_new_revision_shows_its_difference_keeps_its_scope_and_reopens_linked_fragments(
    plant, metis, tmp_path
):
    load(plant, "SOP-1.md", b"# Priming\nVent.\nStart.", defaults={"revision": "A", "line": "3"})
    assert load(plant, "SOP-1.md", b"# Priming\nVent.\nStart.").unchanged == 1
    ref = plant.in_use()
    evidence.link_procedures(plant.quality, fragment_id=ref, sources=["SOP-1"])
    (path := tmp_path / "SOP-1.md").write_text("# Priming\nVent twice.\nStart.")
    for options in (["--dry-run"], []):
        said = metis("load", "procedures", path, "--revision", "B", *options)
        assert all(line in said for line in ("revision from A to B", "- Vent.\n", "+ Vent twice."))
    assert stored("revision", "context") == [("SOP-1", "B", {"line": "3"})]
    assert Review.objects.filter(closed_at=None).get().fragment.ref == ref
    load(plant, "SOP-1.md", b"Other words.")
    assert stored("revision") == [("SOP-1", "")]
