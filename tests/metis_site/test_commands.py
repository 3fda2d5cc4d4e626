import json
import socket

import pytest

from audit.chain import ledger
from audit.people import workspaces
from metis_site.demo.scenarios import SCENARIOS
from tests.plant import ACCOUNT, AT_THE_PUMP

VOTE = ("review", "vote", "--summary", "Seen.", "--outcome", "promoted_to_advisory", "--as")


@pytest.mark.parametrize("scenario", SCENARIOS)
def test_each_demo_narrates_the_loop_and_leaves_one_fragment_in_use(metis, scenario):
    story = metis("demo", scenario)
    assert all(step in story for step in ("Served", "Withheld", "Escalated", "and verifies"))
    assert len(metis("memory", "list", "--json")) == 1
    for store in ("procedural", "semantic", "episodic"):
        assert metis("memory", "list", "--store", store, "--json")
    shown = metis("fragment", "show", "TF-00001", "--json")
    assert any(constraint["needs_human_check"] for constraint in shown["use_constraints"])


def test_the_guarded_pump_moves_only_once_guidance_is_shown_and_while_no_stop_holds(metis):
    (played,) = metis("demo", "guarded-pump", "--json")["scenarios"]
    said = {step["step"]: step["text"] for step in played["steps"]}
    assert [step for step, text in said.items() if "did NOT run" in text] == ["Shown", "Stopped"]
    assert ("90% open" in said["Unmoved"], "80% open" in said["Released"]) == (True, True)
    lead = ("--as", "human:demo-quality-lead")
    (placed,) = metis(
        "stop", "place", "--equipment", "P-101", "--reason", "Hot.", *lead
    ).splitlines()
    assert placed.startswith("STOP-00002 stops")  # and no warning, as the pump is registered


def test_the_second_plant_is_served_a_copy_until_the_first_recalls_it(transactional_db, metis):
    (played,) = metis("demo", "second-plant", "--json")["scenarios"]
    said = {step["step"]: step["text"] for step in played["steps"]}
    assert "(revoked_or_superseded)" in said["Recalled"]
    assert all(said[plant].endswith("and verifies.") for plant in ("The north", "The south"))
    (share,) = metis("share", "list", "--workspace", "wsp_south_1", "--json")
    assert (share["standing"], share["state"]) == ("recalled", "retired")


def test_each_demo_run_makes_a_new_active_workspace(metis):
    first, second = (metis("demo", "shift-handover-gap", "--json")["workspace"] for _ in range(2))
    listed = {w["id"]: w["active"] for w in metis("workspace", "list", "--json")}
    assert listed == {first: False, second: True}


def test_a_workspace_is_set_up_and_read_from_the_command_line(metis, tmp_path):
    metis("workspace", "create", "wsp_a", "--name", "Plant A")
    metis("member", "add", "human:a", "--role", "reviewer", "auditor", "--role", "worker")
    assert "worker, reviewer, auditor" in metis("member", "list")
    assert metis("workspace", "set", "whisper_budget=3", "--json")["whisper_budget"] == 3
    metis("member", "remove", "human:a")
    assert metis("member", "list", "--json") == []
    assert "The policy was changed" in metis("audit", "read")
    metis("audit", "export", "--out", tmp_path / "chain.json")
    exported = json.loads((tmp_path / "chain.json").read_text())
    assert len(exported["audit"]) == metis("audit", "verify", "--json")["entries"]


def test_a_fragment_is_reviewed_retrieved_and_retired(metis, plant, tmp_path):
    ref = plant.capture()
    (context := tmp_path / "context.json").write_text(json.dumps(AT_THE_PUMP))
    metis(*VOTE, "human:quality", ref, "--constraint", "Go slow.", "--no-near-miss")
    assert "1 of 2" in metis("review", "list")
    assert "Go slow." in metis("review", "show", ref)
    metis(*VOTE, "human:process", ref)
    assert ACCOUNT in metis("retrieve", "--context", context)
    assert "Go slow." in metis("fragment", "show", ref.lower())
    metis("review", "open", ref, "--as", "human:quality", "--reason", "Renew.")
    metis("review", "retire", ref, "--as", "human:quality", "--reason", "drift")
    assert "revoked_or_superseded" in metis("retrieve", "--context", context)
    assert "retired" in metis("fragment", "list")


@pytest.mark.parametrize(("risk", "refused"), [("High", False), ("severe", True), (None, True)])
def test_the_command_line_serves_nothing_at_high_or_unknown_risk(
    metis, plant, tmp_path, risk, refused
):
    plant.in_use()
    (context := tmp_path / "context.json").write_text(
        json.dumps({**AT_THE_PUMP, "risk_class": risk})
    )
    said = metis("retrieve", "--context", context, refused=refused)
    assert ACCOUNT not in said
    assert ("risk_class" if refused else "Verdict: wait") in said


def test_one_refused_vote_in_a_batch_casts_none(metis, plant):
    metis(*VOTE, "human:quality", plant.capture(), "TF-00099", refused=True)
    assert plant.entries("review.voted") == []


@pytest.mark.parametrize(
    ("words", "said"),
    [
        (["member", "add", "bob", "--role", "worker"], "uri is 'bob'"),
        (["member", "add", "human:b", "--role", "boss"], "must be worker, reviewer"),
        (["member", "add", "human:b", "--role", "worker", "--email", "b"], "not an email"),
        (["member", "add", "human:b"], "--role"),
        (["member", "remove", "human:nobody"], "not a member"),
        (["workspace", "set", "quorum"], "KEY=VALUE"),
        (["workspace", "use", "wsp_none"], "workspace list"),
        (["fragment", "show", "TF-" + "9" * 30], "no fragment"),
        (["retrieve", "--context", "/no/such/file"], "cannot be read"),
        (["audit", "read", "--limit", "many"], "limit must be a whole number"),
        (["audit", "export", "--out", "/no/such/folder/x"], "cannot be written"),
        (["demo", "manufacturing-pump"], "did you mean manufacturing-pump-vibration"),
        ([*VOTE, "human:\udcff", "TF-00001"], "not a member"),
    ],
    ids=range(13),
)
def test_bad_input_gets_one_sentence_and_changes_nothing(metis, plant, words, said):
    length = len(plant.entries())
    sentence = metis(*words, refused=True)
    assert said in sentence
    assert (sentence.count("\n"), len(plant.entries())) == (1, length)


def test_a_failed_verification_exits_with_1(metis, plant):
    metis("audit", "verify")
    with ledger.path_for(plant.workspace.pk).open("a") as file:
        file.write("tampered\n")
    assert "NOT verified" in metis("audit", "verify", refused=True)


def test_a_workers_text_cannot_steer_the_terminal(metis, plant):
    shown = metis("fragment", "show", plant.capture("Clear\x1b[2J\nState  advisory"))
    assert "\x1b" not in shown
    assert "Clear\\x1b[2J State advisory" in shown


def test_an_escalation_is_read_and_decided(metis, plant):
    ref = plant.in_use()
    task = plant.ask(operating_mode="idle").escalation_task_id
    assert ref in metis("escalation", "list")
    shown = metis("escalation", "show", task)
    assert all(part in shown for part in (ACCOUNT, "gives idle", "agent:line"))
    metis("escalation", "decide", task, "--as", "human:lead", "--outcome", "applies",
          "--rationale", "Same cue.", "--fragment", ref, "--through", 1)  # fmt: skip
    assert plant.served(operating_mode="idle") == [ref]
    assert metis("escalation", "list", "--json") == []


def test_a_decision_binds_to_the_situations_that_show_displayed(metis, plant):
    ref = plant.in_use()
    task = plant.ask(operating_mode="idle", material_lot=1).escalation_task_id
    metis("escalation", "show", task)
    plant.ask(operating_mode="idle", material_lot=2)
    said = metis("escalation", "decide", task, "--as", "human:lead", "--outcome", "applies",
                 "--rationale", "Same cue.")  # fmt: skip
    assert "still open" in said
    assert [plant.served(operating_mode="idle", material_lot=lot) for lot in (1, 2)] == [[ref], []]


def test_removing_a_member_warns_of_what_can_no_longer_be_done(metis, plant):
    assert "Warning" not in metis("member", "remove", "human:safety")
    assert "Warning: Without human:process" in metis("member", "remove", "human:process")


def test_a_key_is_shown_once_and_revoked(metis, plant):
    new = metis("key", "create", "agent:line", "--json")
    assert new["key"] not in metis("key", "list")
    metis("key", "revoke", new["id"])
    assert metis("key", "list", "--json")[0]["state"] == "revoked"


def test_plain_http_stays_on_loopback_and_the_demo_off_production(metis, settings):
    assert "METIS_BASE_URL" in metis("serve", "--host", "0.0.0.0", refused=True)
    settings.METIS_PRODUCTION = True
    assert "production" in metis("demo", refused=True)


def test_a_port_that_another_program_has_is_refused(metis):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "in use" in metis("serve", "--port", str(taken.getsockname()[1]), refused=True)


def test_the_database_check_names_a_workspace_with_nobody_to_decide(metis, plant):
    from django.core import checks

    assert checks.run_checks(tags=["database"], databases=["default"]) == []
    metis("member", "remove", "human:lead")
    (warning,) = checks.run_checks(tags=["database"], databases=["default"])
    assert "wsp_test" in warning.msg


def test_a_flag_that_takes_one_value_is_refused_twice(metis, plant):
    twice = (*VOTE, "human:quality", plant.capture(), "--outcome", "rejected")
    assert "--outcome is given twice" in metis(*twice, refused=True)
    assert "just one of --near-miss" in metis(
        *twice[:-2], "--near-miss", "--no-near-miss", refused=True
    )
    assert "--port is given twice" in metis("serve", "--port", "0", "--port", "0", refused=True)
    assert "--workspace is" in metis(
        "member", "list", *["--workspace", "wsp_test"] * 2, refused=True
    )


def test_local_agents_keep_to_the_first_real_workspace_until_another_is_chosen(metis):
    def after(*command):
        metis(*command)
        return workspaces.find_agents_workspace().pk

    assert after("demo", "shift-handover-gap") == "wsp_handover_1"
    assert after("workspace", "create", "north") == "north"
    assert after("workspace", "create", "east") == "north"
    assert after("demo", "shift-handover-gap") == "north"
    assert after("workspace", "use", "east") == "east"
    assert after("workspace", "create", "south") == "east"


def test_local_agents_follow_a_site_being_set_up_until_it_has_a_stop(metis, tmp_path):
    (register := tmp_path / "assets.csv").write_text("equipment_id\nP-1\n")

    def set_up(name):
        metis("workspace", "create", name)
        metis("member", "add", "human:lee", "--role", "reviewer")
        metis("load", "assets", str(register), "--as", "human:lee")
        return workspaces.find_agents_workspace().pk

    assert (set_up("nrth"), set_up("north")) == ("nrth", "north")
    metis("stop", "place", "--equipment", "P-1", "--reason", "Cracked.", "--as", "human:lee")
    assert set_up("east") == "north"
