import json

import pytest
from django.core.management import execute_from_command_line


@pytest.fixture
def metis(db, capsys, monkeypatch):
    """Runs a command line in this process. A refusal comes back as its sentence."""
    monkeypatch.setattr("django.db.connections.close_all", lambda: None)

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
