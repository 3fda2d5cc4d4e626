import pytest

from audit.doors.files import UnknownEncoding, decode, read_json
from audit.refusals import InvalidInput


@pytest.mark.parametrize(
    "encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
)
def test_json_reads_alike_however_it_was_saved(tmp_path, encoding):
    (path := tmp_path / "c.json").write_bytes('{\r\n"site": "Malmö"}\r\n'.encode(encoding))
    assert read_json(path) == {"site": "Malmö"}


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("", "is empty"),
        ('{"a": 1,\n}', "line 2"),
        ('{"risk_class": "high", "risk_class": "low"}', "twice"),
        ("[" * 100_000, "nested too deeply"),
        ("1" * 10_000, "too many digits"),
        (" " * 1_000_001, "limit is 1 MB"),
    ],
    ids=range(6),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, said):
    (path := tmp_path / "c.json").write_text(content)
    with pytest.raises(InvalidInput, match=said):
        read_json(path)


def test_another_alphabet_is_declined_until_its_encoding_is_named():
    data = (text := "tag;name\nP-1;Насос центробежный\nP-2;Москва\n").encode("cp1251")
    with pytest.raises(UnknownEncoding, match="save it as UTF-8"):
        decode(data, "a.csv")
    with pytest.raises(UnknownEncoding, match="not text in utf-8"):
        decode(data, "a.csv", "utf-8")
    assert decode(data, "a.csv", "cp1251") == text
