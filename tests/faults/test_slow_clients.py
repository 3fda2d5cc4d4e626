"""Clients that dawdle, against a real `metis serve` whose limits are scaled down."""

import json
import select
import socket
import sys
from contextlib import ExitStack, contextmanager, suppress

import pytest

from metis_site.config.database import THREADS
from tests.faults.traffic import WORKSPACE, RemoteAgent, new_agents_key
from tests.plant import AT_THE_PUMP
from tests.site import ROOT, eventually

pytestmark = [pytest.mark.after_the_demo, pytest.mark.only_on("sqlite")]

RETRIEVE = f"/v1/workspaces/{WORKSPACE}/retrieve"
BODY = json.dumps({"context": AT_THE_PUMP}).encode()
FORM = "multipart/form-data; boundary=x"

_WITH_LIMITS = """
import django, metis_site.cli
metis_site.cli.load_settings(), django.setup()
from metis_site.ops.slow_clients import bodies, connections
{}
metis_site.cli.main()
"""


class Clients:
    def __init__(self, agent, stack):
        self.agent, self.stack = agent, stack

    def sending(self, data=b""):
        client = self.stack.enter_context(socket.socket())
        client.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4_096)
        client.settimeout(60)
        client.connect(("127.0.0.1", self.agent.http.base_url.port))
        client.sendall(data)
        return client

    def head(self, path, length, kind="application/json"):
        framing = f"Content-Length: {length}" if length else "Transfer-Encoding: chunked"
        return (
            f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: {kind}\r\n{framing}\r\n"
            f"Authorization: {self.agent.http.headers['Authorization']}\r\n"
            f"Cookie: csrftoken={'a' * 32}\r\n\r\n"
        ).encode()

    def unfinished(self):
        """One of each kind of request that stops halfway."""
        return [
            self.sending(b"GET /healthz HTTP/1.1\r\nHo"),
            self.sending(self.head(RETRIEVE, len(BODY) + 1) + BODY),
            self.sending(self.head(RETRIEVE, None) + b"1\r\n{\r\n"),
            self.sending(self.head("/mcp", 100) + b"{"),
            self.sending(self.head("/admin/login/", 5_000_000, FORM) + b"--x\r\n"),
        ]


@contextmanager
def serving(site, limits):
    key = new_agents_key(site)
    site.command = [sys.executable, "-c", _WITH_LIMITS.format(limits)]
    site.env["PYTHONPATH"] = str(ROOT)
    with site.serving() as server, ExitStack() as stack:
        yield Clients(RemoteAgent(server["url"], key), stack)


def has_news(client, within=0):
    return bool(select.select([client], [], [], within)[0])


def status(client):
    """None if the connection was closed without an answer."""
    with suppress(ConnectionResetError):
        if answer := client.recv(12):
            return int(answer.split()[1])
    return None


def test_agents_are_served_while_more_clients_dawdle_than_there_are_threads(site):
    answers = "SELECT count(*) FROM audit_entry WHERE action = 'retrieval.answered'"
    ((before,),) = site.sql(answers)
    with serving(site, "connections.PATIENCE, connections.MOST_WAITING = 600, 60") as clients:
        slow = [client for _ in range(THREADS + 1) for client in clients.unfinished()]
        assert clients.agent.rest()["guidance"]
        assert clients.agent.mcp()["guidance"]
        assert not any(map(has_news, slow))
        slow[1].sendall(b" ")
        assert status(slow[1]) == 200

        idle = [clients.sending() for _ in range(50)]  # which leaves no room for the oldest
        assert clients.agent.rest()["guidance"]
        assert status(slow[0]) == 408
        assert not any(map(has_news, idle))
    assert site.sql(answers) == [(before + 4,)]  # and none for a body that lacked its last byte


def test_a_client_that_stalls_or_trickles_is_cut_off_and_a_steady_one_is_not(site):
    with serving(site, "connections.PATIENCE = 2") as clients:
        idle, stalled = clients.sending(), clients.unfinished()
        trickling = [
            clients.sending(b"GET /healthz HTTP/1.1\r\nX: "),
            clients.sending(b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"),
            clients.sending(clients.head(RETRIEVE, 900_000) + b" " * 500_000),
        ]
        answered = b""
        while not answered.endswith(b"\r\n0\r\n\r\n"):
            answered += trickling[1].recv(4_096)
        steady = clients.sending(clients.head(RETRIEVE, None))

        def go_on():
            steady.sendall(b"3e8\r\n" + b" " * 1_000 + b"\r\n")
            for client in (still := [one for one in trickling if not has_news(one)]):
                with suppress(ConnectionError):
                    client.sendall(b"x")
            return not still

        eventually(go_on)
        steady.sendall(b"%x\r\n%s\r\n0\r\n\r\n" % (len(BODY), BODY))
        assert status(steady) == 200
        assert {status(client) for client in [*stalled, *trickling]} == {408}
        assert status(idle) is None


def test_a_client_that_takes_no_answers_is_cut_off(site):
    request = b"GET /static/admin/js/vendor/jquery/jquery.js HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n"
    with serving(site, "connections.READING_PATIENCE = 0.3") as clients:
        deaf = clients.sending(request * 100)  # more than the kernel will buffer

        def is_cut_off():
            try:
                deaf.sendall(b"\r\n")
            except ConnectionError:
                return True
            return False

        eventually(is_cut_off, seconds=15)
        assert clients.agent.rest()["guidance"]


def test_bodies_take_only_so_much_room(site):
    limits = "bodies.UPLOAD_LIMIT, bodies.ROOM_FOR_UPLOADS = 2_000_000, 3_000_000"
    with serving(site, limits) as clients:

        def upload(size):
            return clients.agent.http.post("/admin/login/", files={"file": bytes(size)}).status_code

        endless = clients.sending(clients.head(RETRIEVE, 10**12) + b" " * 1_000_001)
        assert status(endless) == 413
        assert upload(2_000_001) == 413
        begun = clients.head("/admin/login/", 2_000_000, FORM) + bytes(1_550_000)
        both = [clients.sending(begun), clients.sending(begun)]
        refused, *_ = select.select(both, [], [], 60)[0]
        assert status(refused) == 503
        assert clients.agent.rest()["guidance"]
        for client in both:
            client.close()
        eventually(lambda: upload(1_900_000) == 403)  # from Django, for want of a CSRF token
