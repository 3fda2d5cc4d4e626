"""A table of tampering. CI runs it on SQLite and on PostgreSQL."""

import json

import pytest
from django.core.management import call_command
from django.db import IntegrityError, transaction
from django.db.models import QuerySet
from guardian.shortcuts import assign_perm

from audit.chain import attesting, checkpoints, export, export_verification, ledger
from audit.chain.verification import verify_against, verify_chain
from audit.models import Entry
from audit.refusals import Conflict, NotAllowed
from fragments import library
from fragments.models import Consent, Fragment, Revision
from metis_site.ops.sweep import sweep_once
from review import contests, retirement
from tests.plant import PUMP, Plant, drop_triggers, sql

USED, WITHDRAWN, UNREVIEWED = "TF-00001", "TF-00002", "TF-00003"
REVISION = """
    UPDATE fragments_revision SET {}
    WHERE id IN (SELECT revision_id FROM fragments_fragment WHERE number = 1)"""
NEW_REVIEWER = """
    INSERT INTO audit_rolegrant (salt, out_of_band, content_object_id, permission_id, user_id)
    SELECT 'x', false, 'wsp_test', p.id, u.id FROM auth_permission p, audit_participant u
    WHERE p.codename = 'reviewer' AND u.uri = 'human:colleague'"""
PROMOTION = """state = 'advisory', promoted_at = created_at,
    review_due_at = '2099-01-01', usable_until = '2099-01-01'"""


def busy_plant():
    plant = Plant()
    plant.in_use(use_constraints=["Ask first."])
    contests.withdraw(plant.worker, fragment_id=plant.in_use())
    plant.vote(plant.quality, plant.capture())
    assert plant.served() == [USED]
    return plant


@pytest.fixture(scope="module")
def scene(snapshot):
    return snapshot(busy_plant)


@pytest.fixture
def plant(transactional_db, scene):
    plant = scene.restore()
    assert verify_chain(plant.auditor).errors == []
    return plant


def promote_in_a_shell(plant):
    fragment, model = plant.fragment(UNREVIEWED), plant.fragment(USED)
    for name in ("state", "promoted_at", "review_due_at", "usable_until"):
        setattr(fragment, name, getattr(model, name))
    fragment.save()


def edit_and_forge_the_index(plant):
    sql(REVISION.format("account = 'Run it harder.'"))
    row = Revision.objects.get(pk=plant.fragment(USED).revision_id)
    sql(
        'INSERT INTO audit_change (workspace_id, model, "row", seq, version, digest, out_of_band) '
        "VALUES ('wsp_test', 'fragments.revision', %s, %s, 1, %s, false)",
        str(row.pk), plant.entries()[-1].seq, row.digest(),
    )  # fmt: skip


# name: (SQL or a function, what verification says, what is served afterwards)
ROWS = {
    "text": (REVISION.format("account = 'Run it harder.'"), f"({USED}) differs", []),
    "conditions": (REVISION.format("conditions = '{\"site\": 5}'"), f"({USED}) differs", []),
    "constraints": (REVISION.format("use_constraints = '[]'"), f"({USED}) differs", []),
    "layer": (
        "UPDATE fragments_fragment SET state = 'controlled' WHERE number = 1",
        f"({USED}) differs",
        [],
    ),
    "review date": (
        "UPDATE fragments_fragment SET review_due_at = '2099-01-01' WHERE number = 1",
        f"({USED}) differs",
        [],
    ),
    "a lost revision": (
        "UPDATE fragments_fragment SET revision_id = NULL WHERE number = 2",
        f"({WITHDRAWN}) differs",
        [USED],
    ),
    "a vote": ("UPDATE review_vote SET summary = 'Fine.'", "Vote row", [USED]),
    "a dropped vote": ("DELETE FROM review_vote", "is missing", [USED]),
    "revival": (
        "UPDATE fragments_fragment SET state = 'advisory' WHERE number = 2; "
        "UPDATE fragments_consent SET withdrawn_at = NULL",
        f"({WITHDRAWN}) differs",
        [USED],
    ),
    "promotion by SQL": (
        f"UPDATE fragments_fragment SET {PROMOTION} WHERE number = 3",
        f"({UNREVIEWED}) differs",
        [USED],
    ),
    "promotion in a shell": (promote_in_a_shell, f"({UNREVIEWED}) was changed outside", [USED]),
    "a reviewer by SQL": (NEW_REVIEWER, "never recorded", [USED]),
    "a reviewer in a shell": (
        lambda plant: assign_perm("reviewer", plant.colleague.participant, plant.workspace),
        "RoleGrant row",
        [USED],
    ),
    "a renamed reviewer": (
        "UPDATE audit_participant SET uri = 'human:x' WHERE uri = 'human:safety'",
        "RoleGrant row",
        [USED],
    ),
    "policy": ("UPDATE audit_policy SET quorum = 1", "Policy row", [USED]),
    "a hidden serving": ("DELETE FROM retrieval_serving", "what was served", [USED]),
    "a forged index": (edit_and_forge_the_index, "index of changes", []),
}


def tamper(plant, how):
    if callable(how):
        how(plant)
    else:
        for statement in how.split("; "):
            sql(statement)


@pytest.mark.parametrize(("how", "said", "served"), ROWS.values(), ids=ROWS)
@pytest.mark.both_databases
def test_a_tampered_row_is_named_and_nothing_altered_is_served(plant, how, said, served):
    tamper(plant, how)
    assert plant.served() == served
    assert [one.fragment_id for one in library.list_tacit_memory(plant.agent)] == served
    assert said in " ".join(verify_chain(plant.auditor).errors)
    told_an_agent = verify_chain(plant.agent)
    assert (told_an_agent.verified, "TF-" in str(told_an_agent.errors)) == (False, False)


@pytest.mark.both_databases
def test_rows_put_back_exactly_as_they_were_last_served_are_not_served_again(plant):
    assert plant.served() == [USED]
    stored = {model: list(model.objects.values()) for model in (Fragment, Consent)}
    contests.withdraw(plant.worker, fragment_id=USED)
    for model, rows in stored.items():
        for row in rows:
            QuerySet(model).filter(pk=row["id"]).update(**row)
    assert plant.fragment(USED).in_use
    result = plant.ask()
    assert (result.guidance, result.withheld[0].reason) == ([], "integrity_check_failed")


def cut_the_database(plant):
    last = plant.entries()[-1]
    sql("DELETE FROM retrieval_serving WHERE seq = %s", last.seq)
    sql("DELETE FROM audit_entry WHERE seq = %s", last.seq)
    sql("UPDATE audit_chain SET length = %s, head = %s", last.seq, last.prev_hash)


def cut_both(plant):
    cut_the_database(plant)
    ledger.path_for("wsp_test").write_text(plant.chain_text())


def rewrite_both(plant):
    cut_both(plant)
    plant.ask(line="another")


ENTRIES = {
    "edit": (
        "UPDATE audit_entry SET text = replace(text, 'quality', 'process')",
        "does not follow",
    ),
    "wreck": ("UPDATE audit_entry SET text = 'x' WHERE seq = 9", "cannot be read"),
    "relabel": (
        "UPDATE audit_entry SET sender = 'human:x' WHERE seq = 9",
        "search columns of entry 9",
    ),
    "drop": ("DELETE FROM audit_entry WHERE seq = 9", "missing from 9"),
    "reorder": (
        "UPDATE audit_entry SET seq = 999 WHERE seq = 8; "
        "UPDATE audit_entry SET seq = 8 WHERE seq = 9; "
        "UPDATE audit_entry SET seq = 9 WHERE seq = 999",
        "does not follow",
    ),
    "cut one copy": (cut_the_database, "more entries than the database"),
    "cut both": (cut_both, "cut short"),
    "rewrite both": (rewrite_both, "rewritten"),
}


@pytest.mark.parametrize(("how", "said"), ENTRIES.values(), ids=ENTRIES)
@pytest.mark.both_databases
def test_a_tampered_chain_is_refused_by_the_database_and_else_caught(plant, how, said):
    kept_elsewhere = attesting.make_checkpoint(plant.auditor)
    with pytest.raises(IntegrityError, match="append-only"), transaction.atomic():
        tamper(plant, how)
    drop_triggers()
    tamper(plant, how)
    assert not verify_chain(plant.auditor).verified
    checkpoints.path_for("wsp_test").unlink()
    assert said in " ".join(verify_against(plant.auditor, [kept_elsewhere]).errors)


def test_a_cut_chain_is_not_signed_and_a_forged_checkpoint_is_no_use(plant, home):
    made = attesting.make_checkpoint(plant.auditor)
    assert verify_against(plant.auditor, [made]).verified
    forged = made.model_copy(
        update={"length": made.length - 1, "head": plant.entries()[-1].prev_hash}
    )
    assert "bad signature" in verify_against(plant.auditor, [forged]).errors[0]
    drop_triggers()
    rewrite_both(plant)
    with pytest.raises(Conflict, match="not signed"):
        attesting.make_checkpoint(plant.auditor)
    (home / "keys" / "checkpoint_key").unlink()
    assert "not this site's" in verify_chain(plant.auditor).errors[0]


def test_checkpoints_come_daily_and_are_mailed_to_auditors(plant, later, mailoutbox):
    for hours in (23, 1, 48):
        later(hours=hours)
        sweep_once()
    (mail,) = (message for message in mailoutbox if message.to == ["auditor@example.org"])
    assert checkpoints.parse(mail.attachments[0].content.decode(), "mail") == checkpoints.kept(
        "wsp_test"
    )


@pytest.fixture
def verify_export(tmp_path):
    def of(snapshot, given=()):
        (tmp_path / "chain.json").write_text(json.dumps(snapshot))
        return export_verification.verify_file(tmp_path / "chain.json", given)

    return of


def test_an_export_verifies_by_itself_and_against_a_checkpoint(plant, verify_export):
    made = attesting.make_checkpoint(plant.auditor)
    snapshot = json.loads("".join(export.export_chain(plant.auditor)))
    assert verify_export(snapshot, [made]).verified
    snapshot["chain_head"] = snapshot["audit"].pop()["prev_hash"]
    assert [verify_export(snapshot, given).verified for given in ([], [made])] == [
        True,
        False,
    ]
    snapshot["audit"][4]["envelope"]["id"] = "edited"
    assert not verify_export(snapshot).verified


@pytest.mark.parametrize(("was", "now"), [("high_load", "low_load"), ('"approve"', '"reject"')])
def test_an_export_whose_tasks_were_edited_does_not_verify(plant, verify_export, was, now):
    tasks, mark, log = "".join(export.export_chain(plant.auditor)).partition('"audit":[')
    (error, *_) = verify_export(json.loads(tasks.replace(was, now) + mark + log)).errors
    assert "tasks disagree" in error


def test_the_gate_says_why_and_tells_the_admins_once(plant, mailoutbox):
    tamper(plant, ROWS["text"][0])
    for _ in range(2):
        assert plant.reasons()[USED] == "integrity_check_failed"
    sweep_once()
    (mail,) = (message for message in mailoutbox if message.to == ["admin@example.org"])
    assert mail.subject == f"[Metis] {USED}: A fragment was changed outside Metis"


@pytest.mark.both_databases
def test_no_verb_launders_what_was_done_with_sql(plant):
    tamper(plant, ROWS["review date"][0])
    plant.contest(plant.colleague, USED)  # which saves the fragment
    assert (plant.served(), verify_chain(plant.auditor).verified) == ([], False)
    tamper(plant, NEW_REVIEWER)
    with pytest.raises(NotAllowed, match="chain does not show"):
        plant.vote(plant.colleague, UNREVIEWED)
    sql("UPDATE fragments_revision SET conditions = %s", json.dumps({**PUMP, "line": "9"}))
    with pytest.raises(Conflict, match="outside Metis"):
        plant.vote(plant.process, UNREVIEWED)


def test_acknowledging_lets_verification_pass_and_grants_nothing(plant):
    for name in ("text", "a dropped vote", "a reviewer by SQL"):
        tamper(plant, ROWS[name][0])
    with pytest.raises(NotAllowed):
        attesting.acknowledge(plant.admin, reference="DEV-1")
    assert len(attesting.acknowledge(plant.operator, reference="DEV-1")) == 7
    assert (verify_chain(plant.auditor).errors, plant.served()) == ([], [])
    assert verify_chain(plant.auditor).acknowledged == 7
    assert not plant.colleague.holds("reviewer")
    retirement.retire(plant.quality, fragment_id=USED, reason="drift")
    assert verify_chain(plant.auditor).errors == []


@pytest.mark.both_databases
def test_migrating_puts_the_triggers_back(plant):
    drop_triggers()
    call_command("migrate", verbosity=0)
    with pytest.raises(IntegrityError), transaction.atomic():
        Entry.objects.update(subject="x")
