from datetime import date

import pytest

from audit.refusals import InvalidInput
from fragments.assets import AssetInput
from fragments.models import Asset, MemoryItem
from metis_site.loading import loader
from metis_site.loading.rows import FileChoices
from metis_site.management.commands.load import Command as LoadCommand
from tests.metis_site.loading import producers
from tests.metis_site.loading.test_loading import load


def days(plant, *written, order=None):
    rows = [["source", "content", "date"], *([n, "Leak.", day] for n, day in enumerate(written))]
    planned = loader.plan(
        plant.operator, "cases", "f", producers.xlsx(rows), FileChoices(dates=order)
    )
    return [error.cause for error in planned.summary.errors] or [
        str(one.date) for one in planned.to_save
    ]


def test_a_case_takes_its_date_as_exports_write_it(plant):
    written = [
        "2026-04-03T23:30:00-05:00",
        "20260403",
        "03-APR-26",
        "Fri, April 3, 2026",
        "3 Apr 2026 2:05 PM",
        "April 3, 2026, 14:05:09,5 UTC",
        date(2026, 4, 3),
    ]
    assert days(plant, *written, "00.00.0000") == [*["2026-04-03"] * 7, "None"]


def test_the_order_of_day_and_month_comes_from_the_column_or_the_person_and_is_never_guessed(plant):
    assert days(plant, "03/04/2026", "31/03/2026 14:00") == ["2026-04-03", "2026-03-31"]
    assert days(plant, "3/4/26", "3/31/26") == ["2026-03-04", "2026-03-31"]
    assert days(plant, "03.04.26", order="day-first") == ["2026-04-03"]
    for written, order, said in (
        (["03/04/2026", "05/05/2026"], None, "day or month first"),
        (["03/04/2026", "31/03/2026", "03/31/2026"], None, "day or month first"),
        (["14/03/24"], None, "year could be first or last"),
        (["31/03/2026"], "month-first", "not a date"),
        ([46115], None, "format the column as dates"),
        ([date(2026, 3, 4), "31/03/2026"], None, "may have swapped"),
    ):
        (cause,) = days(plant, *written, order=order)
        assert said in cause


def test_cases_gain_their_dates_and_one_that_recurs_is_kept_each_time(plant):
    load(plant, "cases", "source,content\nLog,Leak.\nLog,Noise.")
    dated = "source,content,date\nLog,Leak.,2026-01-05\nLog,Noise.,2026-01-06\nLog,Leak.,2026-02-05"
    result = load(plant, "cases", dated)
    assert (result.updated, result.created) == (2, 1)
    assert load(plant, "cases", dated).unchanged == 3
    assert load(plant, "cases", "source,content\nLog,Leak.").unchanged == 1
    load(plant, "cases", "source,content,date\nDiary,Leak.,2026-01-05")
    assert load(plant, "cases", "source,content,date\nDiary,Noise.,2026-01-06").created == 1
    assert load(plant, "cases", "source,content\nLog,Noise.").unchanged == 1
    assert not MemoryItem.objects.filter(date=None).exists()


def test_a_cell_with_no_value_to_read_is_named_but_only_in_a_column_that_is_loaded(plant):
    rows = [
        ["source", "content", "equipment_id", "line", "cost"],
        ["a", "Fine.", "P-1", "1", "=1/0"],
        ["b", "Lost.", "#N/A", "1"],
        ["c", "Lost.", "=C2", "1"],
        ["d", "Across.", "P-1", None],
    ]
    result = load(plant, "facts", producers.xlsx(rows, lambda sheet: sheet.merge_cells("C5:D5")))
    assert [(error.cell, error.cause.split(";")[0]) for error in result.errors] == [
        ("C3", "equipment_id holds the spreadsheet error #N/A"),
        ("C4", "equipment_id holds a formula with no saved value"),
        ("D5", "line is merged with the cell on its left"),
    ]


def test_a_column_is_not_refused_for_a_neighbour_with_nearly_its_name(plant):
    result = load(plant, "assets", "Equipment ID,Equipment,Line #,Line\nM-1,Mixer,77,L1")
    assert (result.ignored_columns, Asset.objects.get().line) == (["Equipment", "Line #"], "L1")


def test_the_command_maps_one_column_twice_and_ignores_another(metis, plant, tmp_path):
    (path := tmp_path / "f.csv").write_text("Asset,Text,Sites\nP-1,Leak,3")
    words = [
        "load",
        "facts",
        path,
        "--map=source=Asset",
        "--map=equipment_id=Asset",
        "--map=content=Text",
    ]
    assert "did you mean site?" in metis(*words, refused=True)
    metis(*words, "--ignore", "Sites")
    assert MemoryItem.objects.values_list("source", "context").get() == (
        "P-1",
        {"equipment_id": "P-1"},
    )


def test_the_command_shows_its_progress_at_each_stage(metis, plant, monkeypatch):
    monkeypatch.setattr(LoadCommand, "report_every", 0)
    said = metis("load", "facts", loader.SAMPLES / "facts.csv")
    assert all(
        line in said for line in ("2 rows read.", "1 of 2 rows checked.", "2 of 2 rows saved.")
    )


def test_a_misspelt_key_in_one_json_object_is_refused(plant):
    lines = "\n".join(f'{{"source": "a", "content": "b", "{k}": "x"}}' for k in ("site", "sites"))
    with pytest.raises(InvalidInput, match="did you mean site"):
        load(plant, "facts", lines)


@pytest.mark.parametrize(
    "footer", ["Printed by:,JS", "Filter: active only", "This list is not controlled"]
)
def test_what_a_report_says_of_itself_does_not_become_an_asset(plant, footer):
    assert [e.row for e in load(plant, "assets", f"equipment_id,line\nM-1,1\n{footer}").errors] == [
        3
    ]


def test_another_code_page_is_refused_until_it_is_named(metis, plant, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(
        "equipment_id;site\nsprężarka;Łęczna\nP-2;Płock".encode("cp1250")
    )
    words = ["load", "assets", path, "--as", "human:quality"]
    assert "--encoding" in metis(*words, refused=True)
    assert "Łęczna" in metis(*words, "--encoding", "cp1250", "--dry-run")


def test_options_may_come_before_the_file(metis, plant, tmp_path):
    (path := tmp_path / "a.csv").write_text("equipment_id\nP-900")
    assert "be: 1 created" in metis("load", "--dry-run", "assets", "--as", "human:quality", path)
    assert "given twice" in metis("load", "assets", "--as", "a", path, "--as", "b", refused=True)


def test_old_and_new_values_are_shown_before_and_after(metis, plant, tmp_path):
    load(plant, "assets", "equipment_id,site,line\nP-101,North,L1")
    (path := tmp_path / "south.csv").write_text("equipment_id,site,line\nP-101,South,")
    for options in (["--dry-run"], []):
        said = metis("load", "assets", path, "--as", "human:quality", *options)
        assert "P-101: line from L1 to (empty)\n  P-101: site from North to South" in said


@pytest.mark.parametrize(
    ("kind", "text", "changed"),
    [
        ("facts", "source,content\nPlate,{}", "content"),
        ("terms", "term,aliases\npump,{}", "aliases"),
        ("members", "uri,roles,name\nhuman:a,worker,{}", "display_name"),
        *(
            ("assets", f"equipment_id,{name}\nP-1,{{}}", name)
            for name in list(AssetInput.model_fields)[1:]
        ),
    ],
)
def test_each_kind_says_what_it_overwrites(plant, kind, text, changed):
    load(plant, kind, text.format("low"))
    (one,) = load(plant, kind, text.format("high")).as_json()["differences"]
    assert (one["row"], one["field"], one["old"], one["new"]) == (2, changed, "low", "high")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("12,5 °C", "12.5 °C"),
        ("1.551,5 kg", "1551.5 kg"),
        ("1,551.5", "1551.5"),
        ("1.551", "1.551"),
    ],
)
def test_a_reading_takes_the_decimal_mark_that_it_proves(plant, written, read):
    text = (
        f"observation_id;worker;work_as_done;environmental_conditions.x\n1;human:a;Did.;{written}"
    )
    (seen,) = loader.plan(plant.operator, "observations", "f.csv", text.encode()).to_save
    assert seen.context == {"environmental_conditions": {"x": read}}
