"""A reviewer with 200 waiting reviews, in real Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.e2e.test_browser import QUIET
from tests.plant import PASSWORD
from tests.site import chromium

BUILD = """
import metis_site; metis_site.setup()
from tests.console.backlog import plant_with_200_waiting; plant_with_200_waiting()
"""


@pytest.fixture
def page(site):
    executable = chromium()
    site.env["DJANGO_SETTINGS_MODULE"] = "tests.quick_settings"
    built = site.python(BUILD, forks=True)
    assert built.returncode == 0, built.stderr
    with site.serving() as served, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        page, faults = browser.new_page(base_url=served["url"]), []
        page.on("pageerror", faults.append)
        page.on("console", lambda said: faults.append(said.text))
        page.goto("/")
        page.get_by_label("Sign-in name").fill("quality")
        page.get_by_label("Password").fill(PASSWORD)
        page.keyboard.press("Enter")
        yield page
        browser.close()
    assert faults == []


def cast(page, verdict):
    page.get_by_label(verdict).check()
    page.get_by_label("Your reason").fill("Checked on the line.")
    if verdict.startswith("Approve"):
        page.get_by_label("Your password").fill(PASSWORD)
        page.keyboard.press("Enter")
    else:
        page.get_by_role("button", name="Cast my vote").click()


def amend_by_keyboard(page):
    """Turns the machine's row into one for the packing area, and adds a mistyped exclusion."""
    page.get_by_label("Approve, on the terms below").check()
    rows, keys = page.locator("#rows-conditions .row"), page.keyboard
    rows.first.get_by_role("button", name="Remove").press("Enter")
    for typed in ("O", "Area"):  # the focus is now on the spare row
        keys.type(typed)
        keys.press("Tab")
    keys.type("pack")
    page.get_by_role("option", name="Packing").wait_for()
    for key in ("ArrowDown", "Enter", "Tab", "Tab", "Enter"):
        keys.press(key)
    keys.type("N")
    rows.last.get_by_label("Field").select_option("equipment_id")
    rows.last.get_by_label("Value", exact=True).press_sequentially("P104")
    keys.press("Tab")
    rows.last.get_by_role("button", name="Use P-104").press("Enter")
    page.get_by_text("Never when equipment is P-104.").wait_for()
    expect(rows.last).not_to_contain_text("Neither the register")


@pytest.mark.only_on("sqlite")  # tests/console/test_queue.py tries the queries on both
def test_a_reviewer_finds_their_work_among_200_and_votes_on_three_in_a_row(site, page):
    page.locator("#menu").get_by_role("link", name="Reviews").click()
    expect(page.get_by_role("link", name="Needs my vote (200)")).to_be_visible()
    rows = page.locator("tr.review")
    expect(rows.first).to_contain_text("TF-00200")
    expect(rows.first).to_contain_text("Harm reported")

    page.get_by_role("main").get_by_role("searchbox").fill("mx 277")
    page.get_by_role("button", name="Search").click()
    expect(rows).to_have_count(1)
    expect(rows).to_contain_text("TF-00179")

    page.get_by_role("link", name="Clear").click()
    page.get_by_label("Area").select_option("Packing")
    page.get_by_label("Equipment family").select_option("mixer")
    page.get_by_role("button", name="Search").click()
    expect(rows).to_have_count(17)
    refs = rows.locator("b").all_inner_texts()
    rows.first.get_by_role("link").click()
    visited = []
    page.on("framenavigated", lambda frame: visited.append(frame.url))
    amend_by_keyboard(page)
    for verdict, following in zip(("Approve, on", "Hold:", "Reject"), refs[1:], strict=False):
        cast(page, verdict)
        page.get_by_role("heading", level=1, name=following).wait_for()
    assert [url for url in visited if "/change/" not in url] == []

    page.get_by_role("link", name="Back to the queue: Packing, mixer").click()
    expect(rows).to_have_count(14)
    terms = site.json("review", "show", refs[0], "--workspace", "wsp_test")["terms"]
    assert terms["Conditions"] == "Only when area is Packing.\nNever when equipment is P-104."
