"""Rules that hold on every page of the console. Each test crawls them all."""

import ast
import re
from html import unescape
from pathlib import Path

import pytest
from django.contrib import admin
from django.urls import reverse

from audit.chain.governed import Numbered
from audit.doors.pages import page_url
from audit.doors.plain_words import for_a_page
from fragments import assets
from fragments.models import Asset
from metis_site.console import menu
from metis_site.console.site import APPS
from retrieval import floors
from retrieval.models import Stop
from retrieval.scenarios import saving
from tests.console.browsing import FormValues, opened, submit
from tests.console.test_access import PAGES, every_url, furnish, urls
from tests.plant import CAST, Plant

ROOT = Path(__file__).parents[2]
FORM = re.compile(r'(<form method="post"[^>]*>)(.*?)</form>', re.DOTALL)
BOX = re.compile(r'(<(?:textarea|input type="text")[^>]*? name="([^"]+)"[^>]*>)')
ROLES = {role for _, role in CAST.values()}


@pytest.fixture(scope="session")
def scene(snapshot):
    def build():
        plant, other = Plant(), Plant("wsp_other")
        rows = furnish(plant, "kiln")
        other.add("human:quality", *ROLES)
        plant.add("human:quality", *ROLES)
        return plant, rows

    return snapshot(build)


@pytest.fixture
def console(db, scene, as_):
    """A person with every role in two workspaces, the first of which has one of everything."""
    plant, rows = scene.restore()
    client = as_(plant.quality)
    client.get("/admin/?workspace=wsp_test")
    return plant, rows, client


def crawl(client, addresses):
    for url in sorted(addresses):
        page = url.startswith("/admin/") and client.get(url, follow=True)
        if page and page.status_code == 200 and "<main" in page.text:
            yield (page.redirect_chain or [[url]])[-1][0], page.text


_crawled = {}


@pytest.fixture
def pages(console):
    """Every page by its address. The scene is always the same, so they are fetched once."""
    plant, rows, client = console
    if not _crawled:
        one_of_a_kind = {entry.action: page_url(entry) for entry in plant.entries()}.values()
        others = (url for url in every_url(plant, rows) if "/audit/entry/" not in url)
        _crawled.update(crawl(client, {*others, *one_of_a_kind, "/admin/audit/entry/"}))
    return _crawled


def seen(html):
    """What a person reads. An entry's raw form and the boxes that they type in are left out."""
    html = re.sub(r"<(pre|textarea|head|script)\b.*?</\1>", " ", html, flags=re.DOTALL)
    return unescape(re.sub(r"<[^>]*>", " ", html))


JARGON = re.compile(
    r"human:\S*|\b[a-z]+(?:_[a-z]+)+\b|\s--[a-z]+|\bmetis [a-z]+|near.miss|\baccount\b"
    r"|change request|waiting change",
    re.IGNORECASE,
)


def test_no_page_has_the_words_of_the_api_or_the_terminal(pages):
    found = {
        (url, word)
        for url, html in pages.items()
        if "ingestsource" not in url  # a mapping is typed in the API's own names
        for word in JARGON.findall(re.sub(r"kiln account|Metis|wsp_", "", seen(html)))
    }
    assert found == set()


def test_no_refusal_that_a_page_can_show_names_a_command_or_an_option():
    for_terminals = re.compile(
        r"management/|migrations/|/(ops|config|guard|mcp|db|demo|chain)/"
        r"|(cli|settings|notices|plain_words|commands|workspaces|factor_enrolment|catalogues)\.py"
    )
    files = [f for app in APPS for f in (ROOT / app).rglob("*.py")]
    said = [
        for_a_page(node.value)
        for file in files
        if not for_terminals.search(file.relative_to(ROOT).as_posix())
        for statement in ast.walk(ast.parse(file.read_text(encoding="utf-8")))
        if isinstance(statement, ast.Raise | ast.Return | ast.Assign | ast.AugAssign)
        for node in ast.walk(statement)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
    ]
    assert len(said) > 1000
    assert [one for one in said if re.search(r"`metis |(^|[ (])--[a-z]", one)] == []


def test_every_page_is_under_one_of_twelve_links_and_has_one_search_box(pages):
    for url, html in pages.items():
        if "dossier" in url:  # it is for printing
            continue
        links = re.findall(
            r"<a href[^>]*>", html.partition('role="search">')[2].partition("</nav>")[0]
        )
        assert len(links) == 12, url
        assert sum("aria-current" in link for link in links) == (url != "/admin/search/"), url
        assert html.count(f'action="{reverse("admin:search")}"') == 1, url
    lists = {reverse(name) for name in PAGES if name.endswith("_changelist")}
    assert lists <= {tab.url for tab in menu.tabs()}


def test_a_form_stays_in_the_workspace_that_it_was_opened_in(pages):
    for url, html in pages.items():
        assert '<select name="workspace"' not in html, url
        for tag, form in FORM.findall(html):
            if "action=" not in tag and not re.search(r"/\d+/", url):
                assert 'name="workspace" value="wsp_test"' in form, url


def test_what_cannot_be_undone_first_says_what_it_will_do(pages):
    drastic = {
        url: re.search(r'class="consequence[^>]*>\s*[^<\s]', form)
        for url, html in pages.items()
        for _, form in FORM.findall(html)
        if '<button class="drastic"' in form
    }
    assert len(drastic) > 15
    assert [url for url, said in drastic.items() if not said] == []


def test_an_error_is_at_the_top_and_at_its_field_and_nothing_typed_is_lost(console, pages):
    """No form takes a NUL character, so each box is given one after its own words."""
    _, _, client = console
    refused = 0
    for url, html in {re.sub(r"\d+", "", url): (url, html) for url, html in pages.items()}.values():
        for tag, form in FORM.findall(html):
            boxes = [
                name for box, name in BOX.findall(form) if not re.search("disabled|cell-", box)
            ]
            if not boxes or "action=" in tag.replace(f'action="{url}"', ""):
                continue
            typed = {name: f"typed in {name}\0" for name in boxes}
            button = dict(re.findall(r'<button name="(choice|dismiss)" value="([^"]+)"', form))
            page = client.post(url, FormValues(f"<main>{form}").values | typed | button).text
            top = page.find('role="alert" tabindex="-1" autofocus')
            assert 0 < top < page.find('class="errorlist'), url
            assert [name for name in boxes if f"typed in {name}" not in page] == [], url
            refused += 1
    assert refused > 30


def test_someone_who_was_signed_out_gets_back_what_they_typed_but_not_their_password(
    console, client
):
    _, rows, _ = console
    typed = {"reason": "The guard is <off>.", "password": "open sesame"}
    for url in urls(rows).values():
        if url.startswith("/admin/"):
            page = client.post(url, typed).text
            assert "The guard is &lt;off&gt;." in page, url
            assert "sesame" not in page, url


def test_no_page_grows_with_the_register(console):
    plant, rows, client = console
    addresses = [*urls(rows).values(), "/admin/search/?q=M-"]

    def sizes(first, last):
        machines = [
            {"equipment_id": f"M-{n:04}", "parent": "kiln", "criticality": "critical"}
            | dict.fromkeys(Asset.FILLS, f"place {n:04}")
            for n in range(first, last)
        ]
        assets.save_assets(plant.quality, assets=machines)
        return {url: len(html) for url, html in crawl(client, addresses)}

    few, many = sizes(0, 120), sizes(120, 600)
    assert [url for url in few if many[url] > few[url] + 2_000 and "entry" not in url] == []


@pytest.mark.both_databases
def test_one_box_finds_any_id_machine_or_words_that_the_person_may_see(console, as_):
    plant, rows, client = console
    for row in rows.values():
        if isinstance(row, Numbered) and type(row) in admin.site._registry:
            assert client.get("/admin/search/", {"q": row.ref.lower()}).url == page_url(row)
    found = client.get("/admin/search/?q=KILN").text
    for name in ("asset", "fragment", "stop", "scenario", "term", "question"):
        assert page_url(rows[name]) in found, name
    assert reverse("admin:fragments_procedure_change", args=[rows["procedural"].pk]) in found
    assets.save_assets(plant.quality, assets=[{"equipment_id": "P-101"}])
    assert ">P-101<" in client.get("/admin/search/?q=p101").text
    ref = plant.capture(context={"equipment_id": "Mühle 2"})
    assert page_url(plant.fragment(ref)) in client.get("/admin/search/?q=Mühle").text
    for_a_lead = as_(plant.lead).get("/admin/search/?q=kiln").text
    assert page_url(rows["stop"]) in for_a_lead
    assert "/admin/fragments/" not in for_a_lead
    assert "Nothing that you may see" in as_(plant.lead).get("/admin/search/?q=TF-00001x").text


def test_a_workspace_is_chosen_once_and_home_still_shows_what_waits_in_the_others(console):
    _, rows, client = console
    stops, stop = reverse("admin:retrieval_stop_changelist"), page_url(rows["stop"])
    older_tab = opened(client, f"{stops}add/")
    assert stop in client.get(stops).text
    assert stop in client.get("/admin/?workspace=wsp_other").text
    assert stop not in client.get(stops).text
    submit(client, f"{stops}add/", older_tab, equipment_id="K-9", reason="Hot.")
    assert Stop.objects.last().workspace_id == "wsp_test"
    client.get("/admin/?workspace=wsp_other"), client.get(stop)
    assert stop in client.get(stops).text


def test_home_has_all_that_waits_in_one_order(console, as_):
    plant, rows, client = console
    floors.remove_floor(plant.process, floor_id=rows["riskfloor"].ref)
    saving.save_scenario(
        plant.quality, name="Wrong", context={"risk_class": "low"}, served=[], escalates=True
    )
    headings = re.findall(r"<h2>([^<]+?) <", client.get("/admin/").text)
    assert headings[:7] == [
        "Work that is stopped",
        "Escalations",
        "Reviews",
        "Contests",
        "Edits to approve",
        "Risk floors to remove",
        "Failing scenarios",
    ]
    observer = plant.add("human:observer", "capture")
    assert "Nothing is waiting for you" in as_(observer).get("/admin/").text
