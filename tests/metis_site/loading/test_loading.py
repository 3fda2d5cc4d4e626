import csv
import io
import json
import re
from datetime import date

import openpyxl
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from audit.refusals import InvalidInput, NotAllowed
from fragments.models import Asset, Fragment, MemoryItem, Term
from metis_site.loading import loader, tables
from metis_site.loading.kinds import KINDS
from metis_site.loading.rows import FileChoices
from metis_site.management.commands.load import Command as LoadCommand
from metis_site.ops.sweep import sweep_once
from tests.console.browsing import submit

OBSERVATIONS = "observation_id,worker,work_as_done"


@pytest.fixture(autouse=True)
def without_progress(monkeypatch):
    """On a busy machine, progress would be returned in place of a command's answer."""
    monkeypatch.setattr(LoadCommand, "report_every", 3_600)


def sample(kind):
    return list(csv.reader((loader.SAMPLES / f"{kind}.csv").read_text().splitlines()))


def delimited(rows, delimiter=",", above=""):
    csv.writer(out := io.StringIO(), delimiter=delimiter).writerows(rows)
    return above + out.getvalue()


def workbook(rows):
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Data")
    for row in [["Export of 3 March"], [], *rows]:
        sheet.append(
            [
                int(c) if c.isdigit() else date.fromisoformat(c) if re.match(r"\d{4}-", c) else c
                for c in row
            ]
        )
    book.save(out := io.BytesIO())
    return out.getvalue()


def objects(rows):
    return [dict(zip(rows[0], row, strict=True)) for row in rows[1:]]


def european(rows):
    local = {"12.5 °C": "12,5 °C", "2035-03-31": "31.03.2035"}
    return [[local.get(cell, cell + ",0" * cell.isdigit()) for cell in row] for row in rows]


SAVED_AS = {
    "bom.csv": lambda rows: delimited(rows).encode("utf-8-sig"),
    "unicode.txt": lambda rows: delimited(rows, "\t").encode("utf-16"),
    "windows.csv": lambda rows: delimited(european(rows), ";").encode("cp1252"),
    "sep.csv": lambda rows: delimited(rows, ";", "sep=;\r\n").encode(),
    "titled.csv": lambda rows: delimited(
        [["Plant A, export"], [], rows[0], [], *rows[1:], ["", ""]]
    ).encode(),
    "headers.csv": lambda rows: delimited(
        [[f" {h.replace('_', ' ').title()} " for h in rows[0]], *rows[1:]]
    ).encode(),
    "book.xlsx": workbook,
    "list.json": lambda rows: json.dumps(objects(rows), indent=1).encode(),
    "lines.jsonl": lambda rows: "\n".join(map(json.dumps, objects(rows))).encode(),
}


def load(plant, kind, data, name="file.csv", **renamed):
    actor = plant.quality if kind in ("terms", "assets") else plant.operator
    return loader.apply_plan(
        loader.plan(
            actor,
            kind,
            name,
            data.encode() if isinstance(data, str) else data,
            FileChoices(renamed),
        )
    )


@pytest.mark.parametrize("kind", KINDS)
def test_a_sample_loads_once_and_reads_the_same_however_it_is_saved(plant, kind):
    rows = sample(kind)
    assert load(plant, kind, delimited(rows)).created == len(rows) - 1
    length = len(plant.entries())
    for name, save in SAVED_AS.items():
        again = load(plant, kind, save(rows), name)
        assert (again.errors, again.unchanged, again.ignored_columns) == ([], len(rows) - 1, []), (
            name
        )
    assert len(plant.entries()) == length


def test_a_file_with_bad_rows_loads_nothing_and_lists_each(plant):
    length = len(plant.entries())
    result = load(
        plant,
        "observations",
        f"{OBSERVATIONS},valid_until,environmental_conditions.gap,Risk Class\n"
        "1,human:new,Fine.,,,\n"
        "2,human:new,,,,\n"
        "3,human:new,Did it.,03/04/2026,,\n"
        '4,human:new,Did it.,,"1,500",\n'
        "5,agent:bot,Did it.,,,\n"
        "1,human:new,Another.,,,\n"
        "1.23E+11,human:new,Did it.,,,\n"
        "8,human:new,Did it.,,,severe\n"
        "9,human:new,Did it, twice,,,,oops\n",
    )
    assert [(error.row, error.column) for error in result.errors] == [
        (3, "work_as_done"), (4, "valid_until"), (5, "environmental_conditions.gap"), (6, "worker"),
        (7, "observation_id"), (8, "observation_id"), (9, "risk_class"), (10, ""),
    ]  # fmt: skip
    assert "day or month first" in result.errors[1].cause
    assert (result.loaded, result.created, len(plant.entries())) == (False, 0, length)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "is empty"),
        ("source,content\n", "no rows"),
        ("source,text\na,b", "no column 'content'"),
        ("source,content,equipmnt_id\na,b,c", "did you mean equipment_id"),
        ("source,content,Content\na,b,c", "Two columns"),
        ('source,content\na,"b\nc,d', "from line 2"),
        ("PK\x03\x04 torn", "damaged"),
        ("source,content\n" + "a,b\n" * 200_001, "limit is 200,000"),
    ],
    ids=range(8),
)
def test_a_file_that_cannot_be_read_says_why(plant, text, said):
    with pytest.raises(InvalidInput, match=said):
        load(plant, "facts", text)


def test_a_file_past_the_size_limit_is_refused(plant):
    with pytest.raises(InvalidInput, match="50 MB"):
        load(plant, "facts", b" " * (tables.FILE_LIMIT + 1))


def test_observations_past_a_budget_are_queued_and_asked_in_order(plant, later):
    text = "\n".join([OBSERVATIONS, *(f"{n},human:new,Thing {n}." for n in range(12))])
    result = load(plant, "observations", text)
    assert (result.created, result.queued, Fragment.objects.count()) == (5, 7, 0)
    asked = []
    for _ in range(3):
        for whisper in plant.waiting("human:new"):
            asked.append(whisper.observation)
            plant.answer(whisper, "dismiss")
        assert len(asked) in (5, 10, 12)
        later(hours=8)
        sweep_once()
    assert asked == [f"Thing {n}." for n in range(12)]
    assert load(plant, "observations", text).unchanged == 12


def test_a_changed_row_updates_and_rows_that_share_a_source_stay_apart(plant):
    load(plant, "facts", "source,content\nPlate,55 kW\nLog,One\nLog,Two")
    result = load(
        plant, "facts", "Ref,Text,Notes\nPlate,75 kW,x\nLog,Three,", source="Ref", content="Text"
    )
    assert (result.updated, result.created, result.ignored_columns) == (1, 1, ["Notes"])
    assert set(MemoryItem.objects.values_list("content", flat=True)) == {
        "75 kW",
        "One",
        "Two",
        "Three",
    }


def test_a_procedure_may_be_a_markdown_file(plant):
    assert (
        load(plant, "procedures", "# Priming\r\n\r\nVent, then start.\r\n", "SOP-9.md").created == 1
    )
    assert load(plant, "procedures", "# Priming\n\nVent twice.", "SOP-9.md").updated == 1
    assert list(MemoryItem.objects.values_list("source", "content")) == [
        ("SOP-9", "# Priming\n\nVent twice.")
    ]


def test_a_cycle_across_rows_and_a_role_that_an_agent_cannot_hold_are_bad_rows(plant):
    assert [e.row for e in load(plant, "terms", "term,parent\na,b\nb,a\nc,a").errors] == [2, 3]
    assert [
        e.row for e in load(plant, "members", "uri,role\nhuman:a,Worker\nagent:b,reviewer").errors
    ] == [3]
    assert not Term.objects.exists()


def test_each_kind_needs_its_role(plant):
    for kind in KINDS:
        with pytest.raises(NotAllowed):
            loader.plan(plant.auditor, kind, "f.csv", delimited(sample(kind)).encode())


def test_the_command_previews_and_loads(metis, plant):
    ref, path = plant.in_use(), loader.SAMPLES / "assets.csv"
    assert metis("load", "assets") == path.read_text()
    assert "--as is missing" in metis("load", "assets", path, refused=True)
    assert ref in metis("load", "assets", path, "--as", "human:quality", "--dry-run")
    assert not Asset.objects.exists()
    assert metis("load", "assets", path, "--as", "human:quality", "--json")["created"] == 2


def test_rows_that_widen_wait_until_another_reviewer_loads_the_same_file(
    metis, plant, tmp_path, monkeypatch
):
    monkeypatch.setattr(KINDS["assets"], "batch_size", 2)
    ref, path = plant.in_use(), tmp_path / "assets.csv"
    load(plant, "assets", "equipment_id,equipment_family\nC-1,compressor\nC-2,compressor")
    rows = [f"{name},centrifugal_pump" for name in ("C-1", "P-1", "P-2", "P-3", "C-2")]
    path.write_text("\n".join(["equipment_id,equipment_family", *rows]))

    def loaded(name):
        result = metis("load", "assets", path, "--as", f"human:{name}", "--json")
        return result["created"], result["updated"], result.get("waiting")

    preview = metis("load", "assets", path, "--as", "human:quality", "--dry-run")
    assert all(said in preview for said in (ref, "equipment is C-1", "2 waiting for the quorum"))
    assert [loaded("quality"), loaded("quality")] == [(3, 0, 2), (0, 0, 2)]
    assert [one["change_id"] for one in metis("change", "list", "--json")] == ["CHG-00001"]
    assert loaded("process") == (0, 2, None)
    assert not Asset.objects.filter(equipment_family="compressor").exists()


def test_commands_close_a_field_and_decide_the_changes_that_wait(metis, plant):
    plant.in_use(context={"line": "3", "exclusion_conditions": [{"site": "north"}]})
    load(plant, "terms", "term,field\nnorth,site\nsouth,site")
    metis("vocabulary", "close", "site", "--as", "human:quality")
    for verb, ref, closed in (("reject", "CHG-00001", 1), ("approve", "CHG-00002", 0)):
        assert ref in metis("vocabulary", "reopen", "site", "--as", "human:quality")
        assert "TF-00001" in metis("change", "show", ref)
        metis("change", verb, ref, "--as", "human:process")
        assert len(metis("vocabulary", "closed", "--json")) == closed


def test_the_upload_page_previews_then_loads_once_and_keeps_no_file(plant, as_, home):
    client, url = as_(plant.quality), "/admin/metis_site/upload/"
    preview = submit(
        client, url, kind="facts", file=SimpleUploadedFile("f.xlsx", workbook(sample("facts")))
    ).text
    assert ("Data plate" in preview, MemoryItem.objects.count()) == (True, 0)
    ticket = {"previewed": re.search(r'name="previewed" value="([^"]+)"', preview)[1]}
    assert as_(plant.process).post(url, ticket).status_code == 403
    assert "2 new" in client.post(url, ticket, follow=True).text
    assert (client.post(url, ticket).status_code, list((home / "uploads").iterdir())) == (409, [])


def test_a_column_that_is_left_out_keeps_its_values_and_an_empty_cell_clears_one(plant):
    load(plant, "assets", "equipment_id,line,site\nA,1,north")
    load(plant, "assets", "equipment_id,line\nA,")
    load(plant, "terms", 'term,aliases,parents\na,"1,2-diol",b')
    load(plant, "terms", "term,parents\na,c")
    assert list(Asset.objects.values_list("line", "site")) == [("", "north")]
    assert list(Term.objects.values_list("aliases", "parents")) == [(["1,2-diol"], ["c"])]


@pytest.mark.parametrize(
    ("cell", "read"),
    [("4.711E+03", "4711"), ('="007"', "007"), ("4.7E+03", None), ("4 711", None), ("Total", None)],
)
def test_an_id_that_a_spreadsheet_has_touched_is_restored_or_refused(plant, cell, read):
    load(plant, "assets", f"equipment_id\n{cell}\n```")
    assert list(Asset.objects.values_list("equipment_id", flat=True)) == [read] * bool(read)
