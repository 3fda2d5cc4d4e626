import pytest

from fragments.formats import rich_text
from fragments.models import Asset, MemoryItem
from metis_site.loading.ingest.mapping import prose_at
from tests.metis_site.loading.test_loading import load
from tests.metis_site.loading.test_upload import press, preview


@pytest.mark.parametrize(
    ("rich", "plain"),
    [
        ("<div>Worn.</div><div>Gap &lt; 0.2&nbsp;mm</div><!-- X -->", "Worn.\nGap < 0.2 mm"),
        ("<P>Gap <0.2 on <P-101><BR>ok<o:p></o:p></P>", "Gap <0.2 on <P-101>\nok"),
        ("<ol start=3><li>Stop<ul><li>now</ul><li><p>Vent</p></ol>", "3. Stop\n- now\n4. Vent"),
        ("10<sup>3</sup> <s>40</s> 55<style>p {}</style>", "10³ ~~40~~ 55"),
        ('<span style="text-decoration: line-through">40</span> 55', "~~40~~ 55"),
        ("<table><tr><td>M8</td><td></td><td>19</td></tr></table>", "M8 | | 19"),
        (r"{\rtf1\ansi{\fonttbl{\f0 Arial;}}\f0 40 \'b0C\par Hot}", "40 °C\nHot"),
        ("Gap <a hair, T<b and P>c,  R&D <urgent>", "Gap <a hair, T<b and P>c,  R&D <urgent>"),
    ],
)
def test_rich_text_reads_as_it_looks_and_plain_text_is_left_alone(rich, plain):
    assert rich_text.plain(rich) == prose_at("$.text", {"text": rich}) == plain


@pytest.mark.parametrize("rich", ["<p><img src=a> Use air</p>", r"{\rtf1 10{\super 3}}"])
def test_what_plain_text_cannot_hold_is_flagged(rich):
    assert "[Check the original: " in rich_text.plain(rich)


def test_several_columns_make_the_content_in_the_order_given(metis, plant, tmp_path):
    (path := tmp_path / "f.csv").write_text("source,Remedy,Fault\n1,<b>Shim</b>,Noise\n2,,Leak")
    metis("load", "cases", path, "--map=content=Fault", "--map=content=Remedy")
    assert list(MemoryItem.objects.order_by("source").values_list("content", flat=True)) == [
        "Fault: Noise\nRemedy: Shim",
        "Fault: Leak",
    ]


def test_exports_with_no_order_number_add_each_case_once_and_replace_none(plant):
    first = load(plant, "cases", b"equipment_id,content\nP-1,Leak\nP-2,Noise")
    second = load(plant, "cases", b"content,equipment_id\nLeak,P-1\nHot,P-2\nNoise,P-3", "g.csv")
    assert (first.created, second.created, second.unchanged, second.updated) == (2, 2, 1, 0)


def test_the_command_maps_values_and_refuses_a_map_that_would_do_nothing(metis, plant, tmp_path):
    (path := tmp_path / "f.csv").write_text("equipment_id,criticality\nP-1,a\nP-2,low")
    words = ["load", "assets", path, "--as", plant.quality.uri]
    assert "--value" in metis(*words, refused=True)
    assert "no column gives" in metis(*words, "--value=site:A=north", refused=True)
    metis(*words, "--value=criticality:A=critical")
    assert sorted(Asset.objects.values_list("criticality", flat=True)) == ["critical", "low"]


def test_the_console_remembers_further_columns_and_values(plant, as_):
    client = as_(plant.quality)
    page = preview(client, "cases", b"Fault,Remedy,site\nLeak,Seal,N")
    chosen = {"read__column_content": "Fault", "read__column_content_2": "Remedy"}
    page = press(client, page, "held", **chosen, read__values="site:N=North\r\nsite:S=South")
    assert "1 new" in press(client, page, "previewed")
    press(client, preview(client, "cases", b"Fault,Remedy,site\nHot,Oil,N"), "previewed")
    newest = MemoryItem.objects.latest("pk")
    assert (newest.content, newest.context) == ("Fault: Hot\nRemedy: Oil", {"site": "North"})
