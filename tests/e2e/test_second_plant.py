"""A fragment goes from one plant to another, and is recalled, in real Chromium."""

import json

from playwright.sync_api import expect

from tests.e2e.test_browser import (  # noqa: F401 - `sign_in` is a fixture
    AXE,
    PHONE,
    VIOLATIONS,
    cast_vote,
    sign_in,
)
from tests.plant import AT_THE_PUMP

SOUTH = ("--workspace", "wsp_south")
# The demo's auditor and admin have no say in the north's reviews, and here they judge the copy.
STAFF = """
from audit.people import members, workspaces
from audit.people.actors import Actor
south = Actor.operator(workspaces.create_workspace(workspace_id="wsp_south", name="South"))
for name, role in [("auditor", "reviewer"), ("admin", "reviewer"), ("quality-lead", "escalation")]:
    members.add_member(south, uri=f"human:demo-{name}", roles=[role])
"""


def violations(page):
    page.evaluate(AXE)
    return [(one["id"], one["nodes"][0]["html"]) for one in page.evaluate(VIOLATIONS)]


def test_from_an_offer_to_the_other_plants_agents_to_a_recall(site, sign_in, tmp_path):  # noqa: F811
    site.run("shell", "-c", STAFF)
    (situation := tmp_path / "at.json").write_text(json.dumps({**AT_THE_PUMP, "line": "7"}))

    def served():
        return site.json("retrieve", "--context", situation, *SOUTH)["guidance"]

    north = sign_in("quality-reviewer")
    north.goto("/admin/fragments/fragment/1/change/")
    north.get_by_role("link", name="Offer it to another workspace").click()
    north.get_by_label("South").check()
    north.get_by_role("button", name="Ask the contributor").click()
    expect(north.locator("#shares")).to_contain_text("Waiting for the contributor")
    assert site.json("share", "list", *SOUTH) == []

    worker = sign_in("worker", PHONE)
    worker.locator("section", has_text="May South use this too?").get_by_role("link").click()
    assert violations(worker) == []
    worker.get_by_role("button", name="Yes, they may").click()
    expect(worker.get_by_text("Reviewers at South have not decided yet.")).to_be_visible()

    def open_the_copy(role):
        page = sign_in(role)
        page.goto("/admin/review/review/?workspace=wsp_south")
        page.get_by_role("link", name="TF-00001").click()
        expect(page.locator("#origin")).to_contain_text("Reports that it helped")
        return page

    first = open_the_copy("auditor")
    first.get_by_label("Approve, on the terms below").check()
    assert violations(first) == []
    first.get_by_role("button", name="Add a condition").click()
    row = first.locator(".row:has(.cell-kind)").last
    row.get_by_label("Field").select_option("Line")
    row.get_by_label("Value", exact=True).fill("7")
    cast_vote(first)
    expect(first.get_by_text("TF-00001 has 1 of 2 approvals")).to_be_visible()
    assert served() == []
    second = open_the_copy("admin")
    second.get_by_label("Approve the proposal as it stands").check()
    cast_vote(second)
    expect(second.get_by_text("TF-00001 is decided")).to_be_visible()
    assert [item["fragment_id"] for item in served()] == ["TF-00001"]
    worker.reload()
    expect(worker.get_by_text("It is in use at South too.")).to_contain_text("Used 1 time")

    north.reload()
    north.get_by_role("link", name="Retire").click()
    north.get_by_label("There is a safety concern").check()
    north.get_by_role("button", name="Retire").click()
    expect(north.locator("#shares")).to_contain_text("Recalled for a safety concern")
    assert served() == []

    second.goto("/admin/review/shares/?workspace=wsp_south")
    second.get_by_role("link", name="TF-00001, from Demo").click()
    expect(second.locator("#origin")).to_contain_text("Recalled for a safety concern")
    lead = sign_in("quality-lead")
    (copy,) = site.sql("SELECT fragment_id FROM review_copy")[0]
    lead.goto(f"/admin/retrieval/escalation/recall/{copy}/")
    expect(lead.get_by_text("retired the original for a safety concern")).to_be_visible()
    expect(lead.get_by_text("agent:local")).to_have_count(1)
    assert site.json("audit", "verify")["verified"]
    assert site.json("audit", "verify", *SOUTH)["verified"]
