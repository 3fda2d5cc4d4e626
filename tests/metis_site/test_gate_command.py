"""`metis gate test`, and the files that it reads."""

import hashlib
import io
import json

import pytest
from django.utils import timezone

from audit.refusals import InvalidInput
from fragments import assets
from metis_site.loading.scenarios import read_scenarios
from tests.database_work import writing_nothing
from tests.plant import ACCOUNT, PUMP
from tests.terminal import metis  # noqa: F401 - a fixture

# ruff: noqa: F811 - tests name the fixture that is imported above

HEADER = "name,equipment_family,operating_mode,risk_class,served,escalates\n"
HOLDING = f"""{HEADER}Both,centrifugal_pump,high_load,low,TF-00002|TF-00001,no
Idle,centrifugal_pump,idle,low,TF-00002,yes
Mixer,mixer,,low,,
"""


@pytest.fixture
def two(plant):
    plant.in_use(), plant.in_use("Listen.", {"equipment_family": "centrifugal_pump"})
    return plant


@pytest.fixture
def file(tmp_path):
    def write(text, name="scenarios.csv"):
        (tmp_path / name).write_text(text)
        return name

    return write


def test_a_run_is_a_dated_record_with_the_chains_head_and_writes_nothing(two, metis, file):
    with writing_nothing():
        ran = metis("gate", "test", file(HOLDING))
    assert ran.status == 0
    digest = hashlib.sha256(HOLDING.encode()).hexdigest()
    for said in ("PASS  Both", "PASS  Idle", "PASS  Mixer", two.entries()[-1].hash, digest):
        assert said in ran.out
    assert str(timezone.localdate()) in ran.out
    assert ACCOUNT not in ran.out


def test_each_difference_is_printed_under_its_name_and_the_status_is_1(two, metis, file):
    assets.save_assets(two.quality, assets=[{"equipment_id": "M-1", "equipment_family": "mixer"}])
    name = file(
        "name,equipment_id,equipment_family,operating_mode,risk_class,served,escalates,Notes\n"
        "Idle,,centrifugal_pump,idle,low,TF-00001|TF-00009,no,x\n"
        "Mixer,,mixer,,low,TF-00002,yes,\n"
        "At odds,M-1,kiln,,low,,,\n"
        "Fine,,kiln,,high,,yes,\n"
    )
    ran = metis("gate", "test", name, "--json")
    record = json.loads(ran.out)
    assert (ran.status, record["passed"], record["failed"]) == (1, 1, 3)
    idle, mixer, at_odds, fine = (" ".join(one["differences"]) for one in record["scenarios"])
    assert idle == (
        "TF-00001 is expected, but is not served. It was approved for other conditions. It needs "
        "operating mode high_load; the situation gives idle. TF-00009 is expected, but is not "
        "served. There is no such fragment. TF-00002 is served, but is not expected. It escalates, "
        "but is not expected to."
    )
    assert "It needs equipment family centrifugal_pump" in mixer
    assert "It is expected to escalate, but does not." in mixer
    assert "the asset register has mixer" in at_odds
    assert fine == ""
    printed = metis("gate", "test", name)
    assert printed.status == 1
    assert "FAIL  Idle" in printed.out
    assert "Columns not read  Notes" in printed.out


def test_with_no_file_the_saved_ones_run(two, metis, file):
    assert "nothing was tested" in metis("gate", "test").out
    assert metis("gate", "save", file(HOLDING), "--as", "human:quality").status == 0
    assert metis("gate", "test").status == 0
    alias = file("term,aliases\nhigh_load,idle\n", "terms.csv")
    loading = metis("load", "terms", alias, "--dry-run", "--as", "human:quality")
    assert "It breaks the scenario SC-00002: Idle." in loading.out
    two.floor(PUMP)
    ran = metis("gate", "test")
    assert ran.status == 1
    assert "FAIL  SC-00001 Both" in ran.out


def read(text, name="in.csv"):
    return read_scenarios(name, text if isinstance(text, bytes) else text.encode()).scenarios


def test_a_file_as_people_save_it_reads_like_a_clean_one():
    from openpyxl import Workbook

    clean = read(HOLDING)
    saved = "Gate tests, March\n\n" + HOLDING.replace(",", ";").replace("|", " | ").title()
    assert [(s.served, s.escalates) for s in read(saved.encode("utf-16"))] == [
        (s.served, s.escalates) for s in clean
    ]
    book, data = Workbook(), io.BytesIO()
    for line in HOLDING.splitlines():
        book.active.append([{"yes": True, "no": False}.get(c, c or None) for c in line.split(",")])
    book.save(data)
    assert read(data.getvalue(), "in.xlsx") == clean
    assert read(json.dumps([one.model_dump(exclude={"role"}) for one in clean]), "in.json") == clean


def test_readings_lists_and_json_are_written_as_in_loading():
    (one,) = read(
        "name,line,environmental_conditions.temperature,context,served\n"
        '1.0,a|b,"7,5 bar","{""risk_class"": ""low""}",-\n'
    )
    assert (one.name, one.served, one.escalates) == ("1.0", [], None)
    assert one.context == {
        "line": ["a", "b"],
        "risk_class": "low",
        "environmental_conditions": {"temperature": "7.5 bar"},
    }


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("name,risk_class\na,low\n", "has no column served"),
        ("name,risk_class,served,escalate\na,low,,no\n", "did you mean escalates"),
        ("name,line,served\na,b,\n", "row 2: context has no risk_class"),
        (f"{HEADER}a,pump,,low,,maybe\n", "row 2: escalates must be true or false"),
        (f"{HOLDING}a,pump,,low,SOP-1,\n", "row 5: served has 'SOP-1'"),
        (f"{HEADER}a,pump,,low,#REF!,\n", "served has '#REF!'"),
        (f"{HEADER},pump,,low,,\n", "row 2: name is blank"),
        (HEADER, "has no scenarios"),
        (HEADER + "a,pump,,wild,,\n" * 12, "Further bad rows: 2."),
        (HEADER + "a,pump,,low,,\n" * 6_000, "the limit is 5,000"),
    ],
    ids=range(10),
)
def test_a_bad_row_refuses_the_whole_file(text, said):
    with pytest.raises(InvalidInput) as refused:
        read(text)
    assert said in str(refused.value)
