"""The probes and the measures."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from math import inf

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from prometheus_client.parser import text_string_to_metric_families

from audit.chain import attesting, ledger
from metis_site.models import Delivery
from metis_site.ops import sweep
from metis_site.ops.monitoring import counting
from tests import postgres
from tests.deployment.proxy import behind_a_proxy
from tests.plant import AT_THE_PUMP
from tests.site import eventually, free_port, program, running

TOKEN = "0123456789abcdef"
SCRAPER = {"Authorization": f"Bearer {TOKEN}"}


def scrape(http):
    """As {"name" or "name label": value}."""
    return {
        " ".join([sample.name.removeprefix("metis_"), *sample.labels.values()]): sample.value
        for family in text_string_to_metric_families(http.get("/metrics", headers=SCRAPER).text)
        for sample in family.samples
    }


@pytest.fixture
def scraped(settings, monkeypatch):
    settings.METIS_METRICS_TOKEN = TOKEN
    monkeypatch.setattr(counting, "open_counts", lambda: None)  # its files are a process's own


def test_metrics_are_off_until_there_is_a_token_and_then_need_it(client, settings):
    assert client.get("/metrics", headers={"Authorization": "Bearer "}).status_code == 404
    settings.METIS_METRICS_TOKEN = TOKEN
    for given in ("", "Bearer", f"Basic {TOKEN}", f"Bearer {TOKEN}0", "Bearer é"):
        assert client.get("/metrics", headers={"Authorization": given}).status_code == 401


def test_refused_messages_and_a_wrong_clock_are_measured(committing_plant, client, scraped, later):
    def measured():
        names = ("outbox_waiting", "outbox_refused", "clock_leapt", "clock_ahead_seconds")
        return list(map(scrape(client).get, (f"{name} wsp_test" for name in names)))

    assert measured() == [0, 0, 0, 0]
    later(days=10)
    committing_plant.ask(risk_class="high")
    Delivery.objects.update(refused=True)
    later(days=-10)
    assert measured() == pytest.approx([0, 1, 1, 864_000], 0.001)


def test_the_queues_and_lags_are_measured(committing_plant, client, scraped, later):
    plant = committing_plant

    def measured(*names):
        found = scrape(client)
        return [found.get(name, found.get(f"{name} wsp_test")) for name in names]

    queues = [f"{queue}_waiting" for queue in ("escalations", "reviews", "outbox")]
    waits = [name.replace("waiting", "oldest_seconds") for name in queues]
    assert measured(*queues, *waits, "ledger_lag_entries") == [0] * 7
    assert measured("sweep_age_seconds", "checkpoint_age_seconds") == [inf, inf]

    sweep.sweep_once()
    attesting.make_checkpoint(plant.auditor)
    later(minutes=10)
    plant.capture()
    plant.ask(risk_class="high")
    later(minutes=10)
    plant.ask(risk_class="critical")
    assert measured(*queues[:2]) == [2, 1]
    assert measured(*waits, "unsigned_oldest_seconds") == pytest.approx([600, 600, 1200, 600], 0.1)
    assert measured("sweep_age_seconds", "checkpoint_age_seconds") == pytest.approx([1200] * 2, 0.1)

    file = ledger.path_for("wsp_test")
    file.write_bytes(b"".join(file.read_bytes().splitlines(keepends=True)[:-3]))
    assert measured("ledger_lag_entries") == [3]
    sweep.sweep_once()
    assert measured("ledger_lag_entries", "outbox_waiting", "sweep_errors") == [0, 0, 0]
    file.write_text("something else\n")
    sweep.sweep_once()
    assert measured("ledger_lag_entries", "sweep_errors") == [len(plant.entries()), 1]


def test_counting_adds_no_query_to_a_retrieval(committing_plant, scraped, monkeypatch):
    def queries():
        with CaptureQueriesContext(connection) as made:
            committing_plant.ask()
        return len(made)

    queries()
    before, counted = queries(), []
    monkeypatch.setattr(counting, "open_counts", lambda: counted.append(1))
    counting.start()
    try:
        assert (queries(), counted) == (before, [1])
    finally:
        for action in counting.ANSWERS:
            counting.event_recorded.disconnect(counting._on_answer, sender=action)


@pytest.mark.after_the_demo
def test_every_process_is_counted_once_and_a_restart_loses_nothing(site):
    site.run("member", "add", "agent:line", "--role", "agent")
    key = {"Authorization": "Bearer " + site.json("key", "create", "agent:line")["key"]}
    redis, port = program("redis-server"), str(free_port())
    site.env |= {"METIS_METRICS_TOKEN": TOKEN, "REDIS_URL": f"redis://127.0.0.1:{port}/0"}
    site.env["METIS_SWEEP_SECONDS"] = "1"
    celery = [sys.executable, "-m", "celery", "-A", "metis_site", "worker", "-B", "-c", "1"]
    redis = [redis, "--bind", "127.0.0.1", "--port", port, "--save", ""]

    with behind_a_proxy(site, "--workers", "2") as http:
        del site.env["METIS_METRICS_TOKEN"], http.headers["Host"]
        assert scrape(http)["sweep_age_seconds"] == inf

        def ask(_):
            headers, body = key | {"Connection": "close"}, {"context": AT_THE_PUMP}
            http.post("/v1/workspaces/wsp_pump_1/retrieve", json=body, headers=headers)

        with ThreadPoolExecutor(4) as pool:
            list(pool.map(ask, range(20)))
        risky = {"context": AT_THE_PUMP | {"risk_class": "high"}, "task": "Start the pump"}
        site.over_mcp(lambda client: client.call_tool("agent_memory_context", risky))
        for _ in range(2):
            site.retrieve({"equipment_family": "kiln", "risk_class": "low"})
        with (
            running(redis, cwd=site.home, stdout=subprocess.DEVNULL),
            site.running(celery),
        ):
            eventually(lambda: scrape(http)["sweep_age_seconds"] < inf)

    site.env["METIS_METRICS_TOKEN"] = TOKEN
    with behind_a_proxy(site) as http:
        found = scrape(http)
    assert {name: value for name, value in found.items() if "_total" in name and value} == {
        "gate_answers_total guidance": 20,
        "gate_answers_total escalated": 1,
        "gate_answers_total nothing": 2,
        "gate_decisions_total served": 20,
        "gate_decisions_total risk_class_requires_human_escalation": 1,
        "gate_decisions_total conditions_do_not_match": 2,
    }
    assert found["gate_seconds_count"] == 23
    assert found["gate_seconds_sum"] > 0
    assert len(list((site.home / "metrics").glob("*.lock"))) <= 3  # of six processes


@pytest.mark.after_the_demo
def test_the_gate_answers_where_it_cannot_count(site):
    (site.home / "metrics").touch()
    site.env["METIS_METRICS_TOKEN"] = TOKEN
    done = site.attempt("retrieve", "--context", "-", "--json", stdin=json.dumps(AT_THE_PUMP))
    assert json.loads(done.stdout)["guidance"]
    assert "cannot count" in done.stderr


@pytest.mark.only_on("postgresql")
def test_the_probes_tell_a_dead_database_from_a_dead_process(production):
    migrated = production.env["DATABASE_URL"]
    with postgres.cluster() as cluster:
        production.env |= {"DATABASE_URL": cluster.create_database(), "METIS_METRICS_TOKEN": TOKEN}
        assert "metis migrate" in production.attempt("serve").stderr
        right = production.env["DATABASE_URL"]
        production.env["DATABASE_URL"] = right.replace("@", "hunter2@")
        (sentence,) = production.attempt("serve").stderr.splitlines()
        assert "password authentication failed" in sentence
        assert "hunter2" not in sentence
        production.env["DATABASE_URL"] = right
        postgres.copy_database(migrated, right)  # which is quicker than migrating from nothing
        production.run("migrate")

        with behind_a_proxy(production) as http:
            http.headers.clear()  # a prober goes round the proxy

            def probed():
                statuses = [http.get(path).status_code for path in ("/healthz", "/readyz")]
                return [*statuses, scrape(http)["database_up"]]

            assert probed() == [200, 200, 1]
            cluster.stop()
            assert probed() == [200, 503, 0]
            cluster.start()
            eventually(lambda: probed() == [200, 200, 1])
