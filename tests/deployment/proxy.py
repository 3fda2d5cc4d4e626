"""Talks to a production site on loopback, with the headers that its proxy would send."""

from contextlib import contextmanager

import httpx2

from tests.site import eventually, free_port, listens

FORWARDED = {"Host": "metis.example.org", "X-Forwarded-Proto": "https"}


def log_of(site):
    return site.home.parent / "production.log"


@contextmanager
def behind_a_proxy(site, *words):
    port = free_port()
    command = [*site.command, "serve", "--port", str(port), *words]
    url = f"http://127.0.0.1:{port}"
    with (
        log_of(site).open("a") as log,
        site.running(command, stderr=log) as server,
        httpx2.Client(base_url=url, headers=FORWARDED, trust_env=False, timeout=60) as http,
    ):
        eventually(lambda: listens(port) or server.poll() is not None)
        assert server.poll() is None, log_of(site).read_text()
        yield http
