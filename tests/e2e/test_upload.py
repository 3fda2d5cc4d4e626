"""A reviewer loads documents, in real Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.e2e.test_browser import QUIET
from tests.plant import PASSWORD
from tests.site import chromium

BUILD = """
import metis_site; metis_site.setup()
from tests.plant import PASSWORD, Plant
person = Plant().quality.participant; person.set_password(PASSWORD); person.save()
"""


def preview(page, name, text):
    page.goto("/admin/metis_site/upload/")
    page.get_by_label("What is in it").select_option("procedures")
    file = {"name": name, "mimeType": "text/markdown", "buffer": text}
    page.locator("input[name=file]").set_input_files(file)
    page.get_by_role("button", name="Preview").click()


@pytest.mark.only_on("sqlite")
def test_a_procedure_loads_with_the_scope_that_was_typed_and_is_later_replaced(site):
    executable = chromium()
    site.env["DJANGO_SETTINGS_MODULE"] = "tests.quick_settings"
    built = site.python(BUILD, forks=True)
    assert built.returncode == 0, built.stderr
    with site.serving() as served, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        page = browser.new_page(base_url=served["url"])
        load = page.get_by_role("button", name="Load it")
        page.goto("/")
        page.get_by_label("Sign-in name").fill("quality")
        page.get_by_label("Password").fill(PASSWORD)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("**/admin/")

        preview(page, "SOP-30.md", b"Torque to 95 Nm.")
        page.get_by_label("Equipment family").fill("fan")
        load.click()
        expect(page.get_by_text("Nothing is loaded yet")).to_be_visible()
        expect(page.get_by_text("It applies to:")).to_contain_text("fan")
        load.click()
        expect(page.get_by_text("Loaded: 1 new")).to_be_visible()

        preview(page, "SOP-30 rev C.md", b"Torque to 110 Nm.")
        expect(load).to_have_count(0)
        page.get_by_label("Which procedure does").select_option(label="It replaces SOP-30")
        page.get_by_role("button", name="Apply, and show again").click()
        load.click()
        expect(page.get_by_text("1 updated")).to_be_visible()
        browser.close()
    (stored,) = site.json("memory", "list", "--store", "procedural")
    assert (stored["source"], stored["revision"], stored["content"], stored["context"]) == (
        "SOP-30", "C", "Torque to 110 Nm.", {"equipment_family": "fan"},
    )  # fmt: skip
