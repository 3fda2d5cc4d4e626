"""Runs `metis` in the test's own process, on the test's own transaction."""

from typing import NamedTuple

import pytest
from django.core.management import execute_from_command_line
from django.db import connections


class Ran(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def metis(db, capsys, monkeypatch, tmp_path):
    monkeypatch.setattr(connections, "close_all", lambda: None)
    monkeypatch.chdir(tmp_path)

    def run(*words):
        status = 0
        try:
            execute_from_command_line(["metis", *map(str, words)])
        except SystemExit as stop:
            status = stop.code
        return Ran(status, *capsys.readouterr())

    return run
