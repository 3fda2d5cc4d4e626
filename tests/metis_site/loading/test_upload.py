import html
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from audit.db.locks import locked
from audit.refusals import Conflict
from fragments.models import Asset, MemoryItem
from metis_site.loading import jobs, uploads
from tests.console.browsing import FormValues, submit
from tests.metis_site.loading import producers
from tests.metis_site.loading.test_loading import load

URL = "/admin/metis_site/upload/"


@pytest.fixture
def client(plant, as_):
    return as_(plant.quality)


def preview(client, kind, content, name="f.csv", **more):
    return submit(client, URL, kind=kind, file=SimpleUploadedFile(name, content), **more).text


def press(client, page, button, **changes):
    value = html.unescape(re.search(f'name="{button}" value="([^"]+)"', page)[1])
    return submit(client, URL, FormValues(page).values, **{button: value}, **changes).text


def test_columns_are_chosen_by_their_samples_and_remembered(client):
    page = preview(
        client, "facts", b"Export\nWO,Text,Equipment\nWO-1,Seal leak,P-1\nWO-2,Noise,P-2"
    )
    assert ("Text (Seal leak, Noise)" in page, "Load it" in page) == (True, False)
    page = press(
        client,
        page,
        "held",
        read__column_source="WO",
        read__column_content="Text",
        read__column_equipment_id="Equipment",
    )
    assert "2 new" in press(client, page, "previewed")
    page = preview(client, "facts", b"Equipment,WO,Text\nP-3,WO-3,Hot")
    assert "as they were chosen" in page
    press(client, page, "previewed")
    assert MemoryItem.objects.get(source="WO-3").context == {"equipment_id": "P-3"}


def test_the_encoding_is_chosen_after_seeing_wrong_letters(client):
    page = preview(client, "assets", "equipment_id;site\nP-1;Plzeň\n".encode("cp1250"))
    assert "choose the encoding below: <strong>Plzeò" in page
    press(client, press(client, page, "held", read__encoding="cp1250"), "previewed")
    assert Asset.objects.get().site == "Plzeň"


def test_a_load_overwrites_only_what_its_preview_showed(client, plant):
    south = b"equipment_id,site\nP-101,South"
    page = preview(client, "assets", south)
    load(plant, "assets", "equipment_id,site\nP-101,<North>")
    assert "the workspace has changed" in press(client, page, "previewed")
    page, moved = preview(client, "assets", south), "<del>&lt;North&gt;</del> to <ins>South</ins>"
    assert (moved in page, Asset.objects.get().site) == (True, "<North>")
    assert moved in press(client, page, "previewed")


def test_documents_take_a_mapping_file_and_a_scope(client, home):
    listing = SimpleUploadedFile("list.csv", b"file,revision\nSOP-1,B")
    page = preview(
        client, "procedures", producers.zipped({"SOP-1.md": "Vent."}), "a.zip", documents=listing
    )
    press(client, press(client, page, "held", read__default_site="north"), "previewed")
    assert MemoryItem.objects.values_list("revision", "context").get() == ("B", {"site": "north"})
    assert list((home / "uploads").iterdir()) == []


@pytest.mark.parametrize(
    ("kind", "name", "content", "entered", "stored"),
    [
        ("procedures", "Fan.md", b"Stop.", {"read__default_line": "3"}, ("", {"line": "3"})),
        ("procedures", "Fan.md", b"Stop.", {"read__default_revision": "C"}, ("C", {})),
        (
            "facts",
            "f.csv",
            b"source,content,Tag\nPlate,55 kW,F-1",
            {"read__column_equipment_id": "Tag"},
            ("", {"equipment_id": "F-1"}),
        ),
    ],
)
def test_a_choice_that_was_not_applied_is_previewed_and_not_dropped(
    client, kind, name, content, entered, stored
):
    page = press(client, preview(client, kind, content, name), "previewed", **entered)
    assert ("Nothing is loaded yet" in page, MemoryItem.objects.count()) == (True, 0)
    assert "1 new" in press(client, page, "previewed")
    assert MemoryItem.objects.values_list("revision", "context").get() == stored


def test_columns_that_were_remembered_after_a_preview_do_not_change_what_it_loads(client):
    content = b"source,content,Tag\nPlate,55 kW,F-1"
    first = preview(client, "facts", content)
    other = preview(client, "facts", content.replace(b"Plate", b"Manual"))
    press(client, press(client, other, "held", read__column_equipment_id="Tag"), "previewed")
    assert "Preview it again" in press(client, first, "previewed")


def test_the_page_asks_which_procedure_a_document_replaces(client, plant):
    load(plant, "procedures", "source,content,revision,line\nSOP-30,95 Nm.,B,3")
    page = preview(client, "procedures", b"110 Nm.", "SOP-30 rev C.md")
    assert ("does SOP-30 rev C replace?" in page, "Load it" in page) == (True, False)
    page = press(client, page, "held", read__replaces_0="=SOP-30")
    assert re.search(r"Revision C\. It applies to: <strong>[^<]*3", page)
    press(client, page, "previewed")
    assert MemoryItem.objects.values_list("source", "content").get() == ("SOP-30", "110 Nm.")


LONG_LOAD = """
import re, time, metis_site
metis_site.setup()
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from audit.models import Participant

client, url = Client(SERVER_NAME="127.0.0.1"), "/admin/metis_site/upload/"
client.force_login(Participant.objects.find("human:a"), "django.contrib.auth.backends.ModelBackend")

def waited_for(posted):
    page = client.get(address := client.post(url, posted).url, follow=True)
    assert "<progress" in page.text
    while page.has_header("Refresh"):
        time.sleep(0.2)
        page = client.get(address, follow=True)
    return page.text

file = SimpleUploadedFile("f.csv", b"source,content\\n" + b"Plate,55 kW\\n" * 3_000)
page = waited_for({"workspace": "wsp_a", "kind": "facts", "file": file})
print(waited_for({"previewed": re.search('"previewed" value="(.+?)"', page)[1]}))
"""


def test_a_long_file_is_previewed_and_loaded_by_another_process_with_progress(site):
    site.run("workspace", "create", "wsp_a")
    site.run("member", "add", "human:a", "--role", "reviewer")
    done = site.python(LONG_LOAD, forks=True)
    assert "Loaded: 1 new" in done.stdout, done.stderr


def test_work_is_under_way_while_its_lock_is_held(home):
    with locked(uploads.path("new.lock")):
        assert jobs.state_of("new") == ("", 0, 0)


def test_work_that_was_cut_off_says_so(home):
    uploads.path("dead.lock").touch()
    with pytest.raises(Conflict, match="cut off"):
        jobs.state_of("dead")


def test_a_flagged_page_is_shown_as_a_picture_and_loaded_as_it_was_corrected(client):
    parts = [("text", "1. Stop the pump."), ("break", ""), ("text", "3. Open the drain.")]
    page = preview(client, "procedures", producers.pdf(parts), "SOP-1.pdf")
    assert (page.count("data:image/jpeg;base64,/9j/"), "SOP-1.pdf, page 2" in page) == (1, True)
    assert "Check the original, page 2: a step may be missing" in page
    page = press(client, page, "previewed", read__page_0="2. Lock out.\r\n\r\n3. Open <it>.")
    assert ("Nothing is loaded yet" in page, "Page 2 is as you corrected it" in page) == (
        True,
        True,
    )
    typed = "2. Lock out.\r\n\r\n3. Open <it>."
    assert "1 new" in press(client, page, "previewed", read__page_0=typed)
    assert MemoryItem.objects.get().content == (
        "[Page 1]\n\n1. Stop the pump.\n\n[Page 2]\n\n2. Lock out.\n\n3. Open <it>."
    )
