import pytest
from django.db import connection, transaction

from audit.chain import ledger
from audit.chain.verification import verify_chain
from audit.db.locks import locked
from audit.people import workspaces
from audit.refusals import Conflict
from tests.plant import drop_triggers


@pytest.fixture
def plant(committing_plant):
    return committing_plant


@pytest.fixture
def file(plant):
    return ledger.path_for(plant.workspace.pk)


@pytest.mark.both_databases
def test_the_ledger_follows_each_commit_and_nothing_else(plant, file):
    plant.in_use()
    with transaction.atomic():
        plant.ask()
        transaction.set_rollback(True)
    assert file.read_text() == plant.chain_text()


@pytest.mark.parametrize("lost", [1, 40, 3_000, 10**9])
def test_a_ledger_that_is_behind_or_torn_is_completed(plant, file, lost):
    file.write_bytes(file.read_bytes()[:-lost])
    plant.ask()
    assert file.read_text() == plant.chain_text()


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data + b"garbage",
        lambda data: data + b"garbage\n",
        lambda data: data[:-20] + b"X" + data[-19:],
        lambda data: data + data.splitlines(keepends=True)[-1].replace(b'"seq":', b'"seq":9'),
    ],
)
def test_a_ledger_that_differs_is_reported_and_left_alone(plant, file, damage):
    damaged = damage(file.read_bytes())
    file.write_bytes(damaged)
    plant.ask()
    result = verify_chain(plant.auditor)
    assert (result.verified, result.ledger_agrees) == (False, False)
    assert file.read_bytes() == damaged


def test_an_edit_in_the_middle_of_the_ledger_is_named(plant, file):
    file.write_bytes(file.read_bytes().replace(b"workspace.created", b"workspace.cheated"))
    assert verify_chain(plant.auditor).errors == ["Entry 2 differs between database and ledger."]


def test_a_ledger_that_a_stuck_process_holds_keeps_no_answer_waiting(plant, file):
    with locked(file):
        plant.ask()
        assert file.read_text() != plant.chain_text()
    plant.ask()
    assert file.read_text() == plant.chain_text()


def test_a_ledger_that_cannot_be_written_fails_no_call(plant, file):
    file.unlink()
    file.mkdir()
    assert plant.served() == []
    assert not verify_chain(plant.auditor).ledger_agrees
    file.rmdir()
    assert verify_chain(plant.auditor).verified


@pytest.mark.parametrize(
    ("sql", "error"),
    [
        ("UPDATE audit_entry SET text = text || ' ' WHERE seq = 4", "Entry 5 does not follow"),
        ("DELETE FROM audit_entry WHERE seq = 4", "missing from 4 to 4"),
        ("DELETE FROM audit_entry WHERE seq > 4", "recorded head"),
    ],
)
@pytest.mark.both_databases
def test_a_tampered_chain_does_not_verify(plant, sql, error):
    drop_triggers()
    with connection.cursor() as cursor:
        cursor.execute(sql)
    result = verify_chain(plant.auditor)
    assert not result.verified
    assert error in " ".join(result.errors)


def test_a_new_workspace_never_adopts_an_old_ledger(plant, file):
    file.with_name("wsp_old.jsonl").write_text("{}\n")
    with pytest.raises(Conflict, match="left the ledger"):
        workspaces.create_workspace(workspace_id="wsp_old")
