"""The demo site in real Chromium."""

import re
from urllib.parse import urlsplit

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.plant import AT_THE_PUMP
from tests.site import PUMP_DEMO, chromium

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
AXE = Axe().axe_script
# Only these cross to Python: the rest of axe's report takes longer to carry than to make.
# Preloading has axe copy stylesheets inline, which the content security policy would report.
# Rules that can only find lesser faults are left out, to save time.
VIOLATIONS = """axe.run({
    resultTypes: ['violations'],
    preload: false,
    rules: Object.fromEntries(axe._audit.rules
        .filter(rule => ['minor', 'moderate'].includes(rule.impact))
        .map(rule => [rule.id, {enabled: false}])),
}).then(report => report.violations)"""
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}


@pytest.fixture
def sign_in(site):
    executable = chromium()
    site.env["DJANGO_SETTINGS_MODULE"] = "tests.quick_settings"
    with site.serving("demo", PUMP_DEMO, "--serve") as demo, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=QUIET)
        console = []

        def open_as(role, viewport=DESKTOP, **options):
            page = browser.new_page(base_url=demo["url"], viewport=viewport, **options)
            page.on(
                "console", lambda said: console.append(f"{page.url}: {said.text} {said.location}")
            )
            page.goto("/")
            if role:
                page.get_by_label("Sign-in name").fill(f"demo-{role}")
                page.password = demo["passwords"][f"demo-{role}"]
                page.get_by_label("Password").fill(page.password)
                page.keyboard.press("Enter")
                page.get_by_role("button", name="Sign out").wait_for()
            return page

        yield open_as
        browser.close()
    assert [said for said in console if "Content Security Policy" in said] == []


def cast_vote(page):
    page.get_by_label("Your reason").fill("Checked at the pump.")
    page.get_by_label("Your password").fill(page.password)
    page.get_by_role("button", name="Cast my vote").click()


def test_from_whisper_to_promotion_by_two_people_to_withdrawal(site, sign_in):
    situation = {"equipment_family": "centrifugal_pump", "line": "3", "risk_class": "low"}
    worker = sign_in("worker", PHONE)
    worker.get_by_role("link", name="Answer").click()
    worker.get_by_label("The words").fill("I feel the housing for heat.")
    worker.get_by_label("I agree").check()
    worker.get_by_role("button", name="Yes, keep it").click()
    expect(worker.get_by_text("It is kept")).to_be_visible()

    first = sign_in("process-reviewer")
    first.get_by_role("link", name="TF-00003").click()
    expect(first.get_by_label("Your password")).to_be_hidden()
    first.get_by_label("Approve, on the terms below").check()
    first.get_by_role("button", name="Add a condition").click()
    row = first.locator(".row:has(.cell-kind)").last
    row.get_by_label("Kind").select_option("Never when")
    row.get_by_label("Field").select_option("Line")
    row.get_by_label("Value", exact=True).fill("9")
    first.get_by_role("textbox", name="Constraint").fill("Never on a hot casing.")
    first.get_by_label("I have read them").check()
    cast_vote(first)
    expect(first.get_by_text("TF-00003 has 1 of 2 approvals")).to_be_visible()
    assert site.retrieve(situation)["guidance"] == []

    second = sign_in("quality-reviewer")
    second.get_by_role("link", name="TF-00003").click()
    expect(second.get_by_text("Never when line is 9.").first).to_be_visible()
    as_it_stands = second.get_by_label("Approve the proposal as it stands")
    as_it_stands.check()
    second.get_by_role("link", name="The fragment's history").click()
    second.go_back()
    expect(as_it_stands).not_to_be_checked()  # the proposal may have changed meanwhile
    as_it_stands.check()
    second.get_by_label("I have read them").check()
    cast_vote(second)
    expect(second.get_by_text("TF-00003 is decided")).to_be_visible()
    (item,) = site.retrieve(situation)["guidance"]
    assert item["use_constraints"] == ["Never on a hot casing."]

    worker.reload()
    card = worker.locator("section", has_text="I feel the housing")
    expect(card).to_contain_text("Used 1 time")
    card.get_by_role("link", name="Withdraw").click()
    worker.get_by_role("button", name="Withdraw it").click()
    expect(worker.get_by_text("No agent will be given it again")).to_be_visible()
    assert site.retrieve(situation)["guidance"] == []
    assert site.json("audit", "verify")["verified"]


def test_the_api_docs_render_and_call_the_api_under_the_content_policy(site, sign_in):
    key = site.json("key", "create", "human:demo-auditor")["key"]
    page = sign_in(None)
    assert "default-src 'self'" in page.goto("/v1/docs").headers["content-security-policy"]
    page.get_by_role("button", name="Authorize", exact=True).click()
    page.locator(".modal-ux input").fill(key)
    page.get_by_role("button", name="Apply credentials").click()
    page.locator(".modal-ux .btn-done").click()
    page.locator("[data-path='/v1/me']").click()
    page.get_by_role("button", name="Try it out").click()
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("human:demo-auditor")


def test_from_a_harmful_outcome_to_a_reviewers_decision(site, sign_in):
    async def use_and_report(client):
        served = await client.call_tool("retrieve_guidance", {"context": AT_THE_PUMP})
        report = {"fragment_id": "TF-00001", "outcome": "harmed", "note": "The loop overheated."}
        seq = served.structured_content["recorded_at_seq"]
        return await client.call_tool("report_outcome", {**report, "recorded_at_seq": seq})

    assert site.over_mcp(use_and_report).structured_content["review_opened"]
    assert site.retrieve(AT_THE_PUMP)["guidance"][0]["contested"]

    reviewer = sign_in("quality-reviewer")
    reviewer.get_by_role("link", name="TF-00001: When a low-frequency").click()
    harm = reviewer.locator("#outcomes li", has_text="The loop overheated.")
    harm.get_by_role("button", name="Accept as a counterexample").click()
    expect(harm).to_contain_text("Accepted")
    expect(reviewer.get_by_role("row", name="Counterexamples")).to_contain_text("-0.08")
    reviewer.get_by_label("Hold: out of use").check()
    reviewer.get_by_label("Your reason").fill("Until the cooling loop has been looked at.")
    reviewer.get_by_role("button", name="Cast my vote").click()
    expect(reviewer.get_by_text("TF-00001 is decided. Held.")).to_be_visible()
    assert site.retrieve(AT_THE_PUMP)["guidance"] == []


def crawl(page, seen):
    """Visit one page of each kind that can be reached by links."""
    waiting = [page.url]
    while waiting:
        url = waiting.pop()
        parts = urlsplit(url)
        kind = re.sub(r"\d+", "N", parts.path) + "?" * ("risk_class=" in parts.query)
        if kind not in seen:
            seen.add(kind)
            assert page.goto(url).status == 200, url
            yield kind
            waiting += page.eval_on_selector_all(
                "a[href]:not([download], [href$='/download/'])",
                "all => all.map(a => a.href.split('#')[0])",
            )


def serious_faults(page):
    # A colour that is still fading from the other scheme would be judged halfway.
    page.evaluate("document.getAnimations().forEach(animation => animation.cancel())")
    for found in page.evaluate(VIOLATIONS):
        if found["impact"] in ("serious", "critical"):
            yield found["id"], found["nodes"][0]["html"][:120]
    if page.evaluate("document.documentElement.scrollWidth > innerWidth"):
        yield ("wider than the screen",)


@pytest.mark.only_on("sqlite")  # it judges markup and style, which no database changes
def test_no_page_has_a_serious_accessibility_fault_or_overflows(sign_in):
    seen, faults = set(), []
    for role in (None, "worker", "quality-lead", "process-reviewer", "admin"):
        page = sign_in(role)
        for kind in crawl(page, seen):
            for amend in page.locator("[value=on_terms]").all():
                amend.check()
            page.evaluate(AXE)
            for viewport, scheme in ((PHONE, "dark"), (DESKTOP, "light")):
                page.set_viewport_size(viewport)
                page.emulate_media(color_scheme=scheme)
                faults += [(kind, scheme, *fault) for fault in serious_faults(page)]
        page.close()
        seen.discard("/admin/")  # each role's home leads to its own pages
    assert faults == []
    assert len(seen) > 30
