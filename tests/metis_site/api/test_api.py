"""The REST routes and the tools, with real keys. One table of role and door."""

import json

import pytest
from django.db import transaction
from django.test import Client

from audit.chain import ledger
from audit.people import keys, members, workspaces
from audit.people.callers import Caller
from audit.refusals import NotAllowed, NotFound
from fragments import closed_fields, memory, terms
from metis_site.api.urls import ROUTES
from metis_site.loading.ingest import sources
from metis_site.mcp.tools import LIST_WORKSPACES, TOOLS
from retrieval.models import Ruling
from retrieval.scenarios import saving
from review.change_requests import raising
from review.sharing import shares
from tests.discovery import scene
from tests.plant import ACCOUNT, AT_THE_PUMP, CAST, PUMP, Plant

HERE = "/v1/workspaces/wsp_test"
ANYONE = " ".join(CAST)
REVIEWERS = "quality process safety"
READERS = f"{REVIEWERS} auditor"
ASKERS, WORKERS = f"{REVIEWERS} sensor", "worker colleague"
SITUATION = {"context": AT_THE_PUMP}
OBSERVED = {
    "observation_id": "NEW",
    "work_as_done": "Tapped it.",
    "context": PUMP,
    "worker": "human:worker",
}
ANSWER = {"response": "dismiss", "consent": "declined", "answered_by": "human:worker"}
CONTEST = {"action": "challenge", "rationale": "Hm.", "raised_by": "human:worker"}
REPORT = {"fragment_id": "TF-00001", "outcome": "harmed"}
PROPOSAL = {"proposal_id": "P", "account": "It sags.", "context": PUMP, "supporting_cases": ["1"]}
RECORDS = ("assets", "terms", "procedures", "facts", "cases")
SEEN = {"id": "$.id", "worker": "$.by", "work_as_done": "$.text"}
SOURCE = {"source": "mes", "mapping": {"kind": "observations", "fields": SEEN}}

# verb: (what to send, who may)
DOORS = {
    "who_am_i": ({}, ANYONE),
    "list_workspaces": ({}, ANYONE),
    "read_inbox": ({}, ANYONE),
    "suggest_context": ({"text": "A pump."}, f"{READERS} agent sensor"),
    "describe_workspace": ({}, ANYONE),
    "list_members": ({}, f"{READERS} admin"),
    "set_member": ({"uri": "agent:new", "roles": ["agent"]}, "admin"),
    "retrieve_guidance": (SITUATION, "agent"),
    "agent_memory_context": ({"task": "inspect", **SITUATION}, "agent"),
    "guard_call": ({"tool": "set_valve", **SITUATION}, "agent"),
    "record_refusal": ({"tool": "set_valve", "cause": "not_listed"}, "agent"),
    "read_memory": ({"query": "pump"}, "agent"),
    "report_outcome": (REPORT, "agent"),
    "list_outcomes": ({}, READERS),
    "weigh_outcome": ({"accept": True}, REVIEWERS),
    "propose_fragment": (PROPOSAL, "agent"),
    "count_as_case": ({"fragment_id": "TF-00002", "case_of": "TF-00001"}, REVIEWERS),
    "list_tacit_memory": ({}, ANYONE),
    "submit_observation": (OBSERVED, "worker sensor"),
    "list_pending_whispers": ({"worker": "human:worker"}, "worker relay"),
    "answer_whisper": (ANSWER, "worker relay"),
    "list_fragments": ({}, f"{READERS} worker colleague"),
    "show_fragment": ({}, f"{READERS} worker"),
    "contest_fragment": (CONTEST, "worker relay"),
    "withdraw": ({}, "worker"),
    "erase_fragment": ({}, "worker admin"),
    "recall": ({}, f"{READERS} lead"),
    "retire": ({"reason": "drift"}, REVIEWERS),
    "list_reviews": ({}, READERS),
    "show_review": ({"fragment_id": "TF-00002"}, READERS),
    "open_review": ({"reason": "Again."}, REVIEWERS),
    "cast": ({"outcome": "held", "summary": "Wait."}, REVIEWERS),
    "set_aside": ({"seen": ["RV-00002.1"], "outcome": "held", "summary": "Wait."}, REVIEWERS),
    "update_evidence": ({"strength": "strong"}, REVIEWERS),
    "link_procedures": ({"sources": []}, REVIEWERS),
    "list_changes": ({}, READERS),
    "show_change": ({}, READERS),
    "approve_change": ({}, REVIEWERS),
    "reject_change": ({}, REVIEWERS),
    "list_closed_fields": ({}, READERS),
    "close_field": ({"field": "site"}, REVIEWERS),
    "reopen_field": ({"field": "site"}, REVIEWERS),
    "list_escalations": ({}, f"{READERS} lead agent"),
    "check_escalation": ({}, f"{READERS} lead agent"),
    "show_escalation": ({}, f"{READERS} lead"),
    "decide": ({"outcome": "does_not_apply", "rationale": "No."}, "lead"),
    "end_decision": ({"task_id": "ESC-00002"}, "lead"),
    "erase_intents": ({}, "lead admin"),
    "list_rulings": ({}, f"{READERS} lead"),
    "lift_ruling": ({}, f"{REVIEWERS} lead"),
    "list_stops": ({}, f"{READERS} lead"),
    "place_stop": ({"equipment_id": "P-9", "reason": "A crack."}, f"{REVIEWERS} lead"),
    "lift_stop": ({"reason": "Mended."}, "lead"),
    "list_floors": ({}, f"{READERS} lead"),
    "add_floor": ({"conditions": PUMP, "at_least": "high"}, REVIEWERS),
    "remove_floor": ({}, REVIEWERS),
    "keep_floor": ({}, REVIEWERS),
    **{f"read_{name}": ({}, READERS) for name in RECORDS},
    **{f"upsert_{name}": ({name: []}, REVIEWERS) for name in RECORDS},
    "ingest": ({}, "sensor"),
    "list_sources": ({}, f"{READERS} admin"),
    "save_source": (SOURCE, "admin"),
    "try_source": ({"sample": []}, "admin"),
    "accept_signature": ({"header": "X-Signature", "secret": "s" * 16}, "admin"),
    "remove_source": ({}, "admin"),
    "list_scenarios": ({}, f"{READERS} lead"),
    "save_scenario": ({"name": "New", "served": [], **SITUATION}, REVIEWERS),
    "run_scenarios": ({}, f"{READERS} lead"),
    "remove_scenario": ({}, REVIEWERS),
    "raise_request": ({"procedure": "SOP-2", "proposal": "Add it."}, REVIEWERS),
    "list_requests": ({}, READERS),
    "show_request": ({}, READERS),
    "close_request": ({"reason": "Declined."}, REVIEWERS),
    "offer_share": ({"to": "wsp_east"}, REVIEWERS),
    "list_shares": ({}, f"{READERS} {WORKERS} admin"),
    **dict.fromkeys(["agree_share", "decline_share"], ({}, "worker")),
    "end_share": ({}, f"{REVIEWERS} worker"),
    "make_report": ({"first_day": "2026-01-01", "last_day": "2026-03-31"}, f"{READERS} lead"),
    **dict.fromkeys(["list_patterns", "show_pattern"], ({}, f"{READERS} sensor")),
    **dict.fromkeys(["list_questions", "show_question"], ({}, f"{READERS} sensor")),
    **dict.fromkeys(["erase_pattern", "close_question"], ({}, ASKERS)),
    **dict.fromkeys(["list_topics", "show_topic", "restore_topic"], ({}, ASKERS)),
    "dismiss_topic": ({"reason": "Known."}, ASKERS),
    "ask_question": ({"text": "Why?"}, ASKERS),
    **dict.fromkeys(["show_places", "choose_places", "list_my_questions"], ({}, WORKERS)),
    "answer_question": ({"account": "I listen.", "consent": "granted"}, "worker"),
    "pass_question": ({}, "worker"),
    "read_entries": ({}, READERS),
    "tail": ({}, ANYONE),
    "verify_chain": ({}, ANYONE),
    "export_chain": ({}, READERS),
}
IDS = {
    "workspace": "wsp_test",
    "fragment_id": "TF-00001",
    "whisper_id": "WH-00003",
    "task_id": "ESC-00001",
    "outcome_id": "OUT-00001",
    "change_id": "CHG-00001",
    "pattern_id": "PAT-00001",
    "topic_id": "PAT-00001",
    "question_id": "QN-00001",
    "floor_id": "RF-00001",
    "scenario_id": "SC-00001",
    "request_id": "CR-00001",
    "share_id": "SH-00001",
    "ruling_id": "RUL-00001",
    "stop_id": "STOP-00001",
    "source": "mes",
}
EVERY_TOOL = [*TOOLS.values(), LIST_WORKSPACES]


def bearer(plant, actor):
    return "Bearer " + keys.create_key(plant.operator, uri=actor.uri).key


def api(plant, actor):
    return Client(headers={"Authorization": bearer(plant, actor)})


def post(client, path, body):
    return client.post(HERE + path, body, content_type="application/json")


def send(client, route, **ids):
    sent = dict(DOORS[route.verb.__name__][0])
    url = "/v1" + route.path.format(
        **IDS | {n: sent.pop(n) for n in route.path_names if n in sent} | ids
    )
    with transaction.atomic():
        if route.method == "GET":
            response = client.get(url, sent)
        else:
            response = client.generic(route.method, url, json.dumps(sent), "application/json")
        response.body = response.getvalue().decode()
        transaction.set_rollback(True)
    return response


def busy_plant():
    plant = Plant()
    plant.in_use(), plant.capture(), plant.observe()
    plant.report("TF-00001", "helped"), plant.ask(risk_class="high")
    named = [{"term": "north"}, {"term": "high_load", "aliases": ["idle"]}]
    terms.save_terms(plant.add("human:proposer", "reviewer"), terms=named)
    closed_fields.close_field(plant.quality, field="site")
    plant.decide(plant.ask(operating_mode="idle"), "does_not_apply")
    sources.save_source(plant.admin, **SOURCE)
    plant.floor({"equipment_family": "boiler"}), plant.stop({"equipment_family": "press"})
    saving.save_scenario(plant.quality, name="Pump", served=["TF-00001"], **SITUATION)
    for source in ("SOP-1", "SOP-2"):
        memory.save_memory(plant.quality, store="procedural", source=source, content="Wait.")
    raising.raise_request(plant.quality, fragment_id="TF-00001", procedure="SOP-1", proposal="Add.")
    for other in ("wsp_south", "wsp_east"):
        workspaces.create_workspace(workspace_id=other)
    shares.offer_share(plant.quality, fragment_id="TF-00001", to="wsp_south")
    scene.choose_lathes(plant.worker), scene.ask(plant, pattern_id=scene.pattern(plant))
    return plant, plant.ask().recorded_at_seq


@pytest.fixture(scope="session")
def busy_scene(snapshot):
    return snapshot(busy_plant)


@pytest.fixture
def busy(db, busy_scene, monkeypatch):
    monkeypatch.setattr(ledger, "catch_up", lambda _: None)  # these calls roll back
    plant, last_retrieval = busy_scene.restore()
    monkeypatch.setitem(IDS, "ruling_id", Ruling.objects.get().ref)
    key_id = keys.create_key(plant.admin, uri=plant.sensor.uri).id
    monkeypatch.setitem(DOORS["accept_signature"][0], "key_id", key_id)
    monkeypatch.setitem(REPORT, "recorded_at_seq", last_retrieval)
    return plant


def test_every_route_and_tool_has_a_row():
    assert {door.verb.__name__ for door in [*ROUTES, *EVERY_TOOL]} == set(DOORS)
    assert all(set(who.split()) & set(OPEN_EVERY_ROUTE) for _, who in DOORS.values())


# Who may is the same on either database, so PostgreSQL repeats only enough to open every route.
OPEN_EVERY_ROUTE = ("worker", "quality", "lead", "admin", "agent", "sensor")
EACH_ROLE = [
    pytest.param(name, marks=[pytest.mark.both_databases] * (name in OPEN_EVERY_ROUTE))
    for name in CAST
]


@pytest.mark.parametrize("name", EACH_ROLE)
def test_each_role_gets_its_routes_and_no_others(busy, name):
    client = api(busy, getattr(busy, name))
    for route in ROUTES:
        response, allowed = send(client, route), name in DOORS[route.verb.__name__][1].split()
        assert response.status_code in ((route.status,) if allowed else (403, 404)), route.path
        is_the_gate = route.path.endswith(("/retrieve", "/agent-context", "/tool-calls"))
        if name in ("agent", "sensor", "admin", "colleague") and not is_the_gate:
            assert ACCOUNT not in response.body, route.path


@pytest.mark.parametrize("name", CAST)
def test_each_role_gets_its_tools_and_no_others(busy, name):
    caller, allowed = Caller.admit(bearer(busy, getattr(busy, name)), "mcp"), set()
    for tool in EVERY_TOOL:
        ids = {n: value for n, value in IDS.items() if n in tool.input_schema["required"]}
        who = caller if tool is LIST_WORKSPACES else caller.actor_in(None)
        with transaction.atomic():
            try:
                tool.call(who, DOORS[tool.verb.__name__][0] | ids)
                allowed.add(tool.name)
            except (NotAllowed, NotFound):
                pass
            transaction.set_rollback(True)
    assert allowed == {t.name for t in EVERY_TOOL if name in DOORS[t.verb.__name__][1].split()}

    # These were refused above only because the whisper and the contest were another person's.
    in_person = {
        "worker": {
            "submit_observation",
            "list_pending_whispers",
            "answer_whisper",
            "contest_fragment",
        },
        "reviewer": {"contest_fragment"},
    }
    held = getattr(busy, name).roles()
    listed = {tool.name for tool in EVERY_TOOL if held & set(tool.roles)}
    assert listed == allowed.union(*(in_person.get(role, ()) for role in held))


def test_without_a_key_every_route_is_401_and_in_anothers_workspace_404(busy, client):
    other = Plant("wsp_other")
    outsider = api(other, other.add("human:outsider", *{role for _, role in CAST.values()}))
    for route in ROUTES:
        refused = send(client, route)
        assert (refused.status_code, refused["WWW-Authenticate"]) == (401, "Bearer")
        if "workspace" in route.path_names:
            assert send(outsider, route).status_code == 404
        if len(route.path_names) > 1:
            assert send(outsider, route, workspace="wsp_other").status_code == 404


def test_an_admins_key_for_an_agent_opens_no_other_workspace(plant):
    Plant("wsp_other")
    local = keys.create_key(plant.admin, uri="agent:line").key
    listed = Client(headers={"Authorization": f"Bearer {local}"}).get("/v1/workspaces").json()
    assert listed == [{"id": "wsp_test", "name": "wsp_test", "your_roles": ["agent"]}]
    assert len(api(plant, plant.agent).get("/v1/me").json()["workspaces"]) == 2


def test_a_key_is_stored_hashed_and_ends_by_expiry_revocation_or_leaving(plant, later):
    from tests.plant import tables_holding

    def status(new):
        return (
            Client(headers={"Authorization": f"Bearer {new.key}"}).get(f"{HERE}/memory").status_code
        )

    brief, revoked, kept = (
        keys.create_key(plant.admin, uri="agent:line", days=d) for d in (1, None, None)
    )
    assert tables_holding(kept.key[-64:]) == set()
    assert [status(new) for new in (brief, revoked, kept)] == [200] * 3
    assert keys.list_keys(plant.admin)[0].last_used_at
    keys.revoke_key(plant.admin, key_id=revoked.id)
    later(days=1)
    assert [status(new) for new in (brief, revoked, kept)] == [401, 401, 200]
    assert status(kept.model_copy(update={"key": kept.key[:-64] + "0" * 64})) == 401
    members.remove_member(plant.admin, uri="agent:line")
    assert status(kept) == 404


def test_each_key_has_a_rate_limit_and_verification_a_lower_one(plant, settings):
    settings.METIS_RATE_LIMIT, settings.METIS_VERIFY_RATE_LIMIT = 5, 2
    client = api(plant, plant.agent)
    assert [client.get(f"{HERE}/audit/verify").status_code for _ in range(3)] == [200, 200, 429]
    *_, last = responses = [client.get("/v1/me") for _ in range(3)]
    assert [response.status_code for response in responses] == [200, 200, 429]
    assert 0 < int(last["Retry-After"]) <= 60
    assert api(plant, plant.agent).get("/v1/me").status_code == 200


def test_the_loop_over_rest_with_each_caller_as_themself(plant):
    worker, agent = api(plant, plant.worker), api(plant, plant.agent)
    asked = post(worker, "/observations", OBSERVED | {"worker": None, "title": None}).json()
    kept = post(
        worker,
        f"/whispers/{asked['whisper_id']}/answer",
        {"response": "confirm", "consent": "granted"},
    )
    votes = f"/fragments/{kept.json()['fragment_id']}/votes"
    vote = {
        "outcome": "promoted_to_controlled",
        "summary": "Seen.",
        "change_control": {"ticket": "CC-1"},
    }
    quality = api(plant, plant.quality)
    assert post(quality, votes, vote | {"reviewer": "human:process"}).status_code == 422
    assert [post(quality, votes, vote).status_code for _ in range(2)] == [200, 409]
    assert post(api(plant, plant.process), votes, vote).json()["decided"]
    assert plant.entries("review.voted")[0].facts["channel"] == "api"
    served = post(agent, "/retrieve", SITUATION)
    assert (served.json()["guidance"][0]["guidance"], served["Cache-Control"]) == (
        "Tapped it.",
        "no-store",
    )


@pytest.mark.both_databases
def test_long_lists_are_paged(plant):
    client, url, seen = api(plant, plant.auditor), f"{HERE}/audit?limit=7", []
    while url:
        response = client.get(url)
        seen += [entry["seq"] for entry in response.json()]
        url = response.get("Link", "<>")[1:].partition(">")[0]
    assert seen == list(range(len(plant.entries())))


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ("{", 422, "not JSON"),
        ("[]", 422, "JSON object"),
        (b"\xff\xfe{", 422, "UTF-8"),
        ('{"context": 5}', 422, "context must be an object"),
        ('{"context": {"risk_class": "low"}, "role": []}', 422, "role must be text"),
        ('{"context": {"risk_class": "low", "site": "\\ud800"}}', 422, "surrogate"),
        ('{"context": {"\\ud800": 1}, "\\udfff": 1}', 422, "not an argument"),
        ('{"context": {"risk_class": "low", "site": 1e999}}', 422, "not finite"),
        ('{"context": {"risk_class": "high", "risk_class": "low"}}', 422, "twice"),
        ('{"context": ' + "[" * 200_000, 422, "nested too deeply"),
        ('{"context": {"site": ' + "[" * 500 + "]" * 500 + "}}", 422, "must be text"),
        ('{"context": "' + "x" * 1_000_000 + '"}', 413, "1 MB"),
    ],
    ids=range(12),
)
@pytest.mark.both_databases
def test_a_bad_body_gets_a_4xx_with_a_sentence(plant, body, status, said):
    response = post(api(plant, plant.agent), "/retrieve", body)
    assert (response.status_code, said in response.json()["detail"]) == (status, True)


@pytest.mark.parametrize(
    ("path", "status"),
    [("/memory/", 404), ("/retrieve", 405), ("/audit?limit=0", 422), ("/audit?limt=1", 422),
     ("/fragments/%00", 422), ("%00/memory", 404), ("/audit?about=%00", 422)],
)  # fmt: skip
@pytest.mark.both_databases
def test_a_bad_url_gets_json_too(plant, path, status):
    response = api(plant, plant.auditor).get(HERE + path)
    assert (response.status_code, list(response.json())) == (status, ["detail"])


def test_the_schema_has_every_route_with_an_example_and_the_docs_are_our_own(db, client):
    from audit.doors.verbs import declared_input

    paths = client.get("/v1/schema").json()["paths"]
    for route in ROUTES:
        operation = paths[f"/v1{route.path}"][route.method.lower()]
        if route.method != "GET":
            example = operation["requestBody"]["content"]["application/json"]["example"]
            example = {route.whole_body: example} if route.whole_body else example
            ids = {name: IDS[name] for name in route.path_names if name != "workspace"}
            declared_input(route.verb).model_validate(example | ids)
    docs = client.get("/v1/docs").text
    assert ("/static/drf_spectacular_sidecar/" in docs, "https://" in docs) == (True, False)
