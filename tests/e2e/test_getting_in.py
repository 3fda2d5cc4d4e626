"""Workers with no address, on a phone and on a shared tablet, in real Chromium."""

import re
from urllib.parse import urlsplit

from playwright.sync_api import expect

from tests.e2e.test_browser import PHONE, sign_in  # noqa: F401 - a fixture
from tests.e2e.test_interview import check

PASSWORD = "a quiet bearing"


def press(page, name, role="button"):
    page.get_by_role(role, name=name).click()


def choose_a_password(page):
    page.get_by_label("New password").fill(PASSWORD)
    page.get_by_label("The same password again").fill(PASSWORD)
    press(page, "Save and sign in")


def start_sharing(page, words):
    press(page, "Share something you know", "link")
    page.locator("[name=account]").fill(words)


def share(page, words):
    start_sharing(page, words)
    page.get_by_text("More", exact=True).click()
    page.get_by_label("Kind of machine").fill("fan")
    page.get_by_label("I agree").check()
    press(page, "Share it")
    expect(page.get_by_text(words)).to_be_visible()


def test_a_worker_with_no_address_goes_from_a_slip_to_a_fragment_in_spanish(site, sign_in):  # noqa: F811
    site.run("member", "add", "human:ana", "--role", "worker", "--name", "Ana")
    admin = sign_in("admin")
    admin.goto("/admin/audit/invitations/")
    admin.get_by_label("Ana").check()
    admin.get_by_label("Language of the slips").select_option("es")
    press(admin, "Invite those ticked")
    admin.emulate_media(media="print")
    slip = admin.locator(".slip")
    expect(slip.get_by_role("img")).to_be_visible()
    expect(slip).to_contain_text("Escanee esto")

    phone = sign_in(None, PHONE, locale="es-MX")
    phone.goto(slip.locator("strong").first.inner_text())
    check(phone)
    phone.get_by_label("Código").fill(slip.locator("code").inner_text().lower())
    press(phone, "Continuar")
    expect(phone.get_by_label("Su nombre de usuario")).to_have_value("ana")
    check(phone)
    for label in ("Contraseña nueva", "Repita la contraseña"):
        phone.get_by_label(label).fill(PASSWORD)
    press(phone, "Guardar y entrar")
    press(phone, "Compartir algo que sabe", "link")
    words = "El ventilador zumba antes de pararse."
    phone.get_by_label("¿Qué hace usted").fill(words)
    phone.get_by_text("Más", exact=True).click()
    phone.get_by_label("Tipo de máquina").fill("ventilador")
    phone.get_by_label("Acepto que este texto").check()
    check(phone)
    press(phone, "Compartirlo")
    expect(phone.get_by_text("Solo cuando «tipo de máquina» es ventilador.")).to_be_visible()
    check(phone)
    press(phone, "English")
    expect(phone.get_by_text(words)).to_be_visible()
    press(phone, "Where your notices go", "link")
    check(phone)
    assert len(site.json("fragment", "list")) == 3


def test_two_workers_use_one_tablet_and_neither_sees_the_others_words(site, sign_in):  # noqa: F811
    admin = sign_in("admin")
    admin.goto("/admin/metis_site/tablet/add/")
    admin.get_by_label("Name").fill("Line 3")
    press(admin, "Add the tablet")
    tablet = sign_in(None, PHONE)
    tablet.goto("/tablet/")
    check(tablet)
    tablet.get_by_label("Code").fill(admin.locator(".secret").inner_text())
    press(tablet, "Set up this tablet")
    expect(tablet.get_by_text("Line 3")).to_be_visible()
    check(tablet)

    def tap(badge):
        tablet.get_by_label("Badge number").fill(badge)
        tablet.get_by_label("PIN").fill("739204")
        press(tablet, "Sign in")
        tablet.get_by_role("button", name="Sign out").wait_for()

    def sign_out():
        press(tablet, "Sign out")
        tablet.get_by_role("heading", name="Sign in with your badge").wait_for()

    def shows(words):
        typed = "[...document.querySelectorAll('textarea, input')].map(field => field.value)"
        return words in tablet.content() + str(tablet.evaluate(typed))

    for name in ("ana", "bo"):
        site.run("member", "add", f"human:{name}", "--role", "worker")
        tablet.goto(urlsplit(site.json("member", "invite", f"human:{name}")["url"]).path)
        choose_a_password(tablet)
        tablet.get_by_label("Badge number").fill(f"{name}-1")
        for label in ("New PIN", "The same PIN again"):
            tablet.get_by_label(label).fill("739204")
        tablet.get_by_label("Your password").fill(PASSWORD)
        if name == "ana":
            check(tablet)
        press(tablet, "Save")
        expect(tablet.get_by_text("You can now sign in")).to_be_visible()
        sign_out()

    tap("ana-1")
    share(tablet, "Ana's secret is the hum.")
    start_sharing(tablet, "Ana's secret, half typed")
    sign_out()
    tablet.clock.install()
    tap("bo-1")
    share(tablet, "Bo's secret is the smell.")
    visited = []
    for _ in range(5):  # through Bo's own pages, and on into those that Ana had open
        tablet.go_back()
        visited.append(tablet.url)
        assert not shows("Ana's secret")
    assert len([url for url in visited if url.endswith("/my/offer/")]) == 2

    tablet.goto("/my/")
    assert shows("Bo's secret")
    tablet.clock.fast_forward(100_000)
    expect(tablet.get_by_text("Are you still there?")).to_be_visible()
    tablet.clock.fast_forward(30_000)
    expect(tablet).to_have_url(re.compile("/tablet/$"))
    tablet.go_back()
    expect(tablet.get_by_role("heading", name="Sign in with your badge")).to_be_visible()
    tap("ana-1")
    tablet.goto("/my/")
    assert (shows("Ana's secret"), shows("Bo's secret")) == (True, False)
