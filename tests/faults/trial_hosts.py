"""Two web hosts, a worker and a database that share no folder, with the links between them cut.

It needs root and takes minutes, so only `make trial-hosts` runs it. It prints what it timed.
"""

import os
import re
import secrets
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from types import SimpleNamespace

import httpx2
import pytest
from aiosmtpd.controller import Controller

from tests import migrated, postgres
from tests.deployment.proxy import FORWARDED
from tests.faults import network
from tests.faults.traffic import WORKSPACE, RemoteAgent, asking, check_on_record, new_agents_key
from tests.metis_site.servers import Mailbox
from tests.plant import AT_THE_PUMP
from tests.site import PUMP_DEMO, Site, eventually, listens, program, running

CUT_SECONDS = int(os.environ.get("CUT_SECONDS", 45))  # longer than every time limit of Metis's
UPLOAD = "/admin/metis_site/upload/"

HOLD_THE_WORKSPACE = """
import time, metis_site
metis_site.setup()
from audit.chain.recording import recording
from audit.people.actors import Actor
from audit.people.workspaces import find_workspace
with recording(Actor.metis(find_workspace())):
    print("held", flush=True)
    time.sleep(600)
"""
SIGN_IN = """
import metis_site
metis_site.setup()
from django.test import Client
from audit.models import Participant
client = Client()
client.force_login(Participant.objects.find("human:a"), "django.contrib.auth.backends.ModelBackend")
print(client.cookies["sessionid"].value, end="")
"""


class SiteOn(Site):
    forks = False

    def __init__(self, host, home, settings):
        super().__init__(home)
        self.host, self.url = host, f"http://{host.address}:8000"
        self.env |= settings

    @contextmanager
    def running(self, *words, **options):
        with ExitStack() as stack:
            with self.host.entered():
                process = stack.enter_context(super().running(*words, **options))
            yield process

    def connect(self):
        with self.host.entered():
            return super().connect()

    def kept(self, name):
        path = self.home / name
        return path.read_bytes() if path.exists() else b""


def start_services(stack, host, folder):
    """PostgreSQL, Redis and a mail server. Returns the settings that name them, and the mailbox."""
    with host.entered():
        server = stack.enter_context(postgres.cluster(fsync=True, listen_addresses="*"))
        with (server.data / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        server.execute("SELECT pg_reload_conf()")
        url = server.create_database()
        migrated.migrate(folder / "migrated", url)
        redis = [program("redis-server"), "--save", "", "--protected-mode", "no"]
        stack.enter_context(running(redis, cwd=folder, stdout=subprocess.DEVNULL))
        eventually(lambda: listens(6379))
        smtp = Controller(Mailbox(), hostname=host.address, port=25)
        smtp.start()
        stack.callback(smtp.stop)
    return smtp.handler, {
        "DATABASE_URL": url.replace("127.0.0.1", host.address),
        "REDIS_URL": f"redis://{host.address}/0",
        "EMAIL_URL": f"smtp://{host.address}",
    }


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hosts")
    with network.hosts(5) as (agents, database, *others), ExitStack() as stack:
        mailbox, settings = start_services(stack, database, folder)
        trial = SiteOn(database, folder / "demo", {"DATABASE_URL": settings["DATABASE_URL"]})
        trial.run("demo", PUMP_DEMO)
        settings |= {
            "METIS_BASE_URL": "https://metis.example.org",
            "METIS_SECRET_KEY": secrets.token_hex(32),
            "METIS_METRICS_TOKEN": secrets.token_hex(16),
            "METIS_SWEEP_SECONDS": "5",
            "METIS_RETRY_SECONDS": "5",
        }
        homes = [folder / name for name in ("a", "b", "worker")]
        a, b, worker = (SiteOn(*pair, settings) for pair in zip(others, homes, strict=True))
        for site in (a, b, worker):
            shutil.copytree(trial.home / "keys", site.home / "keys")
        key = new_agents_key(a)
        a.run("member", "add", "human:a", "--role", "reviewer")
        a.run("member", "add", "human:lead", "--role", "escalation", "--email", "l@example.org")

        def start(site, *command):
            log = stack.enter_context(site.home.with_suffix(".log").open("a"))
            stack.enter_context(site.running(command, stdout=log, stderr=log))

        for site in (a, b):
            start(site, *site.command, "serve", "--host", site.host.address, "--sweep")
        for words in (["worker", "--concurrency", "2"], ["beat"]):
            start(worker, sys.executable, "-m", "celery", "-A", "metis_site", *words)
        stack.enter_context(agents.entered())
        remotes = {}
        for site in (a, b):
            remotes[site] = remote = RemoteAgent(site.url, key)
            remote.http.headers.update(FORWARDED)
            eventually(lambda site=site: is_ready(site), 120)
        eventually(lambda: worker.kept("last_sweep"), 120)
        yield SimpleNamespace(
            a=a, b=b, worker=worker, database=database, remotes=remotes, mailbox=mailbox
        )


def is_ready(site):
    try:
        return httpx2.get(f"{site.url}/readyz", trust_env=False, timeout=30).is_success
    except httpx2.TransportError:
        return False


@contextmanager
def agents_asking(plant, *sites):
    """At both doors of each. Afterwards every answer must be on record, and every chain verify."""
    waits = []

    def timed(door):
        def ask():
            began = time.monotonic()
            answer = door()
            waits.append(time.monotonic() - began)
            return answer

        return ask

    doors = {
        f"{site.home.name} {door}": timed(getattr(plant.remotes[site], door))
        for site in sites
        for door in ("rest", "mcp")
    }
    with asking(doors) as traffic:
        yield traffic
    answers, _ = traffic.check_all_is_on_record(plant.a)
    assert all(answer["guidance"] for answer in answers)
    print(f"The longest wait for an answer or a refusal: {max(waits):.1f} s")
    check_every_ledger_is_the_chain(plant)


def check_every_ledger_is_the_chain(plant):
    """By the hosts' own sweeps, since verifying would bring a ledger up to date."""

    def are_level():
        ((length,),) = plant.a.sql("SELECT count(*) FROM audit_entry")
        ledgers = {site.kept(f"ledgers/{WORKSPACE}.jsonl") for site in sites}
        return [ledger.count(b"\n") for ledger in ledgers] == [length]

    sites = (plant.a, plant.b, plant.worker)
    eventually(are_level, 120)
    for site in sites:
        check_on_record(site, [])


@contextmanager
def timing(what):
    began = time.monotonic()
    yield
    print(f"{what}: {time.monotonic() - began:.1f} s")


def until_the_worker_sweeps(plant):
    last = plant.worker.kept("last_sweep")
    eventually(lambda: plant.worker.kept("last_sweep") != last, 180)


def test_the_database_is_cut_off(plant):
    with agents_asking(plant, plant.a, plant.b) as traffic:
        with plant.database.cut_off():
            cut_at = time.monotonic()
            traffic.until_each_door(answers=False, times=1)
            assert (is_ready(plant.a), is_ready(plant.b)) == (False, False)
            time.sleep(max(cut_at + CUT_SECONDS - time.monotonic(), 0))
        with timing("From the link's return until the worker swept again"):
            with timing("From the link's return until every door answered"):
                traffic.until_each_door(answers=True, times=1)
            until_the_worker_sweeps(plant)


def test_a_web_host_is_cut_off_while_it_holds_the_workspace(plant, tmp_path):
    a, said = plant.a, tmp_path / "said"
    with (
        agents_asking(plant, plant.b) as traffic,
        said.open("w") as out,
        a.running([sys.executable, "-c", HOLD_THE_WORKSPACE], stdout=out),
    ):
        eventually(said.read_text)
        with a.host.cut_off():
            cut_at = time.monotonic()
            with timing("From the cut until the other host answered again"):
                traffic.until_each_door(answers=False, times=1)
                traffic.until_each_door(answers=True, times=1)
            time.sleep(max(cut_at + CUT_SECONDS - time.monotonic(), 0))
        with timing("From the link's return until the host that was cut off answered"):
            eventually(lambda: is_ready(a))
            answer = eventually(plant.remotes[a].rest)
    check_on_record(plant.b, [answer])


def test_the_worker_is_cut_off(plant):
    def mails():
        return [subject for subject in plant.mailbox.subjects("l") if task in subject]

    with agents_asking(plant, plant.a, plant.b) as traffic:
        with plant.worker.host.cut_off():
            urgent = {**AT_THE_PUMP, "risk_class": "critical"}
            task = plant.remotes[plant.a].rest(urgent)["escalation_task_id"]
            with timing("From an escalation until a web host's sweep mailed it"):
                eventually(mails)
            time.sleep(CUT_SECONDS)
        with timing("From the link's return until the worker swept again"):
            until_the_worker_sweeps(plant)
    assert all(map(all, traffic.answers.values()))
    assert len(mails()) == 1


def test_a_checkpoint_verifies_on_the_hosts_that_were_given_its_key(plant, tmp_path):
    (kept := tmp_path / "checkpoint.json").write_text(plant.worker.run("audit", "checkpoint"))
    assert plant.b.json("audit", "verify", "--checkpoint", kept)["verified"]
    keyless = SiteOn(
        plant.b.host, tmp_path / "new", plant.b.env | {"METIS_HOME": f"{tmp_path}/new"}
    )
    assert "not this site's" in keyless.attempt("audit", "verify", "--checkpoint", kept).stdout


def test_a_session_works_on_any_host_but_an_upload_only_on_its_own(plant):
    token = "t" * 32
    cookies = f"sessionid={plant.a.python(SIGN_IN).stdout}; csrftoken={token}"
    headers = FORWARDED | {"Cookie": cookies, "Origin": "https://metis.example.org"}

    def post(site, files=None, **form):
        sent = {"data": form | {"csrfmiddlewaretoken": token}, "files": files, "headers": headers}
        return httpx2.post(site.url + UPLOAD, **sent, trust_env=False, timeout=60)

    file = {"file": ("facts.csv", b"source,content\nPlate,Rated at 77 kW\n")}
    preview = post(plant.b, file, workspace=WORKSPACE, kind="facts")
    ticket = re.search('"previewed" value="(.+?)"', preview.text)[1]
    assert post(plant.a, previewed=ticket).status_code == 409
    assert post(plant.b, previewed=ticket).status_code == 302

    post(plant.b, file, workspace=WORKSPACE, kind="facts")
    (abandoned,) = (plant.b.home / "uploads").iterdir()
    os.utime(abandoned, (0, 0))
    eventually(lambda: not abandoned.exists())


def test_each_web_host_reports_its_own_sweep_and_ledger(plant):
    check_every_ledger_is_the_chain(plant)
    for site in (plant.a, plant.b):
        bearer = {"Authorization": f"Bearer {site.env['METIS_METRICS_TOKEN']}"}
        text = httpx2.get(f"{site.url}/metrics", headers=bearer, trust_env=False).text
        gauges = {name: float(n) for name, n in re.findall(r"(?m)^metis_(\w+)\S* (\S+)", text)}
        assert gauges["sweep_age_seconds"] < 300
        assert (gauges["sweep_errors"], gauges["ledger_lag_entries"]) == (0, 0)
