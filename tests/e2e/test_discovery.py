"""From a log to an agent being served, in real Chromium."""

import pytest
from playwright.sync_api import expect

from metis_site.demo.from_a_log import LOG
from tests.e2e.test_browser import AXE, PHONE, cast_vote, serious_faults, sign_in  # noqa: F401


def is_accessible(page):
    page.evaluate(AXE)
    return list(serious_faults(page)) == []


@pytest.mark.only_on("sqlite")
def test_from_a_log_through_a_question_and_a_quorum_to_an_agent(site, sign_in, tmp_path):  # noqa: F811
    def served(torque):
        readings = {"environmental_conditions": {"torque": torque}}
        answer = site.retrieve({"equipment_id": "LATHE-2", "risk_class": "low", **readings})
        return [item["guidance"] for item in answer["guidance"]]

    (register := tmp_path / "assets.csv").write_text("equipment_id,equipment_family\nLATHE-2,lathe")
    site.run("load", "assets", register, "--as", "human:demo-process-reviewer")
    first = sign_in("process-reviewer")
    first.locator("#menu").get_by_role("link", name="Collect know-how").click()
    first.locator(".job-tabs").get_by_role("link", name="Find patterns in a log").click()
    first.get_by_label("The log").set_input_files(LOG)
    first.get_by_role("button", name="Find patterns").click()
    expect(first.get_by_text("Which action?")).to_be_visible(timeout=120_000)
    assert is_accessible(first)
    first.get_by_role("button", name="Feed override falls").click()
    pattern = first.locator(".pattern", has_text="spells with torque above 50 Nm")
    expect(pattern.locator("polyline")).to_be_visible(timeout=120_000)
    expect(pattern).to_contain_text("No guidance in use covers it")
    assert is_accessible(first)
    pattern.get_by_role("link", name="Ask the crew").click()
    first.get_by_label("Answers that close it").fill("1")
    first.get_by_role("button", name="Ask", exact=True).click()
    expect(first.get_by_text("QN-00001 is open")).to_be_visible()

    worker = sign_in("worker", PHONE)
    worker.get_by_role("link", name="Choose what you are asked about").click()
    worker.get_by_label("lathe").check()
    worker.get_by_role("button", name="Save").click()
    worker.get_by_role("link", name="Reply").click()
    worker.get_by_label("What do you do").fill("The chips turn blue, so I take the feed down.")
    worker.get_by_text("Change where it applies").click()
    worker.locator(".cell-value[value='50']").fill("55")
    worker.get_by_label("I agree").check()
    expect(worker.locator(".gate-reading")).to_contain_text("torque is above 55 Nm")
    assert is_accessible(worker)
    worker.get_by_role("button", name="Share it").click()
    expect(worker.get_by_text("It is kept")).to_be_visible()

    first.reload()
    question = first.url
    expect(first.get_by_text("Has enough answers")).to_be_visible()
    assert is_accessible(first)
    for reviewer, verdict in (
        (first, "on the terms below"),
        (sign_in("quality-reviewer"), "as it stands"),
    ):
        assert served(60) == []
        reviewer.goto(question)
        reviewer.locator(".answer", has_text="The chips turn blue").get_by_role("link").click()
        reviewer.get_by_role("radio", name=verdict).check()
        cast_vote(reviewer)
        expect(reviewer.locator(".messagelist")).to_contain_text("TF-00003")
    assert served(60) == ["The chips turn blue, so I take the feed down."]
    assert served(52) == []
    first.goto(question)
    expect(first.get_by_text("Partly covered by guidance in use")).to_be_visible()
    assert site.json("audit", "verify")["verified"]
