"""A guided interview on a phone, in real Chromium."""

from playwright.sync_api import expect

from tests.e2e.test_browser import AXE, PHONE, VIOLATIONS, sign_in  # noqa: F401 - a fixture


def check(page):
    page.wait_for_load_state()
    page.evaluate(AXE)
    assert [(fault["id"], fault["nodes"]) for fault in page.evaluate(VIOLATIONS)] == []
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_a_worker_stops_resumes_and_shares_an_interview_on_a_phone(site, sign_in):  # noqa: F811
    page = sign_in("worker", PHONE)

    def say(question, words, button="Next"):
        page.get_by_label(question).fill(words)
        page.get_by_role("button", name=button).click()

    page.get_by_role("link", name="Talk through a hard case").click()
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("Question 1 of 10")).to_be_visible()
    check(page)
    say("What happened?", "One night in May the fan nearly seized.")
    say("What did you notice first?", "A thin whine from the bearing.", "Save and stop")
    expect(page.get_by_text("You can carry on where you stopped")).to_be_visible()
    check(page)

    page.get_by_role("link", name="Carry on").click()
    say("What did you expect", "It seizes within the hour.")
    say("What did you do?", "Drop the speed by a third.")
    expect(page.get_by_role("radio").first).to_have_accessible_name(
        "Something I hear, smell, feel or see"
    )
    check(page)
    page.get_by_role("radio").first.check()
    page.get_by_role("button", name="Next").click()
    say("what is it like when all is well?", "It should be a low hum.")
    say("Where do you stand", "")
    say("written procedure", "Wait for the alarm.")
    say("newcomer", "They grease it and carry on.")
    say("When should nobody do this?", "During start-up, or if the temperature is above 80 °C.")
    expect(page.get_by_role("link", name="Change")).to_have_count(10)
    check(page)
    page.get_by_role("button", name="Make my draft").click()

    expect(page.get_by_label("The words", exact=True)).to_contain_text("When not to: During")
    check(page)
    page.get_by_label("Kind of machine").fill("fan")
    page.get_by_label("I agree").check()
    page.get_by_role("button", name="Yes, share it").click()
    expect(page.get_by_text("It is kept")).to_be_visible()

    reviewer = sign_in("process-reviewer")
    reviewer.get_by_role("link", name="TF-00003").click()
    review = reviewer.locator("main")
    expect(review).to_contain_text("What I do: Drop the speed by a third.")
    expect(review).to_contain_text("When not to: During start-up, or if the temperature is above")
    expect(review).not_to_contain_text("One night in May")
    expect(review).not_to_contain_text("demo-worker")
