"""An export is verified as a stream, however a tool or a shell has rewritten the file."""

import json
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from audit.chain import export, export_verification
from audit.refusals import InvalidInput
from tests.benchmarks.long_export import lengthen
from tests.plant import PUMP

VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@pytest.fixture
def exported(plant):
    plant.in_use(context=PUMP | {"line": "Süd"})
    plant.ask(line="Süd")
    return "".join(export.export_chain(plant.auditor))


@pytest.fixture
def verify(tmp_path):
    def of(text, encoding="utf-8"):
        (tmp_path / "chain.json").write_text(text, encoding)
        return export_verification.verify_file(tmp_path / "chain.json")

    return of


@given(st.dictionaries(st.text(), VALUES, max_size=4), st.sampled_from([None, 1]))
def test_the_stream_reads_what_the_standard_library_does(tmp_path_factory, whole, indent):
    path = tmp_path_factory.getbasetemp() / "streamed.json"
    path.write_text(json.dumps(whole, indent=indent, ensure_ascii=False), "utf-8")
    with export_verification.members_in(path) as members:
        read = {name: _as(whole[name], value) for name, value in members}
    assert read == whole


def _as(model, value):
    return type(model)(value) if isinstance(model, list | dict) else value


def test_any_layout_order_or_usual_encoding_verifies(plant, exported, verify):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-16-be"):
        assert verify(exported, encoding).verified
    checked = verify(json.dumps(json.loads(exported), sort_keys=True, indent=2))
    assert (checked.verified, checked.entries) == (True, len(plant.entries()))


def test_an_edit_on_either_side_is_found(exported, verify):
    tasks, mark, log = exported.partition('"audit":[')
    assert "was altered" in verify(tasks + mark + log.replace("quality", "safety")).errors[0]
    for was, now in (("high_load", "low_load"), ('"approve"', '"reject"'), ('"tsk_', '"task_')):
        assert "tasks disagree" in verify(tasks.replace(was, now) + mark + log).errors[0]


def test_a_broken_file_is_refused_with_its_cause(exported, verify):
    task = next(line for line in exported.splitlines() if line.startswith('"tsk_'))
    broken = {
        "is empty": " \n",
        "cut short: .*premature EOF": exported.removesuffix("]}\n"),
        "not JSON": exported[:-200],
        "trailing garbage": f"{exported} {{}}",
        "not a whole chain": '{"id": "wsp_test", "chain_head": ""}',
        "tasks twice": exported.replace(task, task * 2),
        "audit.* given twice": exported.replace('"audit":[', '"audit":[],"audit":['),
        "seq.* given twice": exported.replace('{"seq":3,', '{"seq":9,"seq":3,'),
        "nested too deeply": '{"id": ' + "[" * 100_000,
    }
    for cause, text in broken.items():
        with pytest.raises(InvalidInput, match=cause):
            verify(text)
    with pytest.raises(InvalidInput, match="save it as UTF-8"):
        verify(exported, "cp1252")


@pytest.mark.slow
def test_memory_does_not_grow_with_the_file(exported, tmp_path):
    peaks = []
    for entries in (500, 2_000):
        lengthen(json.loads(exported), entries, path := tmp_path / "chain.json")
        tracemalloc.start()
        checked = export_verification.verify_file(path)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert (checked.verified, checked.entries) == (True, entries)
    assert peaks[1] < 1.5 * peaks[0]
