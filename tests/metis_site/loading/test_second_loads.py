"""What a later file does to the cases and procedures that an earlier one brought."""

import pytest

from audit.refusals import InvalidInput
from fragments import memory
from fragments.models import MemoryItem
from metis_site.loading import loader
from metis_site.loading.rows import FileChoices
from tests.metis_site.loading import producers

ORDERS = "source,content,date,equipment_id\n"
STEPS = "Isolate the line first. Fit a new gasket. Tighten in a star pattern. Torque to {} Nm."


def load(plant, kind, data, name="f.csv", **choices):
    data = data.encode() if isinstance(data, str) else data
    return loader.apply_plan(loader.plan(plant.operator, kind, name, data, FileChoices(**choices)))


def cases():
    rows = MemoryItem.objects.order_by("pk")
    return [(row.source, row.content, row.context.get("equipment_id")) for row in rows]


def procedures():
    return list(MemoryItem.objects.order_by("pk").values_list("source", "revision", "content"))


@pytest.mark.parametrize("number", ["4711", "WO-7", "Work order 4711"])
@pytest.mark.parametrize(
    "later", ["Leak.,2026-01-05,P-2", "Sealed.,2026-01-09,P-1", "Sealed.,2026-01-09,P-2"]
)
def test_an_orders_number_identifies_it(plant, number, later):
    load(plant, "cases", f"{ORDERS}{number},Leak.,2026-01-05,P-1")
    result = load(plant, "cases", f"{ORDERS}{number},{later}")
    assert (result.created, result.updated) == (0, 1)
    assert cases() == [(number, *later.split(",")[::2])]
    assert load(plant, "cases", f"{ORDERS}{number},{later}").unchanged == 1


def test_an_order_shows_its_move_and_keeps_its_machine_when_a_file_has_no_such_column(plant):
    load(plant, "cases", f"{ORDERS}4711,Leak.,,P-1")
    (moved,) = load(plant, "cases", f"{ORDERS}4711,Leak.,,P-2").differences
    assert (moved.field, moved.old, moved.new) == ("equipment_id", "P-1", "P-2")
    load(plant, "cases", "source,content\n4711,Sealed.")
    assert cases() == [("4711", "Sealed.", "P-2")]


@pytest.mark.both_databases
@pytest.mark.parametrize("source", ["Shift log", "Line 3", "Logbook 2026", "P-101", "Log of P-101"])
def test_a_log_that_brings_one_case_at_a_time_loses_none(plant, source):
    for day in (1, 2, 3):
        load(plant, "cases", f"{ORDERS}{source},Day {day}.,2026-01-0{day},P-101")
    assert len(cases()) == 3


@pytest.mark.both_databases
def test_cases_that_share_a_number_stay_apart(plant):
    rows = [f"LOG-1,Case {n}.,2026-01-05,P-{n % 2}" for n in range(50)]
    assert load(plant, "cases", ORDERS + "\n".join(rows)).created == 50
    result = load(plant, "cases", f"{ORDERS}{rows[7]}\nLOG-1,Another.,2026-01-05,P-1")
    assert (result.unchanged, result.created, len(cases())) == (1, 1, 51)


def test_one_data_sheet_may_give_a_fact_about_each_of_two_machines(plant):
    for machine in ("P-1", "P-2"):
        load(plant, "facts", f"source,content,equipment_id\nDS-88,40 m3/h.,{machine}")
    assert len(cases()) == 2


@pytest.mark.parametrize(
    ("text", "column"),
    [
        *((f"{ORDERS}1,Leak.,,P-1\n2,Hot.,,{cell}", "equipment_id") for cell in ("", " ", "N/A")),
        ("source,content,equipment_id,site\n1,Leak.,P-1,\n2,Hot.,,North", "equipment_id"),
        ("source,content,line\n1,Leak.,3\n2,Hot.,", "line"),
        (
            '[{"source": 1, "content": "Leak.", "equipment_id": "P-1"},'
            ' {"source": 2, "content": "Hot."}]',
            "equipment_id",
        ),
    ],
)
def test_a_case_that_names_no_machine_is_loaded_only_if_the_person_says_so(plant, text, column):
    (error,) = load(plant, "cases", text).errors
    assert (error.column, "every machine" in error.cause, cases()) == (column, True, [])
    result = load(plant, "cases", text, no_machine="skip")
    assert (result.created, result.left_out) == (1, [f"row {error.row}: it has no {column}"])
    assert load(plant, "cases", text, no_machine="load").created == 1


def test_the_command_says_how_many_facts_apply_to_every_machine(metis, plant, tmp_path):
    (path := tmp_path / "f.csv").write_text("source,content,equipment_id\na,One.,P-1\nb,Two.,")
    assert "apply to every machine: 1." in metis("load", "facts", path)


@pytest.fixture
def sop(plant):
    return memory.save_memory(
        plant.quality,
        store="procedural",
        source="SOP-30",
        content=STEPS.format(95),
        revision="B",
        context={"line": "3"},
    )


@pytest.mark.parametrize(
    "name",
    ["SOP-30 rev C", "SOP30_v2", "sop-030", "SOP-30C", "Copy of SOP-30", "SOP-30 (1)",
     "SOP-30 Flange torque", "2026-03-01 SOP-30", "Flanges SOP-30 Rev.3", "SOP-30 R2"],
)  # fmt: skip
def test_a_document_named_like_a_procedure_is_not_loaded_beside_it_unasked(plant, sop, name):
    result = load(plant, "procedures", "Torque to 110 Nm.", f"{name}.md")
    assert (result.loaded, result.questions) == (False, {name: ["SOP-30"]})
    assert "which procedure it replaces" in result.errors[0].cause


@pytest.mark.parametrize("name", ["scan0001", "Flange torque"])
def test_nor_is_one_that_has_mostly_its_text(plant, sop, name):
    assert load(plant, "procedures", STEPS.format(110), f"{name}.md").questions == {
        name: ["SOP-30"]
    }


@pytest.mark.parametrize("name", ["SOP-31", "SOP-3", "SOP-300 rev B", "SOP-30-2", "WI-30"])
def test_a_document_with_another_number_is_another_procedure(plant, sop, name):
    assert load(plant, "procedures", STEPS.format(110), f"{name}.md").created == 1


def test_the_command_replaces_the_procedure_that_it_is_told_to(metis, plant, sop, tmp_path):
    (path := tmp_path / "SOP-30 rev C.pdf").write_bytes(producers.pdf([("text", "Use 110 Nm.")]))
    assert "no procedure 'SOP-3'" in str(
        load(plant, "procedures", path.read_bytes(), path.name, replaces={"": "SOP-3"}).errors
    )
    assert "revision from B to C" in metis("load", "procedures", path, "--replaces", "SOP-30")
    assert procedures() == [("SOP-30", "C", "[Page 1]\n\nUse 110 Nm.")]
    assert MemoryItem.objects.get().context == {"line": "3"}
    assert metis("load", "procedures", path, "--json")["unchanged"] == 1


def test_a_name_that_carries_the_old_revision_gives_way_to_the_new(plant):
    load(plant, "procedures", "95 Nm.", "SOP-30 rev B.md")
    load(plant, "procedures", "110 Nm.", "SOP-30 rev C.md", replaces={"": "SOP-30 rev B"})
    assert procedures() == [("SOP-30 rev C", "C", "110 Nm.")]


def test_each_document_of_a_folder_has_its_own_answer(plant, sop):
    both = producers.zipped({"SOP-30 rev C.md": "110 Nm.", "SOP-30 Annex.md": "A table."})
    with pytest.raises(InvalidInput, match="which of the files"):
        load(plant, "procedures", both, "a.zip", replaces={"": "SOP-30"})
    twice = {"SOP-30 rev C": "SOP-30", "SOP-30 Annex": "SOP-30"}
    assert (
        "only the newer" in load(plant, "procedures", both, "a.zip", replaces=twice).errors[0].cause
    )
    load(plant, "procedures", both, "a.zip", replaces={"SOP-30 rev C": "SOP-30"}, all_new=True)
    assert procedures() == [("SOP-30", "C", "110 Nm."), ("SOP-30 Annex", "", "A table.")]


def test_two_revisions_in_one_load_are_not_both_added(plant):
    table = "source,content\nSOP-9 rev A,95 Nm.\nSOP-9 rev B,110 Nm.\nTank V1,Vent.\nTank V2,Vent."
    assert [error.row for error in load(plant, "procedures", table).errors] == [2, 3]
