"""Safe by default, and one sentence for a setting that is missing or wrong."""

import json
import os
import runpy
import sqlite3
import subprocess
import sys

import pytest
from django.core.exceptions import ImproperlyConfigured

from tests.deployment.proxy import behind_a_proxy
from tests.site import ROOT

pytestmark = pytest.mark.only_on("sqlite")

SIGN_ON = {
    "METIS_OIDC_ISSUER": "https://id.example.org",
    "METIS_OIDC_CLIENT_ID": "metis",
    "METIS_OIDC_CLIENT_SECRET": "hunter2",
}


@pytest.fixture
def load(production, monkeypatch):
    def settings_with(**changes):
        monkeypatch.setattr(os, "environ", production.env | changes)
        return runpy.run_path(str(ROOT / "metis_site" / "settings.py"))

    return settings_with


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("METIS_HOME", "", "to be set"),
        ("METIS_HOME", "here", "absolute"),
        ("METIS_HOME", __file__, "cannot be used"),
        ("METIS_SECRET_KEY", " ", "to be set"),
        ("METIS_SECRET_KEY", "hunter2", "guessed"),
        ("METIS_SECRET_KEY", "a" * 64, "guessed"),
        ("METIS_OLD_SECRET_KEY", "hunter2", "guessed"),
        ("METIS_BASE_URL", "metis.example.org", "cannot be read"),
        ("METIS_BASE_URL", "https://metis.example.org:port", "cannot be read"),
        ("METIS_BASE_URL", "https://[metis", "cannot be read"),
        ("METIS_BASE_URL", "https://me:hunter2@metis.example.org", "cannot be read"),
        ("METIS_BASE_URL", "https://example.org/metis", "has a path"),
        ("METIS_BASE_URL", "http://metis.example.org", "plain HTTP"),
        ("METIS_BASEURL", "https://metis.example.org", "did you mean METIS_BASE_URL"),
        ("DATABASE_URL", "", "to be set"),
        ("DATABASE_URL", "mysql://me:hunter2@db/metis", "does not name"),
        ("DATABASE_URL", "postgres://me:hunter2@db", "does not name"),
        ("DATABASE_URL", "postgres://me:hunter2#@db/metis", "percent-encoded"),
        ("DATABASE_URL", "postgres://me:hunter2/x@db/metis", "percent-encoded"),
        ("DATABASE_URL", "postgres://me:hunter2@db/metis?ssl=1", "'ssl'"),
        ("EMAIL_URL", "", "to be set"),
        ("EMAIL_URL", "mail.example.org", "cannot be read"),
        ("EMAIL_URL", "consolemail://", "cannot be read"),  # it would log password links
        ("EMAIL_URL", "smtp://me:hunter2/@mail", "percent-encoded"),
        ("METIS_FROM_EMAIL", "metis", "give an address"),
        ("REDIS_URL", "amqp://me:hunter2@broker", "cannot be read"),
        ("REDIS_URL", "redis://:hunter2@broker/metis", "number"),
        ("METIS_TIME_ZONE", "Dublin", "no time zone"),
        ("METIS_TIME_ZONE", "Europe", "no time zone"),
        ("METIS_SWEEP_SECONDS", "0", "above 0"),
        ("METIS_METRICS_TOKEN", "hunter2", "guessed"),
        ("METIS_OIDC_ISSUER", "http://id.example.org", "plain HTTP"),
        ("METIS_OIDC_CLIENT_ID", "", "to be set"),
        ("METIS_OIDC_ISSUER", "https://login.microsoftonline.com/common/v2.0", "your tenant"),
        ("METIS_OIDC_ISSUER", "https://login.microsoftonline.us/Organizations/v2.0", "your tenant"),
        ("METIS_OIDC_KIND", "azure", "give one of"),
        ("METIS_OIDC_SIGNING", "totp", "give one of"),
        ("METIS_OIDC_DOMAINS", "example.org", "only for Google"),
        ("METIS_MODEL_URL", "models", "cannot be read"),
    ],
)
def test_a_wrong_setting_is_named_and_no_password_is_repeated(production, load, name, value, cause):
    if name == "METIS_BASEURL":
        del production.env["METIS_BASE_URL"]
    production.env |= {"METIS_MODEL": "any", "METIS_MODEL_URL": "https://models.example.org"}
    production.env |= SIGN_ON
    with pytest.raises(ImproperlyConfigured, match=cause) as refusal:
        load(**{name: value})
    assert name in str(refusal.value)
    assert "hunter2" not in str(refusal.value)


def test_settings_are_read_as_people_write_them(load):
    found = load(
        METIS_BASE_URL=" HTTPS://Metis.Example.org:443/ ",
        EMAIL_URL="smtp+tls://me%40plant:p%2Fw@mail.example.org",
        REDIS_URL="rediss://redis.example.org/1",
        METIS_PORT="tcp://set-by-kubernetes",
    )
    assert found["CSRF_TRUSTED_ORIGINS"] == ["https://metis.example.org"]
    assert found["ALLOWED_HOSTS"] == ["metis.example.org"]
    mail = [found[f"EMAIL_{part}"] for part in ("HOST_USER", "HOST_PASSWORD", "PORT", "USE_TLS")]
    assert mail == ["me@plant", "p/w", 587, True]
    assert found["CELERY_BROKER_URL"].endswith("/1?ssl_cert_reqs=required")


def test_google_is_known_by_its_issuer_and_never_trusted_to_sign(load):
    google = SIGN_ON | {"METIS_OIDC_ISSUER": "https://accounts.google.com"}
    found = load(**google, METIS_OIDC_DOMAINS="Example.org, example.com")["METIS_OIDC"]["settings"]
    assert (found["kind"], found["authenticates_again"]) == ("google", False)
    assert found["domains"] == ["example.org", "example.com"]
    for wrong in ({"METIS_OIDC_SIGNING": "provider"}, {"METIS_OIDC_DOMAINS": "@example.org"}):
        with pytest.raises(ImproperlyConfigured, match=next(iter(wrong))):
            load(**google, **wrong)
    other = load(**SIGN_ON, METIS_OIDC_SIGNING="second_factor")["METIS_OIDC"]["settings"]
    assert (other["kind"], other["authenticates_again"]) == ("standard", False)


def test_every_kind_of_process_stops_with_one_sentence(production):
    def celery():
        command = [sys.executable, "-m", "celery", "-A", "metis_site", "report"]
        return subprocess.run(command, env=production.env, cwd=ROOT, capture_output=True, text=True)

    assert celery().stderr.startswith("Celery needs REDIS_URL")
    del production.env["DATABASE_URL"], production.env["EMAIL_URL"]
    said = (
        "A production site needs DATABASE_URL and EMAIL_URL to be set; "
        "see docs/operating/settings.md.\n"
    )
    for done in (celery(), *map(production.attempt, ("serve", "mcp", "migrate"))):
        assert (done.returncode, done.stdout, done.stderr) == (1, "", said)


@pytest.mark.parametrize("more", [{}, SIGN_ON])
def test_the_deployment_check_is_clean(production, more):
    production.env |= more
    assert "no issues" in production.run("check", "--deploy", "--fail-level", "DEBUG")


def test_a_production_site_is_safe_by_default_and_never_gets_the_demo(production):
    with behind_a_proxy(production) as http:
        page = http.get("/accounts/login/")
        assert page.headers["Strict-Transport-Security"].startswith("max-age=31536000")
        assert "unsafe" not in page.headers["Content-Security-Policy"]
        assert "Secure" in page.headers["Set-Cookie"]
        assert "URLconf" not in http.get("/nowhere/").text  # as it would be with debug on
        assert http.get("/accounts/login/", headers={"Host": "localhost"}).status_code == 400
        plain = http.get("/accounts/login/", headers={"X-Forwarded-Proto": "http"})
        assert plain.headers["Location"] == "https://metis.example.org/accounts/login/"

    assert "does not run on a production site" in production.attempt("demo").stderr
    url = production.env.pop("METIS_BASE_URL")  # as in a shell that has only part of the settings
    assert "needs METIS_BASE_URL" in production.attempt("demo").stderr
    production.env["METIS_BASE_URL"] = url
    assert json.loads(production.run("workspace", "list", "--json")) == []


def test_a_sqlite_that_is_too_old_is_named(load, monkeypatch, tmp_path):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 33, 0))
    with pytest.raises(ImproperlyConfigured, match=r"needs 3\.34 or later"):
        load(DATABASE_URL=f"sqlite:///{tmp_path}/metis.sqlite3")
