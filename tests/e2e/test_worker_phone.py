"""The worker's pages on a phone, in real Chromium."""

import pytest
from playwright.sync_api import expect

from tests.e2e.test_browser import PHONE, sign_in  # noqa: F401 - a fixture
from tests.e2e.test_interview import check

pytestmark = pytest.mark.only_on("sqlite")  # they judge pages, which no database changes

WORDS = "Crack the vent until it spits, then close it."
SMALL_PHONE = {"width": 360, "height": 640}
ASKED = ["equipment_id", "account", "consent"]
SMALL_TARGETS = """[...container.querySelectorAll('a, button, summary, input, select')]
    .filter(one => one.checkVisibility())
    .map(one => one.matches('[type=checkbox], [type=radio]') ? one.labels[0] : one)
    .filter(one => Math.min(one.offsetWidth, one.offsetHeight) < 44)
    .map(one => one.outerHTML)"""
SET_UP = """
import metis_site
metis_site.setup()
from audit.models import Workspace
from audit.people import members
from audit.people.actors import Actor
from fragments import assets, memory
from review import voting

plant = Workspace.objects.get()
operator = Actor.operator(plant)
"""
REGISTER = """
members.add_member(operator, uri="human:demo-auditor", roles=["worker"])
assets.save_assets(Actor.named(plant, "human:demo-process-reviewer"),
                   assets=[{"equipment_id": "FP-7", "equipment_family": "feed pump"}])
memory.save_memory(operator, store="procedural", source="SOP-70", content="Prime it first.",
                   context={"equipment_id": "FP-7"})
"""
APPROVE = """
for name in ("process", "quality"):
    voting.cast(Actor.named(plant, f"human:demo-{name}-reviewer"), fragment_id="TF-00003",
                outcome="promoted_to_advisory", summary="Tried at the pump.",
                use_constraints=["Wear a face shield."])
"""
SEND_BACK = """
voting.cast(Actor.named(plant, "human:demo-process-reviewer"), fragment_id="TF-00003",
            outcome="re_elicit", summary="Which of the two vents?")
"""


def in_python(site, source):
    done = site.python(SET_UP + source, forks=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def follow(page, name, role="link"):
    page.get_by_role(role, name=name).first.click()
    check(page)


def test_a_machines_page_shows_a_colleagues_words_only_while_they_consent(site, sign_in):  # noqa: F811
    in_python(site, REGISTER)
    worker, colleague = sign_in("worker", PHONE), sign_in("auditor", PHONE)
    follow(worker, "Share something you know")
    worker.get_by_label("What do you do").fill(WORDS)
    worker.get_by_label("Machine", exact=True).fill("feed")
    follow(worker, "Find", "button")
    follow(worker, "FP-7", "button")
    worker.get_by_label("I agree").check()
    worker.context.clear_cookies(name="sessionid")  # the session ends while they type
    follow(worker, "Share it", "button")
    expect(worker.locator("body")).not_to_contain_text(WORDS)
    worker.get_by_label("Sign-in name").fill("demo-worker")
    worker.get_by_label("Password").fill(worker.password)
    follow(worker, "Sign in", "button")
    worker.get_by_role("button", name="Send it now").click()
    expect(worker.get_by_text("It is kept")).to_be_visible()
    in_python(site, APPROVE)

    colleague.goto("/my/")
    follow(colleague, "Find a machine")
    follow(colleague, "FP-7")
    machine, shown = colleague.url, colleague.locator("main")
    expect(shown).to_contain_text("Only when equipment is FP-7.")
    assert WORDS not in colleague.content()

    def choose(answer):
        follow(worker, "Choose who can read it")
        worker.get_by_label(answer).check()
        follow(worker, "Save my choice", "button")

    choose("Yes, without my name")
    colleague.reload()
    expect(shown).to_contain_text(WORDS)
    expect(shown).to_contain_text("Wear a face shield.")
    check(colleague)
    follow(colleague, "SOP-70")
    choose("No, colleagues may not")
    colleague.go_back()  # not even the browser's own copy has them
    expect(shown).to_contain_text("not open to colleagues")
    assert (colleague.url, WORDS in colleague.content()) == (machine, False)

    follow(colleague, "This is wrong")
    colleague.get_by_label("I doubt").check()
    colleague.get_by_label("Your reason").fill("It has two vents.")
    colleague.get_by_role("button", name="Send it").click()
    expect(shown).to_contain_text("have not decided yet")
    in_python(site, SEND_BACK)
    colleague.goto("/my/objections/")
    expect(shown).to_contain_text("asked its contributor again")
    expect(shown).not_to_contain_text("Which of the two vents?")  # that was for the contributor
    check(colleague)

    worker.reload()
    worker.get_by_role("link", name="Answer").last.click()
    worker.get_by_label("Your reply").fill("The upper one.")
    worker.get_by_label("I agree").check()
    check(worker)
    question = worker.url
    site.run("member", "remove", "human:demo-worker")
    follow(worker, "Yes, keep it", "button")
    expect(worker.get_by_text("The upper one.")).to_be_visible()
    worker.goto(question)
    check(worker)
    worker.get_by_role("button", name="No, do not use it").click()
    expect(worker.get_by_text("It will not be used")).to_be_visible()
    assert site.json("audit", "verify")["verified"]


def test_sharing_is_one_screen_in_every_language(site, sign_in):  # noqa: F811
    in_python(site, REGISTER)
    page = sign_in("worker", SMALL_PHONE)
    for language in ("es", "pl", "de", "fr", "en-gb"):
        page.goto("/my/offer/")
        page.locator(f".languages [value={language}]").click()
        expect(page.locator("html")).to_have_attribute("lang", language)
        check(page)
        assert page.evaluate(SMALL_TARGETS) == []
        asked = page.locator("main :is(input, textarea, select):visible")
        assert [box.get_attribute("name") for box in asked.all()] == ASKED
        for part in (*asked.all(), *page.locator("#logout-form, .consent, main .primary").all()):
            expect(part).to_be_in_viewport(ratio=1)
        machine, words, consent = asked.all()
        machine.fill("fp7")
        words.fill(f"{WORDS} ({language})")
        consent.check()
        page.locator("main .primary").click()
        expect(page.locator("section", has_text=f"({language})")).to_contain_text("FP-7")
        assert page.evaluate(SMALL_TARGETS) == []


def test_typed_words_outlast_a_language_back_and_a_lost_network(site, sign_in):  # noqa: F811
    in_python(site, REGISTER)
    page = sign_in("worker", PHONE)
    machine, words, consent = (page.locator(f"[name={name}]") for name in ASKED)
    follow(page, "Share something you know")
    words.fill(WORDS)
    machine.fill("feed")
    follow(page, "Find", "button")
    follow(page, "FP-7", "button")
    for language in ("Polski", "English"):
        follow(page, language, "button")
        expect(words).to_have_value(WORDS)
    follow(page, "Cancel")
    page.go_back()
    expect(machine).to_have_value("FP-7")

    consent.check()
    page.context.set_offline(True)
    page.get_by_role("button", name="Share it").click()
    expect(page.get_by_text("There is no network")).to_be_in_viewport()
    page.context.set_offline(False)
    page.route("**/my/offer/", lambda request: request.abort(), times=1)  # a signal that drops
    with page.expect_event("framenavigated"):
        page.get_by_role("button", name="Share it").click()
    page.goto("/my/offer/")
    expect(words).to_have_value(WORDS)
    expect(consent).not_to_be_checked()
    consent.check()
    page.evaluate("Object.defineProperty(navigator, 'onLine', {value: false})")  # it can be wrong
    page.get_by_role("button", name="Share it").click()
    expect(page.get_by_text("It is kept")).to_be_visible()

    follow(page, "Share something you know")
    expect(words).to_have_value("")
    words.fill("Half a secret")
    follow(page, "Sign out", "button")
    assert "secret" not in page.evaluate("JSON.stringify(sessionStorage)")


def test_every_password_page_fits_a_phone(site, sign_in):  # noqa: F811
    page = sign_in("worker", PHONE)

    def fits():
        check(page)
        for box in page.locator("main input:visible").all():
            assert box.bounding_box()["width"] > 0.8 * PHONE["width"]

    page.get_by_role("link", name="Password").click()
    page.get_by_label("Old password").fill("wrong")
    for box in page.get_by_label("New password").all():
        box.fill("123")
    page.get_by_role("button", name="Change my password").click()
    at_the_top, at_its_field = page.get_by_text("too short").all()
    expect(at_the_top).to_be_in_viewport()
    expect(at_its_field).to_be_visible()
    fits()
    link = """
from django.contrib.auth.tokens import default_token_generator as tokens
from django.utils.http import urlsafe_base64_encode as encode
person = Actor.named(plant, "human:demo-worker").participant
print(f"reset/{encode(str(person.pk).encode())}/{tokens.make_token(person)}")
"""
    valid = in_python(site, link)
    others = ("password_change/done", "password_reset", "password_reset/done", "reset/done")
    for path in (*others, "reset/x/used", valid):
        page.goto(f"/accounts/{path}/")
        fits()
    expect(page.get_by_label("New password")).to_have_count(2)
