"""A shared tablet: who gets in, what they reach, and when they are put out."""

import re

import pytest
from django.test import Client

from audit.chain.verification import verify_chain
from audit.people import members
from audit.people.roles import Role
from audit.refusals import Conflict, InvalidInput, NotAllowed
from metis_site.entry import badges, sessions, tablets
from tests.console.browsing import submit
from tests.plant import PASSWORD, Plant, sql, tables_holding

BADGE, PIN = "ZZ4711", "73920461"


def enrolled(plant, name="Line 3"):
    client = Client()
    client.post("/tablet/enrol/", {"code": tablets.add_tablet(plant.admin, name=name).code})
    return client


@pytest.fixture
def tablet(plant):
    badges.set_badge(plant.worker, number=BADGE, pin=PIN)
    return enrolled(plant)


def tap(client, number=BADGE, pin=PIN):
    return client.post("/tablet/", {"number": number, "pin": pin})


def is_signed_in(client):
    return client.get("/my/").status_code == 200


def test_an_admin_enrols_a_tablet_once_and_revoking_it_ends_its_session(plant, as_, tablet):
    admin, second, third = as_(plant.admin), Client(), Client()
    page = submit(admin, "/admin/metis_site/tablet/add/", name="Line 4")
    code = re.search('class="secret">(.*?)<', page.text)[1]
    second.post("/tablet/enrol/", {"code": code})
    assert "wrong, used or expired" in third.post("/tablet/enrol/", {"code": code}).text
    assert tables_holding(second.cookies[sessions.COOKIE].value) == set()
    for client in (tablet, second, third):
        tap(client)
    assert list(map(is_signed_in, (tablet, second, third))) == [True, True, False]
    row = tablets.with_cookie(second.cookies[sessions.COOKIE].value)
    submit(admin, f"/admin/metis_site/tablet/{row.pk}/change/")
    assert list(map(is_signed_in, (tablet, second))) == [True, False]
    assert tap(second).url == "/tablet/enrol/"
    assert verify_chain(plant.operator).verified
    sql("UPDATE metis_site_tablet SET revoked_at = NULL")
    assert tap(second).url == "/tablet/enrol/"


def test_a_tablets_code_expires_and_only_an_admin_makes_one(plant, client, later):
    with pytest.raises(NotAllowed):
        tablets.add_tablet(plant.auditor, name="Mine")
    code = tablets.add_tablet(plant.admin, name="Line 3").code
    later(hours=24, seconds=1)
    assert "expired" in client.post("/tablet/enrol/", {"code": code}).text


def test_a_pin_works_only_on_its_own_workspaces_tablets(plant, tablet):
    assert "do not match" in tap(enrolled(Plant("wsp_other"))).text
    tap(tablet, "zz-4711")
    assert is_signed_in(tablet)
    del tablet.cookies[sessions.COOKIE]
    assert not is_signed_in(tablet)


@pytest.mark.parametrize("proof", ["pin", "password"])
def test_whatever_their_roles_a_person_gets_only_the_workers_pages(plant, as_, tablet, proof):
    as_(plant.add("human:worker", "reviewer", "escalation", "admin"))
    if proof == "pin":
        tap(tablet)
    else:
        tablet.post("/accounts/login/?password", {"username": "worker", "password": PASSWORD})
    home = tablet.get("/", follow=True)
    assert (home.request["PATH_INFO"], "Console" in home.text) == ("/my/", False)
    assert "no-store" in tablet.get("/my/in-use/")["Cache-Control"]
    person = home.wsgi_request.user
    assert person.get_all_permissions(plant.workspace) == {Role.WORKER.permission}
    closed = ["/admin/", "/admin/audit/apikey/add/", "/accounts/password_change/", "/my/download/"]
    assert {tablet.get(url).status_code for url in closed} == {403}
    del tablet.cookies[sessions.COOKIE]
    tablet.get("/admin/")
    assert not is_signed_in(tablet)


def test_an_idle_session_ends_and_typing_keeps_it_open(tablet, later):
    tap(tablet)
    for _ in range(2):
        later(seconds=100)
        assert tablet.post("/tablet/still-here/").status_code == 204
    later(seconds=121)
    late = tablet.post("/my/offer/", {"account": "zzwords"}, follow=True)
    assert "Sign in with your badge" in late.text
    assert (is_signed_in(tablet), tables_holding("zzwords")) == (False, set())


def test_a_scanned_link_is_followed_after_the_pin_unless_it_leaves_the_site(tablet):
    assert tablet.get("/my/offer/", follow=True).request["QUERY_STRING"] == "next=%2Fmy%2Foffer%2F"
    typed = {"number": BADGE, "pin": PIN}
    assert tablet.post("/tablet/?next=/my/offer/", typed).url == "/my/offer/"
    assert tablet.post("/tablet/?next=//example.org/", typed).url == "/my/"


def test_no_message_or_form_of_the_last_person_reaches_the_next(tablet):
    tap(tablet)
    tablet.post("/my/badge/", {"remove": ""})  # its message is not yet shown
    assert "erased" not in tablet.post("/accounts/logout/", follow=True).text
    tablet.handler.enforce_csrf_checks = True
    again = tablet.post("/my/offer/", {"account": "zzwords"}, follow=True)
    assert ("out of date" in again.text, "zzwords" in again.text) == (True, False)


@pytest.mark.both_databases
def test_wrong_pins_lock_a_badge_on_every_tablet_and_at_last_end_the_pin(plant, tablet, later):
    other = enrolled(plant, "Line 4")
    for number in (BADGE, "UNKNOWN"):
        assert [tap(tablet, number, "000000").status_code for _ in range(6)] == [200] * 5 + [429]
    assert tap(other).status_code == 429
    later(minutes=16)
    assert tap(other).status_code == 302
    for _ in range(3):
        for _ in range(5):
            tap(tablet, pin="000000")
        later(minutes=16)
    assert "do not match" in tap(tablet).text
    badges.set_badge(plant.worker, number=BADGE, pin=PIN)
    assert tap(tablet).status_code == 302


def test_one_pin_cannot_be_tried_on_everyone(tablet):
    assert [tap(tablet, f"B{n}").status_code for n in range(31)] == [200] * 30 + [429]


def test_an_easy_or_malformed_pin_is_refused(plant):
    for pin in ("1234", "123456", "654321", "777777", "121212", "480913", "48091a", "٤٨٠٩١٧"):
        with pytest.raises(InvalidInput, match="PIN"):
            badges.set_badge(plant.worker, number="480913", pin=pin)


@pytest.mark.both_databases
def test_a_badge_takes_the_password_and_a_taken_number_takes_an_admin(plant, as_, tablet):
    client, typed = as_(plant.colleague), {"number": BADGE, "pin": "550913", "pin_again": "550913"}
    assert "not your password" in submit(client, "/my/badge/", **typed, password="no").text
    with pytest.raises(Conflict, match="ask an admin"):
        badges.set_badge(plant.colleague, number=BADGE, pin="550913")
    submit(as_(plant.admin), "/admin/metis_site/free-badge/", number=BADGE)
    submit(client, "/my/badge/", **typed, password=PASSWORD)
    tap(tablet, pin="550913")
    assert ">colleague</a>" in tablet.get("/my/").text


@pytest.mark.parametrize("end", ["removed", "asked"])
def test_a_badge_is_in_the_download_and_in_one_table_until_it_is_erased(plant, as_, tablet, end):
    tap(tablet, pin="000000")
    client = as_(plant.worker)
    assert client.get("/my/download/").json()["badges"][0]["number"] == BADGE
    assert (tables_holding(BADGE), tables_holding(PIN)) == ({"metis_site_badge"}, set())
    if end == "removed":
        members.remove_member(plant.admin, uri="human:worker")
    else:
        client.post("/my/badge/", {"remove": ""})
    assert tables_holding(BADGE) == set()


def test_erasing_all_that_was_shared_keeps_the_badge_and_pin(plant, tablet):
    plant.capture()
    tap(tablet)
    assert "Withdrawn and erased" in tablet.post("/my/erase/", follow=True).text
    tablet.post("/accounts/logout/")
    tap(tablet)
    assert is_signed_in(tablet)


def test_a_tablet_shows_why_it_gives_no_download(tablet):
    tap(tablet)
    assert "<a download" not in tablet.get("/my/").text  # a browser would hide the answer
    assert "Download it on another device" in tablet.get("/my/download/").text
