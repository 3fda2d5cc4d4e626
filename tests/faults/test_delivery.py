"""Real Redis, Celery and SMTP on loopback, and what happens when each of them fails."""

import asyncio
import os
import signal
import socket
import threading
from contextlib import suppress
from email import message_from_bytes

import pytest
from aiosmtpd.controller import Controller

from tests.plant import AT_THE_PUMP
from tests.site import eventually, free_port

IDLE = {**AT_THE_PUMP, "operating_mode": "idle"}


class Mailbox:
    def __init__(self):
        self.subjects, self.refusals = [], 0
        self.refusing, self.stalling, self.stalled = False, False, threading.Event()

    async def handle_DATA(self, server, session, envelope):
        if self.stalling:
            self.stalling = False
            self.stalled.set()
            await asyncio.sleep(60)
        if self.refusing:
            self.refusals += 1
            return "451 Try again later"
        self.subjects.append(" ".join(message_from_bytes(envelope.content)["Subject"].split()))
        return "250 OK"

    def about(self, words):
        return [subject for subject in self.subjects if words in subject]


def unsent(site):
    return site.sql("SELECT attempts FROM metis_site_delivery WHERE sent_at IS NULL AND urgent")


@pytest.fixture
def site(site, request):
    """Only an escalation that holds work up is mailed at once, so the demo's near misses must."""
    if request.node.get_closest_marker("after_the_demo"):
        site.run("workspace", "set", "near_misses=hold")
    return site


@pytest.fixture
def mailbox(site):
    site.run("sweep")
    smtp = Controller(box := Mailbox(), hostname="127.0.0.1", port=free_port())
    smtp.start()
    site.env |= {"EMAIL_URL": f"smtp://127.0.0.1:{smtp.port}"}
    site.env |= {
        "METIS_SWEEP_SECONDS": "1",
        "METIS_RETRY_SECONDS": "1",
        "METIS_DIGEST_SECONDS": "1",
    }
    yield box
    smtp.stop()


@pytest.mark.after_the_demo
def test_an_escalation_is_mailed_chased_decided_and_honoured(site, mailbox, services):
    services.redis(), services.worker()
    task = site.retrieve(IDLE)["escalation_task_id"]
    eventually(
        lambda: mailbox.about(f"{task}: An agent is waiting")
    )  # no beat yet: the commit did it

    site.backdate(task, minutes=61)
    services.celery("beat")
    eventually(lambda: mailbox.about(f"{task}: An agent is still waiting"))
    site.run("escalation", "decide", task, "--as", "human:demo-quality-lead",
             "--outcome", "applies",
             "--rationale", "The cue holds at idle.")  # fmt: skip
    assert len(site.retrieve(IDLE)["guidance"]) == 1
    assert len(mailbox.about(task)) == 2


@pytest.mark.after_the_demo
def test_nothing_is_lost_when_redis_is_down_at_commit_or_smtp_refuses(site, mailbox, services):
    task = site.retrieve(IDLE)["escalation_task_id"]
    assert (unsent(site), mailbox.about(task)) == ([(0,)], [])
    mailbox.refusing = True
    services.redis(), services.worker(), services.celery("beat")
    eventually(lambda: unsent(site)[0][0] >= 2)
    mailbox.refusing = False
    eventually(lambda: not unsent(site))
    assert len(mailbox.about(task)) == 1


@pytest.mark.after_the_demo
@pytest.mark.mainly_on_postgresql
def test_nothing_is_lost_when_the_worker_is_killed_in_the_middle_of_sending(
    site, mailbox, services
):
    services.redis()
    worker, mailbox.stalling = services.worker(), True
    task = site.retrieve(IDLE)["escalation_task_id"]
    assert mailbox.stalled.wait(60)
    os.killpg(worker.pid, signal.SIGKILL)
    assert (len(unsent(site)), mailbox.about(task)) == (1, [])
    services.worker(), services.celery("beat")
    eventually(lambda: not unsent(site))
    assert len(mailbox.about(task)) == 1


@pytest.mark.parametrize(("setting", "scheme"), [("EMAIL_URL", "smtp"), ("REDIS_URL", "redis")])
@pytest.mark.after_the_demo
def test_a_server_that_never_answers_does_not_hold_up_a_retrieval(site, setting, scheme):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        silent.settimeout(60)
        site.env["METIS_DIGEST_SECONDS"] = "1"  # the demo has just mailed its own escalation
        site.env[setting] = f"{scheme}://127.0.0.1:{silent.getsockname()[1]}"

        async def ask_while_it_hangs(client):
            first = await client.call_tool("retrieve_guidance", {"context": IDLE})
            stuck, _ = await asyncio.to_thread(silent.accept)
            second = await client.call_tool("retrieve_guidance", {"context": {**IDLE, "line": "2"}})
            stuck.setblocking(False)
            with stuck, suppress(BlockingIOError):
                while True:
                    assert stuck.recv(4_096), (
                        "it had given up, so the answers may have waited for that"
                    )
            return [result.structured_content["escalation_task_id"] for result in (first, second)]

        assert site.over_mcp(ask_while_it_hangs) == ["ESC-00002", "ESC-00003"]
    assert len(unsent(site)) >= 2


def test_with_no_redis_a_command_mails_to_the_folder_and_the_server_sweeps(site):
    site.run("workspace", "create", "wsp_a")
    site.run("member", "add", "human:lead", "--role", "escalation", "--email", "lead@example.org")

    def mailed():
        return [
            message_from_bytes(file.read_bytes()) for file in sorted(site.home.glob("mail/*.eml"))
        ]

    site.retrieve({"risk_class": "critical"})
    assert [message["To"] for message in mailed()] == ["lead@example.org"] * 2  # one is a welcome
    site.env["METIS_SWEEP_SECONDS"] = "1"
    with site.serving() as server:
        site.backdate("ESC-00001", minutes=16)
        eventually(lambda: len(mailed()) == 3)
    assert server["url"] in mailed()[2].get_payload(0).get_payload(decode=True).decode()
