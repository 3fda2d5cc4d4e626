"""Single sign-on, against an OpenID Connect provider on loopback."""

import time
from contextlib import ExitStack
from types import SimpleNamespace
from urllib.parse import parse_qs

import httpx2
import pytest
from oidc_provider_mock import run_server_in_thread
from playwright.sync_api import expect, sync_playwright

from tests.console.browsing import FormValues
from tests.e2e.test_browser import QUIET
from tests.site import PUMP_DEMO, chromium, eventually

REVIEWER = "reviewer@example.org"
SECRET = "zz-client-secret"
# The provider's page links to a stylesheet elsewhere.
STAY_HERE = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"


@pytest.fixture
def provider(monkeypatch):
    monkeypatch.setenv("AUTHLIB_INSECURE_TRANSPORT", "1")
    with ExitStack() as stack:
        server = stack.enter_context(run_server_in_thread(require_nonce=True))
        url = f"http://localhost:{server.server_port}"  # another site, to a browser

        def add(subject, email, **claims):
            claims = {"email": email, "email_verified": True, **claims}
            httpx2.put(f"{url}/users/{subject}", json=claims, trust_env=False).raise_for_status()

        add("1", REVIEWER, name="Provided Name")
        add("2", "stranger@example.org", roles=["admin"], groups=["admin"], is_superuser=True)
        yield SimpleNamespace(url=url, add=add, stop=stack.close)


@pytest.fixture
def url(site, provider):
    site.env |= {
        "DJANGO_SETTINGS_MODULE": "tests.quick_settings",
        "METIS_OIDC_ISSUER": provider.url,
        "METIS_OIDC_CLIENT_ID": "metis",
        "METIS_OIDC_CLIENT_SECRET": SECRET,
    }
    site.run("migrate")
    with site.serving("demo", PUMP_DEMO, "--serve") as demo:
        site.run("member", "add", f"human:{REVIEWER}", "--role", "reviewer")
        yield demo["url"]
    assert SECRET not in (site.home.parent / "server.log").read_text()


class Visitor:
    def __init__(self, url):
        self.http = httpx2.Client(base_url=url, trust_env=False, timeout=60, follow_redirects=True)

    def send(self, page, to=None, **typed):
        form = FormValues(page.text).values | typed
        form["csrfmiddlewaretoken"] = self.http.cookies["csrftoken"]
        return self.http.post(to or page.url, data=form)

    def sign_in(self, subject):
        at_the_provider = self.send(self.http.get("/"), "/accounts/sso/")
        return self.http.post(at_the_provider.url, data={"sub": subject})


def votes(site):
    return site.sql("SELECT summary, signed FROM review_vote WHERE signed_name = 'Provided Name'")


def review_page(site):
    ((pk,), *_) = site.sql("SELECT id FROM review_review WHERE closed_at IS NULL ORDER BY id")
    return f"/admin/review/review/{pk}/change/"


def test_signing_in_says_who_a_person_is_and_grants_nothing(site, provider, url):
    grants = site.sql("SELECT * FROM audit_rolegrant")
    stranger = Visitor(url)
    assert stranger.sign_in("2").url.path == "/my/"
    assert stranger.http.get("/admin/").url.path == "/my/"
    assert site.sql("SELECT * FROM audit_rolegrant") == grants
    assert "stranger" not in str(site.sql("SELECT * FROM socialaccount_socialaccount"))

    # Someone else got to the account first, with an address and a password of their own.
    site.sql(
        "UPDATE audit_participant SET email = 'other@example.org', password = 'a hash' "
        f"WHERE uri = 'human:{REVIEWER}'"
    )
    site.run("key", "create", f"human:{REVIEWER}")
    reviewer = Visitor(url)
    assert reviewer.sign_in("1").url.path == "/admin/"
    assert site.sql(
        "SELECT action, sender FROM audit_entry "
        "WHERE action IN ('key.revoked', 'member.details_changed') ORDER BY id"
    ) == [("key.revoked", "service:metis"), ("member.details_changed", "service:metis")]
    provider.add("1", "renamed@example.org")
    assert Visitor(url).sign_in("1").url.path == "/admin/"

    for subject, claims, cause in (
        ("3", {"email": REVIEWER.upper()}, "belongs to another account"),
        ("4", {"email": "demo-admin", "email_verified": False}, "not verified"),
        ("5", {"email": "two words"}, "no email"),
        ("6", {"email": None}, "no email"),
        ("7", {"email": "pseudonym-1"}, "keeps for itself"),
    ):
        provider.add(subject, **claims)
        visitor = Visitor(url)
        assert cause in visitor.sign_in(subject).text
        assert visitor.http.get("/my/").url.path == "/accounts/login/"
    assert stranger.http.get("/accounts/sso/callback/?code=1&state=2").status_code == 403

    def is_mailed_a_password_link(email):
        visitor, mail = Visitor(url), site.home / "mail"
        before = set(mail.glob("*"))
        visitor.send(visitor.http.get("/accounts/password_reset/"), email=email)
        unsent = "SELECT 1 FROM metis_site_delivery WHERE kind LIKE 'account.%' AND sent_at IS NULL"
        eventually(lambda: not site.sql(unsent))
        return any("/accounts/reset/" in file.read_text() for file in set(mail.glob("*")) - before)

    assert not is_mailed_a_password_link(REVIEWER)
    site.run("signon", "unlink", f"human:{REVIEWER}")
    assert is_mailed_a_password_link(REVIEWER)
    assert reviewer.http.get("/my/").url.path == "/accounts/login/"
    assert Visitor(url).sign_in("3").url.path == "/admin/"
    site.sql("UPDATE audit_participant SET is_active = FALSE WHERE uri LIKE '%stranger%'")
    assert "is disabled" in Visitor(url).sign_in("2").text


def test_only_a_fresh_sign_in_by_the_same_person_signs_and_only_that_vote(site, provider, url):
    reviewer, path = Visitor(url), review_page(site)
    reviewer.sign_in("1")
    vote = {"verdict": "on_terms", "summary": "Seen <b>here</b>."}

    def come_back(answer):
        there = reviewer.send(reviewer.http.get(path), **vote)
        asked = parse_qs(there.url.query.decode())
        assert (asked["prompt"], asked["max_age"]) == (["login"], ["0"])
        assert "code_challenge" in asked
        if "error" in answer:  # this provider's own refusal leaves out the state
            return reviewer.http.get(
                *asked["redirect_uri"], params=answer | {"state": asked["state"]}
            )
        return reviewer.http.post(there.url, data=answer)

    def is_sent_to_the_provider(page):
        return str(page.url).startswith(provider.url)

    for answer, claims, cause in (
        ({"error": "access_denied"}, {}, "did not confirm"),
        ({"sub": "2"}, {}, "someone else"),
        ({"sub": "1"}, {"auth_time": int(time.time()) - 600}, "did not ask you"),
        ({"sub": "1"}, {"auth_time": None}, "did not say when"),
        ({"sub": "1"}, {"nonce": "another request's"}, "did not confirm"),
    ):
        provider.add("1", REVIEWER, **claims)
        back = come_back(answer)
        assert cause in back.text
        assert FormValues(back.text).values["summary"] == [vote["summary"]]
        assert is_sent_to_the_provider(reviewer.send(back, path))

    provider.add("1", REVIEWER)
    back = come_back({"sub": "1"})
    assert is_sent_to_the_provider(reviewer.send(back, path, summary="Something else."))
    assert is_sent_to_the_provider(reviewer.send(back, path))  # the proof is spent
    assert votes(site) == []
    reviewer.send(come_back({"sub": "1"}), path)
    assert votes(site) == [(vote["summary"], True)]

    site.run("review", "open", "TF-00001", "--as", f"human:{REVIEWER}", "--reason", "Again.")
    path = review_page(site)
    provider.stop()
    page = reviewer.send(reviewer.http.get(path), **vote | {"summary": "Not to be lost."})
    assert "cannot be reached" in page.text
    assert "Not to be lost." in page.text
    late = Visitor(url)
    assert "provider cannot be reached" in late.send(late.http.get("/"), "/accounts/sso/").text
    assert site.json("audit", "verify")["verified"]


def test_signing_in_and_signing_in_a_browser(site, url):
    def prove_it():
        page.get_by_placeholder("sub").fill("1")
        page.get_by_role("button", name="Authorize").click()

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium(), args=[*QUIET, STAY_HERE, "--no-proxy-server"]
        )
        page = browser.new_page(base_url=url)
        page.goto(review_page(site))
        page.get_by_role("button", name="Sign in with your work account").click()
        prove_it()
        page.locator("[value=on_terms]").check()
        expect(page.get_by_label("Your password")).to_have_count(0)
        page.get_by_label("Your reason").fill('Two lines,\nwith "quotes" & é.')
        page.get_by_role("button", name="Cast my vote").click()
        page.get_by_placeholder("sub").wait_for()
        assert votes(site) == []
        prove_it()
        page.get_by_text("is decided").first.wait_for()
        browser.close()
    assert votes(site) == [('Two lines,\nwith "quotes" & é.', True)]


def test_a_site_without_it_loads_no_oauth_passkey_or_metrics_library(site):
    loaded = site.python(
        "import sys, metis_site.asgi, metis_site.urls; print(*sys.modules, sep='\\n')"
    ).stdout.split()
    assert "metis_site.accounts.views" in loaded
    heavy = {"oauthlib", "fido2", "qrcode", "segno", "prometheus_client"}
    assert not {*heavy, "allauth.socialaccount.models", "metis_site.accounts.signon"} & set(loaded)
