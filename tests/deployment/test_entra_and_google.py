"""The set-ups that docs/operating/sign-on.md gives for Microsoft Entra ID and for Google."""

import time
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from metis_site.accounts.signon import dialects
from tests.authenticator_app import App
from tests.deployment import commercial_providers as mocks
from tests.deployment.commercial_providers import OTHER_TENANT, Entra, Google
from tests.deployment.test_sign_on import REVIEWER, STAY_HERE, Visitor, review_page, votes
from tests.e2e.test_browser import QUIET
from tests.site import PUMP_DEMO, chromium

pytestmark = pytest.mark.only_on("sqlite")

URI, FACTOR = f"human:{REVIEWER}", "/accounts/second-factor/"
VOTE = {"verdict": "on_terms", "summary": "Seen."}
NOT_OURS = "not one of this site&#x27;s own"


@contextmanager
def serving(site, provider, **more):
    site.env |= {
        "DJANGO_SETTINGS_MODULE": "tests.quick_settings",
        "METIS_OIDC_ISSUER": provider.issuer,
        "METIS_OIDC_CLIENT_ID": mocks.CLIENT_ID,
        "METIS_OIDC_CLIENT_SECRET": mocks.SECRET,
        "METIS_OIDC_KIND": type(provider).__name__,  # a real one is known by its host
        **more,
    }
    site.run("migrate")
    with site.serving("demo", PUMP_DEMO, "--serve") as demo:
        site.run("member", "add", URI, "--role", "reviewer")
        yield demo["url"]


class Person(Visitor):
    def sign_in(self, account):
        return self.prove(self.send(self.http.get("/"), "/accounts/sso/"), account)

    def prove(self, there, account):
        return self.http.post(there.url, data={"account": account, "password": "theirs"})

    def is_signed_in(self):
        return self.http.get("/my/").url.path == "/my/"


def refusal(url, account):
    page = (person := Person(url)).sign_in(account)
    assert not person.is_signed_in()
    return page.text


def test_entra_admits_only_the_tenants_own_people_who_sign_there(site):
    with mocks.running(Entra) as entra, serving(site, entra) as url:
        log = site.home.parent / "server.log"
        claiming = {"upn": REVIEWER, "mail": REVIEWER, "home": OTHER_TENANT}
        entra.accounts = {
            "own": {"upn": "r@example.org", "mail": REVIEWER},
            "outsider": claiming,
            "guest": claiming | {"is_guest": True},
            "member from elsewhere": claiming | {"is_guest": False},
            "local guest": {"upn": REVIEWER, "mail": REVIEWER, "is_guest": True},
            "unproved": {"upn": "u@example.org", "mail": "u@example.com"},
            "no mailbox": {"upn": REVIEWER},
        }
        for account, cause in (
            ("outsider", "AADSTS50020"),
            ("guest", NOT_OURS),
            ("member from elsewhere", NOT_OURS),
            ("local guest", NOT_OURS),
            ("unproved", "not verified"),
            ("no mailbox", "no email"),
        ):
            assert cause in refusal(url, account)
        for forgotten, cause in (("acct", NOT_OURS), ("xms_edov", "not verified")):
            entra.optional_claims.remove(forgotten)
            assert cause in refusal(url, "own")
            assert f"claim {forgotten}" in log.read_text()
            entra.optional_claims.add(forgotten)
        assert site.sql("SELECT * FROM socialaccount_socialaccount") == []

        reviewer, path = Person(url), review_page(site)
        assert reviewer.sign_in("own").url.path == "/admin/"
        assert "set up a second factor there" in reviewer.http.get(FACTOR).text
        entra.accounts["own"]["mail"] = "married@example.org"
        entra.accounts["successor"] = {"upn": REVIEWER, "mail": REVIEWER}
        assert "belongs to another account" in refusal(url, "successor")

        there = reviewer.send(reviewer.http.get(path), **VOTE)
        entra.signed_in_at["own"] -= 600
        unasked = str(there.url).replace("prompt=login", "prompt=none")
        assert "did not ask you" in reviewer.http.post(unasked, data={"account": "own"}).text
        assert "seconds before it was asked for" in log.read_text()
        entra.optional_claims.remove("auth_time")
        back = reviewer.prove(reviewer.send(reviewer.http.get(path), **VOTE), "own")
        assert ("did not say when" in back.text, votes(site)) == (True, [])
        entra.optional_claims.add("auth_time")
        reviewer.send(reviewer.prove(reviewer.send(back, path), "own"), path)
        assert votes(site) == [("Seen.", True)]


def test_entras_access_tokens_work_as_the_docs_set_them_up(site):
    with (
        mocks.running(Entra) as entra,
        serving(site, entra, METIS_OIDC_AUDIENCE=entra.api["appId"]) as url,
    ):
        entra.accounts = {"own": {"upn": REVIEWER, "mail": REVIEWER}}
        (person := Person(url)).sign_in("own")
        site.run("member", "add", "agent:line", "--role", "agent")
        site.run("subject", "map", "oid-agent", "agent:line")
        as_an_admin = f"""
import metis_site
metis_site.setup()
from audit.people import actors, subjects, workspaces
admin = actors.Actor.named(workspaces.find_workspace(), "human:demo-admin")
subjects.map_subject(admin, subject="oid-own", uri="{URI}")
"""
        assert site.python(as_an_admin, forks=True).stderr == ""
        entra.api["identifierUris"] = [f"{url}/mcp", f"{url}/v1"]

        def token(door, account=None):
            about = person.http.get(f"/.well-known/oauth-protected-resource/{door}").json()
            return entra.access_token(*about["scopes_supported"], about["resource"], account)

        def me(token):
            return person.http.get("/v1/me", headers={"Authorization": f"Bearer {token}"}).json()

        assert "requestedAccessTokenVersion 2" in me(token("v1"))["detail"]
        entra.api["requestedAccessTokenVersion"] = 2
        assert [me(token("v1"))["uri"], me(token("mcp", "own"))["uri"]] == ["agent:line", URI]
        id_token = {"iss": entra.issuer, "aud": entra.api["appId"], "exp": time.time() + 60}
        assert "ID token" in me(entra.signed(id_token | {"sub": "a", "oid": "oid-own"}))["detail"]


def test_entra_can_do_without_mailboxes_and_without_signing_in_again(site):
    chosen = {"METIS_OIDC_CLAIM": "upn", "METIS_OIDC_SIGNING": "second_factor"}
    with mocks.running(Entra) as entra, serving(site, entra, **chosen) as url:
        entra.optional_claims = {"acct", "upn", "xms_edov"}
        entra.accounts = {
            "own": {"upn": REVIEWER, "mail": "anything@example.com"},
            "guest": {"upn": REVIEWER, "home": OTHER_TENANT, "is_guest": True},
        }
        assert NOT_OURS in refusal(url, "guest")
        reviewer = Person(url)
        assert reviewer.sign_in("own").url.path == "/admin/"
        assert site.sql(f"SELECT email FROM audit_participant WHERE uri = '{URI}'") == [("",)]

        app = App.reading((page := reviewer.http.get(FACTOR)).text)
        leave = site.json("factor", "invite", URI)["code"]
        reviewer.send(page, enrolment_code=leave, code=app.code())
        reviewer.send(reviewer.http.get(review_page(site)), **VOTE, code=app.code(30))
        assert votes(site) == [("Seen.", True)]


@pytest.fixture
def google():
    with mocks.running(Google) as provider:
        provider.accounts = {
            "own": {"email": REVIEWER, "hd": "example.org"},
            "personal": {"email": REVIEWER},
            "other firm": {"email": "someone@example.com", "hd": "example.com"},
        }
        yield provider


def test_google_admits_only_the_sites_domain_whose_people_sign_with_a_code(site, google):
    with serving(site, google, METIS_OIDC_DOMAINS="example.org") as url:
        for account in ("personal", "other firm"):
            assert NOT_OURS in refusal(url, account)
        google.writes_issuer_as = google.issuer.removeprefix("http://")
        passer_by, path = Person(url), review_page(site)
        passer_by.sign_in("own")
        assert "have none yet" in passer_by.send(passer_by.http.get(path), **VOTE).text
        page = passer_by.http.get(FACTOR)
        guess = {"enrolment_code": "AAAAA-AAAAA", "code": App.reading(page.text).code()}
        assert "enrolment code is wrong" in passer_by.send(page, **guess).text

        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=chromium(), args=[*QUIET, STAY_HERE, "--no-proxy-server"]
            )
            page, complaints = browser.new_page(base_url=url), []
            page.on("console", lambda said: complaints.append(said.text))
            page.goto(path)
            page.get_by_role("button", name="Sign in with your work account").click()
            page.get_by_placeholder("account").fill("own")
            expect(page.get_by_placeholder("password")).to_have_count(0)
            page.get_by_role("button", name="Next").click()
            page.get_by_role("link", name="Second factor").click()
            app = App(page.locator("#secret").inner_text())
            page.get_by_label("Enrolment code").fill(site.json("factor", "invite", URI)["code"])
            page.get_by_label("Code from your").fill(app.code())
            page.get_by_role("button", name="Save").click()
            page.get_by_text("Your second factor is set up.").wait_for()
            page.goto(path)
            page.locator("[value=on_terms]").check()
            expect(page.get_by_label("Your password")).to_have_count(0)
            page.get_by_label("Your reason").fill("Seen.")
            page.get_by_label("Code from your").fill(app.code(30))
            page.get_by_role("button", name="Cast my vote").click()
            page.get_by_text("is decided").first.wait_for()
            browser.close()
        assert [said for said in complaints if "Content Security" in said] == []
        assert votes(site) == [("Seen.", True)]

        assert not passer_by.is_signed_in()
        assert passer_by.sign_in("own").url.path == "/accounts/login/code/"
        assert not passer_by.is_signed_in()
        site.run("factor", "reset", URI)
        assert passer_by.sign_in("own").url.path == "/admin/"
        del google.accounts["own"]["hd"]  # the account has left the organisation
        assert NOT_OURS in refusal(url, "own")
        assert site.json("audit", "verify")["verified"]


def test_with_no_domain_set_google_vouches_only_for_addresses_that_it_keeps():
    vouches = dialects.Google().vouches_for_address
    assert vouches({"email": REVIEWER, "email_verified": True, "hd": "example.org"})
    assert vouches({"email": "someone@gmail.com", "email_verified": True})
    assert not vouches({"email": REVIEWER, "email_verified": True})
    assert not vouches({"email": REVIEWER, "email_verified": False, "hd": "example.org"})
