"""The places where a vote could do other than it seems to, in real Chromium."""

import pytest
from playwright.sync_api import expect, sync_playwright

from fragments import assets
from retrieval.scenarios import saving
from review import holds
from tests.e2e.test_browser import QUIET
from tests.plant import PASSWORD, PUMP, Plant
from tests.site import chromium

BUILD = """
import metis_site; metis_site.setup()
from tests.e2e.test_vote_traps import build; build()
"""
KILN, MIXER = {"equipment_family": "kiln"}, {"equipment_family": "mixer"}
WARM = {"environmental_conditions": {"heat": {"min": 60, "max": 80}}}


def build():
    plant = Plant()
    for actor in (plant.quality, plant.process):
        actor.participant.set_password(PASSWORD)
        actor.participant.save()
    assets.save_assets(plant.quality, assets=[{"equipment_id": "K-1", **KILN}])
    check = {"text": "Read the gauge.", "needs_human_check": True}
    pump = plant.in_use(use_constraints=[check])  # TF-00001, with harm reported and an amendment
    plant.report(pump, "harmed", "The loop overheated.")
    plant.vote(plant.safety, pump, use_constraints=[])
    saving.save_scenario(
        plant.quality, name="Full load", context={**PUMP, "risk_class": "low"}, served=[pump]
    )
    plant.capture("Öl the rollers.", KILN | WARM)  # TF-00002
    plant.vote(plant.quality, plant.capture("Never add binder.", MIXER))
    unseen = plant.capture("Add binder.", MIXER)  # TF-00004, which that reviewer never meets
    plant.vote(plant.safety, unseen), plant.vote(plant.process, unseen)
    hold = holds.place_hold(plant.admin, reason="A claim.", fragment_id="TF-00004")
    holds.release_hold(plant.admin, hold_id=hold.hold_id)


@pytest.fixture
def reviewers(site):
    executable = chromium()
    site.env["DJANGO_SETTINGS_MODULE"] = "tests.quick_settings"
    built = site.python(BUILD, forks=True)
    assert built.returncode == 0, built.stderr
    with site.serving() as served, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        pages, faults = [browser.new_page(base_url=served["url"]) for _ in range(2)], []
        for page, name in zip(pages, ("quality", "process"), strict=True):
            page.on("pageerror", faults.append)
            page.goto("/")
            page.get_by_label("Sign-in name").fill(name)
            page.get_by_label("Password").fill(PASSWORD)
            page.keyboard.press("Enter")
            page.get_by_role("button", name="Sign out").wait_for()
        yield pages
        browser.close()
    assert faults == []


def review(page, ref, search=None, show="waiting"):
    page.goto(f"/admin/review/review/?show={show}&q={search or ref}")
    page.locator("tr.review", has_text=ref).get_by_role("link").click()


def choose(page, verdict):
    page.locator(f"[name=verdict][value={verdict}]").check()


def cast(page, then):
    page.get_by_label("Your reason").fill("Checked on the line.")
    page.get_by_label("Your password").fill(PASSWORD)
    page.get_by_role("button", name="Cast my vote").click()
    sees(page, then)


def sees(page, words):
    expect(page.get_by_text(words).first).to_be_visible()


def add_row(page, kind, field, value):
    page.get_by_role("button", name="Add a condition").click()
    row = page.locator("#rows-conditions .row").last
    row.get_by_label("Kind").select_option(kind)
    row.get_by_label("Field").select_option(field)
    row.get_by_label("Value", exact=True).fill(value)
    page.keyboard.press("Escape")
    return row


def amend_at_the_same_time(first, second):
    review(first, "TF-00002", search="k1 ol")  # by a machine of its family, and with no accent
    review(second, "TF-00002")
    choose(first, "on_terms")
    row = add_row(first, "only", "reading", "65")
    row.get_by_label("Which reading").fill("heat")
    row.get_by_label("Comparison").select_option("max")
    sees(first, "two ranges for heat that overlap")
    row.get_by_role("button", name="Remove").click()
    add_row(first, "never", "equipment_family", "kiln")
    cast(first, "can never hold")
    first.locator("#rows-conditions [value=kiln]").last.fill("rotary")
    first.keyboard.press("Escape")
    first.get_by_role("textbox", name="Constraint").fill("Wear gloves.")
    cast(first, "TF-00002 has 1 of 2 approvals")

    choose(second, "on_terms")
    add_row(second, "never", "site", "b")
    cast(second, "changed after you opened it")
    choose(second, "on_terms")
    expect(second.locator(".gate-reading")).to_contain_text("rotary")
    expect(second.locator(".gate-reading")).to_contain_text("Never when site is b.")
    expect(second.get_by_role("textbox", name="Constraint").first).to_have_value("Wear gloves.")


def approve_beside_a_contradiction(first, second):
    review(second, "TF-00003", show="nearly")
    choose(second, "as_it_stands")
    expect(second.get_by_label("It supersedes TF-00004")).to_be_hidden()
    second.get_by_label("I have read them").check()
    cast(second, "An earlier approval had not seen")
    review(first, "TF-00003")
    sees(first, "an overlapping fragment came into use")
    choose(first, "on_terms")
    first.get_by_label("It supersedes TF-00004").check()
    cast(first, "TF-00003 has 1 of 2 approvals")
    review(second, "TF-00003")
    choose(second, "as_it_stands")
    cast(second, "TF-00003 is decided")

    second.goto("/admin/audit/entry/?q=tf-4")
    sees(second, "released the legal hold")
    second.get_by_role("link", name="TF-00004").first.click()
    expect(second.locator("#ending")).to_contain_text("Succeeded by TF-00003")


def turn_down_an_amendment(first, second):
    review(first, "TF-00001")
    first.get_by_role("link", name="Dismiss this report").click()
    first.get_by_role("button", name="Dismiss this report").click()
    sees(first, "say why the harm does not count")
    first.get_by_label("Your reason").fill("The sensor was at fault.")
    first.get_by_role("button", name="Dismiss this report").click()
    expect(first.locator("#outcomes")).to_contain_text("The sensor was at fault.")

    choose(first, "on_terms")
    add_row(first, "only", "site", "b")
    cast(first, "It breaks the scenario")
    choose(first, "rejected")
    sees(first, "Agents will stop getting the version in use")
    choose(first, "keep")
    cast(first, "TF-00001 has 1 of 2 approvals")
    review(second, "TF-00001")
    choose(second, "as_it_stands")
    cast(second, "TF-00001 is decided. In use")

    second.goto("/admin/retrieval/gatetrial/")
    second.get_by_role("link", name="The conditions of TF-00001").click()
    for served in ("Ease off when the pump sounds dull.", "Read the gauge. A person checks"):
        expect(second.locator("#result")).to_contain_text(served)
    second.locator("#result").get_by_role("link", name="TF-00001").click()
    second.get_by_role("link", name="Retire").click()
    expect(second.locator("#scenarios")).to_contain_text("Full load")


@pytest.mark.only_on("sqlite")  # tests/console and tests/review try the rules themselves
def test_two_reviewers_meet_each_trap_and_agents_get_what_they_meant(reviewers):
    amend_at_the_same_time(*reviewers)
    approve_beside_a_contradiction(*reviewers)
    turn_down_an_amendment(*reviewers)
