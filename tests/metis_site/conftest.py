import json

import pytest
from django.core.management import execute_from_command_line
from django.db import connections

from tests.metis_site.servers import http_receiver, smtp_server


@pytest.fixture
def metis(db, capsys, monkeypatch):
    """Runs a command line in this process. A refusal comes back as its sentence."""
    monkeypatch.setattr(connections, "close_all", lambda: None)

    def run(*words, refused=False):
        status = 0
        try:
            execute_from_command_line(["metis", *map(str, words)])
        except SystemExit as stop:
            status = stop.code
        out, err = capsys.readouterr()
        assert status == int(refused), err
        return err or out if refused or "--json" not in words else json.loads(out)

    return run


@pytest.fixture
def receiver():
    with http_receiver() as server:
        yield server


@pytest.fixture
def smtp(settings):
    """Sends this process's mail to a real server, and returns that server's mailbox."""
    with smtp_server() as server:
        settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.hostname, server.port
        yield server.handler
