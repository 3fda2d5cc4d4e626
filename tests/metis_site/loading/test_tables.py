import random
from pathlib import Path

import pytest

from audit.refusals import InvalidInput
from metis_site.loading.formats.number_formats import number_shown
from metis_site.loading.tables import read_table
from tests.metis_site.loading import producers

# One workbook, saved by LibreOffice in three formats. It has a chart sheet, a merged title, two
# formulas, an error, a merged id with a number format, and a stray cell at IV60000.
SAVED = Path(__file__).parent / "libreoffice"


def read(content, name="file.csv", **options):
    table = read_table(name, content.encode() if isinstance(content, str) else content, **options)
    return [table.header, *table.rows]


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_a_workbook_reads_as_it_was_shown(ending):
    table = read_table("cases", (SAVED / f"cases.{ending}").read_bytes())
    assert [table.header, *table.rows] == [
        ["source", "content", "date", "equipment_id", "line"],
        ["4711", "Seal leak\nat 95 °C", "2025-03-31", "00000815", ""],
        ["4712", "Noise", "2025-04-02 14:30:00", "00000815", "3"],
        ["4713", "Leak", "", "#N/A", "L-07"],
    ]
    assert (table.sheet, table.left_out) == ("Cases", [(60_000, "stray")])


def test_an_xlsb_shows_its_errors_merges_and_zeros():
    rows = [["tag", "gap"], [815, 0.25], ["", None]]
    assert read(producers.xlsb(rows, merges=[(1, 2, 0, 0)])) == [
        ["tag", "gap"], ["00815", "0.25"], ["00815", "#N/A"],
    ]  # fmt: skip


def test_an_html_table_reads_with_its_spans_whatever_the_file_is_called():
    page = """<html><style>td {}</style><table><tr><td>Report</table><table>
        <tr><th>tag<th>line<th>note
        <tr><td>M-1<td rowspan=2>L&amp;1<td>a<br>b<tr><td>M-2<td>c</table>"""
    assert read(page, "r.xls")[1:] == [["M-1", "L&1", "a\nb"], ["M-2", "L&1", "c"]]


FORMATTED = [
    (4711, "00000000", "00004711"),
    (4711, "#,##0.00", "4711"),
    (4711, "#\\ ##0", "4711"),
    (4711, '"P-"000', "P-4711"),
    (4711, "000\\-000", "004-711"),
    (4711, "00\\.00\\.00", "00.47.11"),
    (4711, "_(* #,##0_);_(* (#,##0)", "4711"),
    ("101", '"P-"@', "P-101"),
    (12.55, '0.0" °C"', "12.55 °C"),
    (0.1 + 0.2, "General", "0.3"),
    (3.5, 'General" bar"', "3.5 bar"),
    (0.00002, "0.00000", "0.00002"),
    (0.07, "0%", "7%"),
    (0.455, '0%" RH"', "45.5% RH"),
    (45, '0"%"', "45%"),
    (45, "0\\%", "45%"),
    (45, '0" %RH"', "45 %RH"),
    (12_500, '0.0," kW"', "12.5 kW"),
    (12_500, '#,##0," kW"', "12.5 kW"),
    (1_250_000, '0.0,," MW"', "1.25 MW"),
    (500, '[>=1000]0.0," kg";0" g"', "500 g"),
    (1_500, '[>=1000]0.0," kg";0" g"', "1.5 kg"),
    (-500, '[>=1000]0.0," kg";0" g"', "-500 g"),
    (2_500, '[>=1000000]0.0,," MW";[>=1000]0.0," kW";0" W"', "2.5 kW"),
    (25, '[>=1000000]0.0,," MW";[>=1000]0.0," kW";0" W"', "25 W"),
    (-5, "0;[Red]0", "-5"),
    (-5, '0.0" °C"', "-5 °C"),
    (-5, '"T="0', "-T=5"),
    (-5, '0" bar(g)";\\(0" bar(g)"\\)', "-5 bar(g)"),
    (-0.2, '+0.0" mm";\\-0.0" mm"', "-0.2 mm"),
    (-5, '0" above";0" below"', "5 below"),
    (0, '0" rpm";\\-0" rpm";"stopped"', "stopped"),
    (1, '"Open";;"Shut"', "Open"),
    (0, '_(* #,##0_);_(* \\(#,##0\\);_(* "-"??_);_(@_)', "0"),
    (-7, '_(* #,##0_);_(* \\(#,##0\\);_(* "-"??_);_(@_)', "-7"),
    (7, ";;;", "7"),
    (7, '0" a;b"', "7 a;b"),
    (9.5, "#,##0.00\\ [$€-407]", "9.5 €"),
    (1.5, '# ?/?" in"', "1.5 in"),
    (1.0625, "# ??/16", "1.0625"),
    (12_500, '0.00E+00" Pa"', "12500 Pa"),
]


def formatted(cases):
    def apply(sheet):
        for row, (_, code, *_) in enumerate(cases, start=2):
            sheet.cell(row, 2).number_format = code

    return producers.xlsx([["n", "value"], *([n, one[0]] for n, one in enumerate(cases))], apply)


@pytest.mark.parametrize("saved_as", [None, "xlsx", "xls", "ods"])
def test_a_number_has_the_words_and_scale_of_its_format_and_is_never_rounded(saved_as):
    """The saved files are what LibreOffice made of `formatted(FORMATTED)`."""
    book = (SAVED / f"formats.{saved_as}").read_bytes() if saved_as else formatted(FORMATTED)
    assert [value for _, value in read(book)[1:]] == [shown for *_, shown in FORMATTED]


def test_a_long_id_shows_that_it_lost_digits():
    assert number_shown(1234567890123456789, "0") == "1.23456789012346e+18"


@pytest.mark.parametrize(
    ("value", "code"),
    [
        (5, "[DBNum1]0"),
        (12_345, '0,"000"'),
        (12.5, "00\\-00"),
        (4711, "00.00.00"),
        (5, '0" kg'),
        (-5, '0" up";[Red]0" down"'),
    ],
)
def test_a_number_format_that_is_not_understood_is_refused_by_its_cell(value, code):
    with pytest.raises(InvalidInput, match="cell B2 has the number format"):
        read(formatted([(value, code)]))


def test_the_last_cell_of_a_sheet_costs_no_more_than_any_other():
    book = producers.xlsx([["a", "b"], [1, 2]], lambda sheet: sheet.cell(1_048_576, 16_384, "x"))
    assert read(book) == [["a", "b"], ["1", "2"]]


def test_one_of_two_sheets_has_to_be_named():
    def second(sheet):
        other = sheet.parent.create_sheet("South")
        other.append(["a", "b"]), other.append([3, 4])

    book = producers.xlsx([["a", "b"], [1, 2]], second)
    with pytest.raises(InvalidInput, match="'Sheet' and 'South'"):
        read(book)
    assert read(book, sheet="south")[1] == ["3", "4"]


@pytest.mark.parametrize(
    "text",
    [
        'a\tb\tc\n1\t"\tx\n2\t"\ty\n',
        'a,b,c\n1,"Big pump,x\n2,pipe 2",y\n',
        'a;b\n1;"\n2;"\n',
        'a,b\n1,"open\n2,3"\n',
    ],
)
def test_two_stray_quotation_marks_do_not_swallow_the_rows_between(text):
    with pytest.raises(InvalidInput, match="quotation mark out of place, from line 2"):
        read(text)


def test_an_inch_mark_and_text_on_several_lines_are_ordinary():
    text = 'a,b,c\n1,2" pipe,x\n2,"Open, then\nwait, then shut",y\n'
    assert [row[1] for row in read(text)] == ["b", '2" pipe', "Open, then\nwait, then shut"]


def test_a_report_loses_its_footers_and_none_of_its_rows():
    table = read_table(
        "r.csv",
        b"ACME register;Page 1\n\ntag;note;line\n----;----;----\nM-1;x;1\nPage 1 of 2\n"
        b"\x0cACME register;Page 2\ntag;note;line\nPage 3 of 9;See it;2\nM-3\n\n"
        b"Printed on 2026-01-05 by JS;Page 2 of 2\n(3 rows affected)\n*** End of report ***\n",
    )
    assert [row[0] for row in table.rows] == ["M-1", "Page 3 of 9", "M-3"]
    assert [number for number, _ in table.left_out] == [4, 6, 7, 12, 13, 14]


def test_json_lines_read_as_a_table():
    assert read('{"a": 1}\n{"b": "x", "a": null}\n', "f.jsonl") == [
        ["a", "b"],
        ["1", ""],
        ["", "x"],
    ]


@pytest.mark.parametrize(
    ("content", "options", "said"),
    [
        ("a,b\n1,2\n\nCompany confidential\n", {}, "row 4: It looks like a footer"),
        (lambda: producers.xlsx([["a", "b"], [1, "=A2"]]), {}, "cell B2 holds a formula"),
        (lambda: producers.xlsx([["a", "b"], [1, 2, "x"]]), {}, "Cell C2 is under no heading"),
        (lambda: producers.xlsx([["a", "b"], *[[1, 2]] * 50]), {"most_rows": 9}, "limit is 9"),
        ("a,b\n" + "1,2\n" * 10, {"most_rows": 9}, "limit is 9"),
        (lambda: producers.zipped({"xl/a.xml": bytes(11_000_000)}), {}, "unpacks to too much"),
        ("a," * 600_000, {}, "too long a line"),
        ('<?xml version="1.0"?><Workbook><Table/></Workbook>', {}, "is XML"),
        ("<html><body>Please sign in", {}, "web page"),
        ("%PDF-1.7", {}, "is a PDF"),
        ("a,b", {"encoding": "klingon"}, "not known"),
    ],
    ids=range(11),
)
def test_what_cannot_be_read_rightly_is_refused_with_its_cause(content, options, said):
    with pytest.raises(InvalidInput, match=said):
        read(content() if callable(content) else content, **options)


@pytest.mark.parametrize("ending", ["xlsx", "xls", "ods"])
def test_a_workbook_that_is_cut_short_is_refused(ending):
    whole = (SAVED / f"cases.{ending}").read_bytes()
    for length in random.Random(1).sample(range(4, len(whole) - 600), 20):
        with pytest.raises(InvalidInput, match="damaged"):
            read(whole[:length])
