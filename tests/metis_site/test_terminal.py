"""No command lets a user's text steer the terminal. The commands are discovered, not listed."""

import json
from argparse import _SubParsersAction

import pytest
from django.core.management import execute_from_command_line, get_commands, load_command_class
from django.db import connections, transaction
from django.utils import timezone

from audit.chain.recording import recording
from audit.doors import commands
from audit.people import factor_enrolment, keys, members, policy, workspaces
from fragments import closed_fields, memory, terms
from metis_site.loading.ingest import sources
from metis_site.notifications import webhooks
from retrieval import floors, rulings
from retrieval.closures import closing
from retrieval.closures.models import Closure
from retrieval.scenarios import saving
from review import holds
from review.change_requests import raising
from review.sharing import shares
from tests.discovery.scene import ask, choose_lathes, pattern
from tests.plant import AT_THE_PUMP, PUMP

STEERING = "\x1b\x07\x08\x7f\x9b\u202e"
TEXT = f"zz\x1b]0;title\x07\x1b[2J{STEERING}zz"

# These do not return, or need a process of their own. What they are told is tried all the same.
RUN_ELSEWHERE = {
    "serve",
    "mcp",
    "guard",
    "move",
    "backup",
    "restore",
    "subject map",
    "subject unmap",
}
RUN_ELSEWHERE |= {"embeddings install"}  # it downloads a model

# How to make each command succeed on the scene below. One that needs no argument needs no row,
# unless an option makes it print something else.
LINES = {
    "audit acknowledge": ["--reference TEXT"],
    "audit read": ["", "--seq {seq}"],
    "change approve": ["CHG-00001 --as human:process"],
    "change reject": ["CHG-00001 --as human:process"],
    "change show": ["CHG-00001"],
    "change-request close": ["CR-00001 --as human:quality --reason TEXT"],
    "change-request raise": ["TF-00001 --as human:quality --procedure SOP-2 --proposal TEXT"],
    "change-request show": ["CR-00001"],
    "clock confirm": ["{today}"],
    "clock reset": ["{today}"],
    "demo": ["shift-handover-gap"],
    "discover": ["{log} --action did=yes"],
    "erasure hold": ["--reason TEXT"],
    "erasure person": ["human:worker --as human:admin"],
    "erasure release": ["HOLD-00001"],
    "escalation decide": ["ESC-00001 --as human:lead --outcome does_not_apply --rationale TEXT"],
    "escalation end": ["ESC-00002 --as human:lead --reason TEXT"],
    "escalation erase-intents": ["ESC-00001"],
    "escalation show": ["ESC-00001"],
    "factor invite": ["human:process"],
    "factor reset": ["human:quality"],
    "fragment erase": ["TF-00001 --as human:worker"],
    "fragment evidence": ["TF-00001 --as human:quality --counterexample TEXT"],
    "fragment link": ["TF-00001 --as human:quality --none"],
    "fragment outcomes": ["TF-00001"],
    "fragment recall": ["TF-00001", "TF-00001 --csv"],
    "fragment show": ["TF-00001"],
    "fragment weigh": ["OUT-00001 --as human:quality --accept"],
    "gate remove": ["SC-00001 --as human:quality"],
    "gate save": ["{scenarios} --as human:quality"],
    "gate test": ["", "{scenarios}"],
    "key create": ["agent:line --label TEXT"],
    "key revoke": ["{key}"],
    "language start": ["es"],
    "load": ["facts {facts}"],
    "member add": ["human:new --role worker --name TEXT"],
    "member invite": ["human:worker"],
    "member remove": ["human:lead --reason TEXT"],
    "memory list": ["", "--store semantic"],
    "effect": ["TF-00001"],
    "report": ["--from {today} --to {today}"],
    "pattern erase": ["PAT-00001"],
    "pattern show": ["PAT-00001"],
    "question answer": ["QN-00001 --as human:worker --account TEXT --consent granted"],
    "question ask": ["--text TEXT --context {conditions}"],
    "question choose": ["--line TEXT --as human:worker"],
    "question close": ["QN-00001"],
    "question pass": ["QN-00001 --as human:worker"],
    "question show": ["QN-00001"],
    "question waiting": ["--as human:worker"],
    "retrieve": ["--context {situation} --role TEXT"],
    "review count": ["TF-00002 --as human:quality --case-of TF-00001"],
    "review open": ["TF-00003 --as human:quality --reason TEXT"],
    "review retire": ["TF-00001 --as human:quality --reason drift --note TEXT"],
    "review show": ["TF-00001", "TF-00002"],
    "review vote": ["TF-00002 --as human:quality --outcome promoted_to_advisory --summary TEXT"],
    "risk-floor add": ["--conditions {conditions} --at-least high --as human:quality"],
    "risk-floor keep": ["RF-00001 --as human:safety"],
    "risk-floor remove": ["RF-00001 --as human:safety"],
    "stop place": ["--equipment K-9 --reason TEXT --as human:lead"],
    "closure reopen": ["CLO-00001 --reason TEXT"],
    "stop list": ["", "--json"],
    "stop lift": ["{stop} --reason TEXT --as human:lead"],
    "escalation erase-words": ["erasable"],
    "ruling list": ["", "--json"],
    "ruling lift": ["{ruling} --as human:lead --reason TEXT"],
    "share agree": ["SH-00001 --as human:worker"],
    "share decline": ["SH-00001 --as human:worker"],
    "share end": ["SH-00001 --as human:quality"],
    "share offer": ["TF-00001 --to wsp_other --as human:quality"],
    "source remove": ["cmms"],
    "source set": ["cmms {mapping}"],
    "source sign": ["cmms --key-id {key} --header X-Signature --secret-file {secret}"],
    "source show": ["cmms"],
    "source try": ["cmms {situation}"],
    "topic ask": ["PAT-00001"],
    "topic dismiss": ["PAT-00001 --reason TEXT"],
    "topic restore": ["PAT-00001"],
    "vocabulary close": ["equipment_family --as human:quality"],
    "vocabulary reopen": ["operating_mode --as human:quality"],
    "webhook add": ["http://127.0.0.1/unused"],
    "webhook remove": ["HOOK-00001"],
    "workspace create": ["wsp_new --name TEXT"],
    "workspace use": ["wsp_test"],
}


def command_names():
    for name, app in sorted(get_commands().items()):
        if isinstance(command := load_command_class(app, name), commands.Command):
            yield from leaves(name, command.create_parser("metis", name))


def leaves(name, parser):
    groups = [action for action in parser._actions if isinstance(action, _SubParsersAction)]
    if not groups:
        yield name
    for group in groups:
        for word, inner in group.choices.items():
            yield from leaves(f"{name} {word}", inner)


@pytest.fixture
def scene(plant, tmp_path):
    """The text in everything that holds a user's words. Gives the names that LINES uses."""
    here = {**PUMP, "line": TEXT}
    workspaces.create_workspace(workspace_id="wsp_named", name=TEXT)
    workspaces.make_active(plant.workspace)
    members.add_member(plant.operator, uri="human:quality", roles=["reviewer"], display_name=TEXT)
    memory.save_memory(plant.quality, store="semantic", source=TEXT, content=TEXT)
    ref = plant.in_use(f"{TEXT} account", here, title=TEXT, use_constraints=[TEXT])
    workspaces.create_workspace(workspace_id="wsp_other")
    shares.offer_share(plant.quality, fragment_id=ref, to="wsp_named")
    plant.capture(f"{TEXT} account again", here, work_as_imagined=TEXT)
    plant.vote(plant.quality, plant.capture(), "held")
    plant.report(ref, "helped", note=TEXT, line=TEXT)
    policy.set_policy(plant.admin, near_misses="hold")
    plant.ask(equipment_family="fan", trigger_context="erasable")
    seq = plant.ask(line=TEXT, risk_class="high").recorded_at_seq
    plant.decide(plant.ask(line=TEXT, operating_mode=TEXT), "does_not_apply", rationale=TEXT)
    (ruling,) = rulings.list_rulings(plant.lead)
    floors.remove_floor(plant.quality, floor_id=plant.floor({"site": TEXT, "line": "another"}))
    plant.contest(plant.colleague, ref, proposed_correction=TEXT)
    alias = {"field": "equipment_family", "term": "centrifugal_pump", "aliases": [TEXT]}
    terms.save_terms(plant.quality, terms=[{"field": "equipment_family", "term": "boiler"}, alias])
    terms.save_terms(plant.quality, terms=[{"field": "operating_mode", "term": "high_load"}])
    closed_fields.close_field(plant.quality, field="operating_mode")
    holds.place_hold(plant.admin, reason=TEXT, fragment_id="TF-00003")
    (situation := tmp_path / "situation.json").write_text(json.dumps({**AT_THE_PUMP, **here}))
    (conditions := tmp_path / "conditions.json").write_text(json.dumps(here))
    (facts := tmp_path / "facts.csv").write_text(f'source,content,"{TEXT}"\na,"{TEXT}",b\n')
    (scenarios := tmp_path / "scenarios.csv").write_text(
        f'name,risk_class,served\n"a{TEXT}",low,\n'
    )
    saving.save_scenario(plant.quality, name=TEXT, context={**AT_THE_PUMP, **here}, served=[ref])
    for source in (TEXT, "SOP-2"):
        memory.save_memory(plant.quality, store="procedural", source=source, content=TEXT)
    raising.raise_request(plant.quality, fragment_id=ref, procedure=TEXT, proposal=TEXT, owner=TEXT)
    (log := tmp_path / "log.csv").write_text(f"did,{TEXT}\nyes,1\nno,1\n")
    choose_lathes(plant.worker), ask(plant, TEXT, pattern_id=pattern(plant, {"role": TEXT}, TEXT))
    factor_enrolment.invite(uri="human:quality")
    key = keys.create_key(plant.admin, uri="agent:line", label=TEXT).id
    cases = {"kind": "cases", "fields": {"id": "$.risk_class", "content": "$.line", "site": TEXT}}
    sources.save_source(plant.admin, source="cmms", mapping=cases)
    (mapping := tmp_path / "mapping.json").write_text(json.dumps(cases))
    (secret := tmp_path / "secret").write_text(TEXT)
    return {
        "secret": secret,
        "mapping": mapping,
        "seq": seq,
        "situation": situation,
        "facts": facts,
        "scenarios": scenarios,
        "log": log,
        "conditions": conditions,
        "stop": plant.stop({"equipment_family": "press", "line": TEXT}, reason=TEXT),
        "ruling": ruling.ruling_id,
        "today": timezone.localdate(),
        "key": key,
    }


@pytest.fixture
def run(plant, capsys, monkeypatch, tmp_path):
    """Runs a command line in this process and undoes it. Gives its status and all it printed."""
    monkeypatch.setattr(connections, "close_all", lambda: None)
    monkeypatch.chdir(tmp_path)

    def run(words):
        status = 0
        with transaction.atomic():
            if words[0] == "webhook":  # only then, so that `sweep` has nowhere to send anything
                webhooks.add_webhook(plant.operator, url="http://127.0.0.1/unused")
            if words[0] == "closure":  # only then, so that the others meet an open gate
                with recording(plant.operator) as record:
                    closing.close_gate(record, Closure.Cause.RESTORE, [TEXT])
            try:
                execute_from_command_line(["metis", *words])
            except SystemExit as stop:
                status = stop.code
            transaction.set_rollback(True)
        workspaces.make_active(plant.workspace)
        return status, "".join(capsys.readouterr())

    return run


@pytest.mark.slow
def test_no_command_prints_a_control_character(scene, run):
    found, printed, refused, unfit = list(command_names()), {}, {}, {}
    assert set(LINES) | RUN_ELSEWHERE <= set(found)
    for name in found:
        refused[name] = run([*name.split(), f"--{TEXT}"])[1]
        for line in [] if name in RUN_ELSEWHERE else LINES.get(name, [""]):
            words = [TEXT if word == "TEXT" else word for word in line.format(**scene).split()]
            status, printed[name, line] = run([*name.split(), *words])
            if status:
                unfit[name] = printed[name, line]
            for place in (n for n, word in enumerate(words) if not word.startswith("--")):
                wrong = [*words[:place], TEXT, *words[place + 1 :]]
                refused[name, line, place] = run([*name.split(), *wrong])[1]

    assert not unfit, f"Give each of these a row in LINES that works: {unfit}"
    assert [call for call, text in (printed | refused).items() if set(text) & set(STEERING)] == []
    showing_the_text = {name for (name, _), text in printed.items() if "2J" in text}
    assert showing_the_text >= {
        "audit export", "audit read", "change list", "change show", "erasure holds",
        "escalation list", "escalation show",
        "fragment list", "fragment outcomes", "fragment recall", "fragment show", "key list",
        "load", "member list", "memory list", "retrieve", "review list", "review show",
        "risk-floor list", "ruling list", "workspace list",
    }  # fmt: skip


def test_escaping_leaves_json_and_line_ends_as_they_were():
    assert json.loads(commands.printable(json.dumps(TEXT, ensure_ascii=False))) == TEXT
    assert commands.printable("é\t1\r\nforged\rline") == "é\t1\r\nforged\\u000dline"
