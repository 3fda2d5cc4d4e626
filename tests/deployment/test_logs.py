"""The log is JSON with request ids, and holds no worker's words and no secret."""

import json
import logging
import re
from smtplib import SMTPRecipientsRefused

import pytest

from metis_site.ops.monitoring.logs import JsonFormatter, PlainFormatter
from tests.deployment.proxy import behind_a_proxy, log_of
from tests.plant import PUMP

WORDS = "zzwords"
HERE = "/v1/workspaces/wsp_plant"
REQUEST_ID = "0123456789abcdef0123456789abcdef"

# Stands in for a bug whose exception quotes what it was working on, as a database's do.
WITH_A_BUG = """
from metis_site.cli import main
from django.db.models.signals import pre_save

def crash(instance, **_):
    if "crash" in str(vars(instance)):
        raise ValueError(vars(instance))

pre_save.connect(crash)
main()
"""


def test_nothing_private_reaches_the_log_whatever_goes_wrong(production):
    site = production
    site.run("workspace", "create", "wsp_plant")
    site.run("member", "add", "human:zzwanda", "--role", "worker", "--email", "zzwanda@example.org")
    key = site.json("key", "create", "human:zzwanda")["key"]
    site.command = [site.command[0], "-c", WITH_A_BUG]
    seen = {"observation_id": "1", "work_as_done": WORDS, "context": PUMP}
    crashing = seen | {"observation_id": "2", "work_as_done": f"{WORDS} crash"}

    with behind_a_proxy(site) as http:
        http.headers |= {"Authorization": f"Bearer {key}", "Accept": "application/json"}
        assert http.post(f"{HERE}/observations", json=seen).status_code == 201
        assert http.post(f"{HERE}/observations", json=seen | {WORDS: WORDS}).status_code == 422
        failed = http.post(f"{HERE}/observations", json=crashing, headers={"X-Request-ID": WORDS})
        assert failed.status_code == 500

        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call"}
        params = {"name": "submit_observation", "arguments": crashing | {"worker": "human:zzwanda"}}
        http.post("/mcp", json=call | {"params": params}, headers={"X-Request-ID": REQUEST_ID})
        for broken in ({"params": {"name": [WORDS]}}, {"method": WORDS}, {"jsonrpc": WORDS}):
            http.post("/mcp", json=call | broken)

        token = http.get("/accounts/login/").cookies["csrftoken"]
        browser = {"Cookie": f"csrftoken={token}", "Origin": site.env["METIS_BASE_URL"]}
        form = {"csrfmiddlewaretoken": token, "username": "zzwanda", "password": "zzpassword"}
        tries = [http.post("/accounts/login/", data=form, headers=browser) for _ in range(6)]
        assert tries[-1].status_code == 429
        assert http.post("/accounts/reset/MQ/zztoken/").status_code == 403
        http.get(f"/admin/fragments/fragment/?q={WORDS}")
        http.request(WORDS, f"/{WORDS}")

    log = log_of(site).read_text()
    secrets = [key[-64:], token, site.env["METIS_SECRET_KEY"]]
    assert re.findall("|".join([".*zz.*", *secrets]), log, re.IGNORECASE) == []
    lines = [json.loads(line) for line in log.splitlines()]
    for request_id, route in (
        (failed.headers["X-Request-ID"], "/v1/workspaces/<str:workspace>/observations"),
        (REQUEST_ID, "/mcp"),
    ):
        *_, error, request = (line for line in lines if line.get("request_id") == request_id)
        assert "in submit_observation" in error["exception"]
        assert "ValueError" in error["exception"]
        assert request["route"] == route


@pytest.mark.parametrize("formatter", [JsonFormatter(), PlainFormatter()])
@pytest.mark.parametrize(
    ("logger", "message", "values", "kept"),
    [
        ("some.library", f"Could not parse {WORDS}", (), "left out"),
        ("auditing", "Could not parse %s", (WORDS,), "Could not parse"),
        ("celery.app.trace", "Task raised: %(exc)s", ({"exc": WORDS},), "Task raised"),
        ("metis_site.x", "Failed: %r", (KeyError(WORDS),), "KeyError"),
        ("metis_site.x", "Failed: %s", (SMTPRecipientsRefused({WORDS: 550}),), "Refused"),
        ("audit.x", "Failed: %s", (OSError(28, "No space left", WORDS),), "No space left"),
        ("celery.beat", f"No redis://:{WORDS}@host/0", (), "redis://***@host/0"),
        ("audit.x", "Two\nlines", (), "lines"),
    ],
)
def test_a_line_says_what_happened_and_no_more(formatter, logger, message, values, kept):
    line = formatter.format(logging.LogRecord(logger, 40, __file__, 1, message, values, None))
    assert kept in line
    assert WORDS not in line
    assert "\n" not in line
