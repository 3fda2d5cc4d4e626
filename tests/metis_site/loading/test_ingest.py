"""Records that a CMMS or MES pushes in its own JSON."""

import hmac
import json
import time
from base64 import b64encode
from datetime import date

import pytest
from django.core.management import call_command
from hypothesis import given
from hypothesis import strategies as st

from audit.chain.verification import verify_chain
from audit.people import keys, policy
from audit.refusals import Conflict, InvalidInput, NotAllowed, NotFound
from fragments import answering, memory
from fragments.models import Fragment, MemoryItem, Whisper
from metis_site.loading.ingest import pushes, signatures, sources
from metis_site.loading.ingest.mapping import SourceMapping, read_batch
from metis_site.models import IngestSource
from tests.console.browsing import opened, submit
from tests.metis_site.api.test_api import HERE, api
from tests.plant import sql, tables_holding

FIELDS = {
    "id": "$.wonum",
    "content": "$.problem\nRemedy: {$.log[*].text}",
    "date": "$.finished",
    "equipment_id": "$.asset.tag",
    "site": "North",
}
CMMS = {"kind": "cases", "records": "$.orders", "filter": "@.status != 'OPEN'", "fields": FIELDS}
SEEN = {"id": "$.id", "worker": "$.by", "work_as_done": "$.text"}
MES = {"kind": "observations", "fields": SEEN | {"environmental_conditions.ambient": "{$.t} degC"}}


def order(number=1, **changed):
    return {"wonum": number, "problem": "Seal leaked.", "asset": {"tag": "P-1"}} | changed


def note(number, by="worker", **changed):
    return {"id": number, "by": by, "text": f"Eased off, time {number}.", "t": 31.5} | changed


@pytest.fixture
def service(plant):
    sources.save_source(plant.admin, source="cmms", mapping=CMMS)
    sources.save_source(plant.admin, source="mes", mapping=MES)
    return plant.add("service:cmms", "records")


def push(service, *orders):
    return pushes.ingest(service, source="cmms", body={"orders": list(orders)})


@pytest.mark.both_databases
def test_a_push_saves_the_good_records_and_its_repeat_changes_nothing(plant, service):
    full = order(finished="2026-03-02T10:00:00", log=[{"text": "New seal"}, {"text": "tested"}])
    body = {"orders": [full, order(2, status="OPEN"), order(3, asset=None), order(4.0)]}
    client = api(plant, service)
    first = client.post(f"{HERE}/ingest/cmms", body, content_type="application/json").json()
    assert [one["source"] for one in first["accepted"]] == ["cmms:1", "cmms:4"]
    assert (first["records"], first["filtered"], first["failed"][0]["record"]) == (4, 1, 2)
    context = {"equipment_id": "P-1", "site": "North"}
    assert list(MemoryItem.objects.order_by("pk").values_list("content", "date", "context")) == [
        ("Seal leaked.\nRemedy: New seal; tested", date(2026, 3, 2), context),
        ("Seal leaked.", None, context),
    ]
    entries = len(plant.entries())
    again = client.post(f"{HERE}/ingest/cmms", body, content_type="application/json").json()
    assert again == first | {"accepted": [], "duplicates": ["cmms:1", "cmms:4"]}
    assert len(plant.entries()) == entries
    assert verify_chain(plant.auditor).verified


def test_a_changed_record_revises_its_case_and_the_later_of_two_wins(service):
    push(service, order(finished="20260302"))
    versions = order(problem="Draft."), order(asset={"tag": "P-2"})
    assert [one.updated for one in push(service, *versions).accepted] == [True]
    assert push(service, *versions).accepted == []
    case = MemoryItem.objects.get()
    assert (case.content, case.context["equipment_id"], case.date) == ("Seal leaked.", "P-2", None)


def test_a_repeat_does_not_undo_a_reviewers_correction_or_removal(plant, service):
    push(service, order(1), order(2))
    first, second = MemoryItem.objects.order_by("pk")
    corrected = {"store": "episodic", "source": first.source, "content": "Gland leaked."}
    memory.save_memory(plant.quality, **corrected, replacing=first.pk)
    memory.remove_memory(plant.quality, item_id=second.pk)
    assert push(service, order(1), order(2)).accepted == []
    assert MemoryItem.objects.get().content == "Gland leaked."
    assert not push(service, order(2, problem="News.")).accepted[0].updated


@pytest.mark.parametrize(
    ("record", "said"),
    [
        (5, "must be a JSON object"),
        (order(None), "id is missing: the record has nothing at $.wonum"),
        (order([1, 2]), "id has 2 values"),
        (order(1.2e17), "lost digits"),
        (order("x" * 81), "at most 80"),
        (order(problem=" "), "content is missing"),
        (order(problem={"en": "Leak"}), "finds an object"),
        (order(problem="a\x00"), "NUL"),
        (order(asset={"tag": "N/A"}), "equipment_id has no real value at $.asset.tag"),
        (order(asset={"tag": "\ud800"}), "surrogate"),
        (order(finished="03/04/2026"), "date is '03/04/2026'"),
        (order(finished=1701011200000), "date is '1701011200000'"),
        (order(finished="0001-01-01T00:00:00"), "in the year 1"),
    ],
    ids=range(13),
)
def test_a_bad_record_is_reported_by_its_position(service, record, said):
    result = push(service, order(7), record, order(8))
    (failure,) = result.failed
    assert (failure.record, said in failure.error, len(result.accepted)) == (1, True, 2)


ANY_JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters(), max_size=9),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("tag"), inner),
    max_leaves=3,
)


@given(key=st.sampled_from(["wonum", "problem", "finished", "asset", "status"]), value=ANY_JSON)
def test_any_json_in_any_field_is_mapped_failed_or_filtered(key, value):
    test = "!startswith(@.status, 'O') && !(@.status > 3) && length(@.status) != 1"
    mapping = SourceMapping.model_validate(CMMS | {"filter": test})
    batch = read_batch("wsp_test", "cmms", mapping, {"orders": [order(**{key: value})]})
    assert len(batch.cases) + len(batch.failed) + len(batch.filtered) == 1


@pytest.mark.parametrize("written", ["2026-03-02T23:30:00-05:00", "/Date(1772496000000)/"])
def test_a_time_gives_the_sites_day(service, written):
    push(service, order(finished=written))
    assert MemoryItem.objects.get().date == date(2026, 3, 3)


def test_a_body_without_the_list_of_records_is_refused_and_an_empty_list_is_not(service):
    assert push(service).records == 0
    for body in ({"Orders": [order()]}, "[]", {"orders": [{}] * 1_001}):
        with pytest.raises(InvalidInput):
            pushes.ingest(service, source="cmms", body=body)


def test_an_observation_is_only_a_question_until_its_worker_consents(plant, service):
    policy.set_policy(plant.admin, whisper_budget=1)
    body = [note(1), note(2, "Worker@example.org"), note(3, "stranger"), note(1), note(1, text="?")]
    client = api(plant, plant.sensor)
    reply = client.post(f"{HERE}/ingest/mes", body, content_type="application/json").json()
    asked = {"observation_id": "mes:1", "worker": "human:worker", "whisper_id": "WH-00001"}
    queued = asked | {"record": 1, "observation_id": "mes:2", "whisper_id": None, "deferred": True}
    assert reply["accepted"] == [asked | {"record": 0, "deferred": False}, queued]
    assert (reply["duplicates"], [one["record"] for one in reply["failed"]]) == (["mes:1"], [2, 4])
    assert plant.waiting()[0].context == {"environmental_conditions": {"ambient": "31.5 degC"}}
    assert not Fragment.objects.exists()
    answering.answer_whisper(
        plant.worker, whisper_id="WH-00001", response="dismiss", consent="declined"
    )
    assert pushes.ingest(plant.sensor, source="mes", body=note(1)).duplicates == ["mes:1"]
    assert tables_holding("time 1") == set()


def test_each_kind_of_source_needs_its_own_role(plant, service):
    for actor, source in [(service, "mes"), (plant.sensor, "cmms"), (plant.admin, "cmms")]:
        with pytest.raises(NotAllowed):
            pushes.ingest(actor, source=source, body=[])
    with pytest.raises(NotAllowed):
        sources.save_source(service, source="cmms", mapping=CMMS)
    sources.remove_source(plant.admin, source="cmms")
    with pytest.raises(NotFound):
        push(service)


def test_a_mapping_that_was_changed_with_sql_takes_nothing_until_it_is_redefined(plant, service):
    sql("UPDATE metis_site_ingestsource SET filter = ''")
    with pytest.raises(Conflict, match="outside Metis"):
        push(service, order())
    sources.remove_source(plant.admin, source="cmms")
    sources.save_source(plant.admin, source="cmms", mapping=CMMS)
    assert push(service, order()).accepted


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        ({"records": "orders"}, "records is not JSONPath"),
        ({"records": "$..a..b"}, "twice"),
        ({"records": "$" + "[0,0]" * 6}, "too many commas"),
        ({"filter": "$.status == 'OPEN'"}, "write @"),
        ({"filter": "@.status = 'OPEN'"}, "filter is not JSONPath"),
        ({"filter": "match(@.a, '(a+)+b')"}, "filter is not JSONPath"),
        ({"filter": "(" * 900 + "@.a" + ")" * 900}, "too deeply nested"),
        ({"fields": FIELDS | {"id": "wonum"}}, "needs a path for id"),
        ({"fields": FIELDS | {"equipment": "$.a"}}, "did you mean equipment_id"),
        ({"fields": FIELDS | {"line": "Line $.a"}}, "write a path inside text"),
        ({"fields": FIELDS | {"operating_mode": "$.a"}}, "which cases lack"),
        ({"optional": ["content"]}, "not one of the context fields"),
    ],
    ids=range(12),
)
def test_a_mapping_that_would_misread_is_refused(plant, changed, said):
    with pytest.raises(InvalidInput, match=said):
        sources.save_source(plant.admin, source="cmms", mapping=CMMS | changed)


def test_a_trial_shows_what_would_be_saved_and_changes_nothing(plant, service):
    entries, draft = len(plant.entries()), CMMS | {"optional": ["equipment_id"]}
    sample = {"orders": [order(asset=None), order(status="OPEN")]}
    assert sources.try_source(plant.admin, source="cmms", sample=sample).failed
    trial = sources.try_source(plant.admin, source="cmms", sample=sample, mapping=draft)
    assert (trial.mapped[0].fields["context"], trial.filtered) == ({"site": "North"}, [1])
    assert sources.try_source(plant.admin, source="mes", sample=note(1)).mapped
    assert (len(plant.entries()), Whisper.objects.count()) == (entries, 0)


def test_an_admin_tries_and_saves_a_mapping_in_the_console(plant, as_):
    client, url = as_(plant.admin), "/admin/metis_site/ingestsource/add/"
    lines = "id = $.wonum\ncontent = $.problem\ncontent = On {$.asset.tag}"
    form = opened(client, url) | {"source": "CMMS", "templates": lines}
    page = submit(client, url, form, sample=json.dumps([order(), {}]), **{"try": ""})
    assert ("Seal leaked.\nOn P-1" in page.text, "Record 1 fails" in page.text) == (True, True)
    assert "id is not JSONPath" in submit(client, url, form, templates="id = $[", save="").text
    assert not IngestSource.objects.exists()
    url = submit(client, url, form, save="").redirect_chain[-1][0]
    submit(client, url, filter="@.done", save="")
    (saved,) = sources.list_sources(plant.auditor)
    assert (saved.source, saved.mapping["filter"]) == ("cmms", "@.done")
    assert saved.mapping["fields"]["content"] == "$.problem\nOn {$.asset.tag}"


def test_the_command_line_sets_shows_and_tries_a_mapping(plant, tmp_path, capsys):
    (mapping := tmp_path / "cmms.json").write_text(json.dumps(CMMS))
    (sample := tmp_path / "sample.json").write_text(json.dumps({"orders": [order(), {}]}))
    call_command("source", "set", "cmms", str(mapping))
    capsys.readouterr()
    call_command("source", "show", "cmms")
    assert json.loads(capsys.readouterr().out) == CMMS | {"optional": []}
    with pytest.raises(SystemExit):
        call_command("source", "try", "cmms", str(sample))
    assert "1 mapped, 1 failed, 0 filtered" in capsys.readouterr().out


SECRET, BODY = "a secret of the CMMS's own", json.dumps({"orders": [order()]}).encode()


def mac(body=BODY, secret=SECRET):
    return hmac.digest(secret.encode(), body, "sha256")


def timed(seconds_ago):
    moment = int(time.time()) - seconds_ago
    return f"t={moment},v1={mac(f'{moment}.'.encode() + BODY).hex()}"


def test_a_source_may_sign_its_pushes_until_its_key_ends(plant, service, client):
    def status(signature, path="ingest/cmms"):
        signed = {"X-Signature": signature}
        return client.post(f"{HERE}/{path}", BODY, "application/json", headers=signed).status_code

    assert status(mac().hex()) == status(mac(secret="").hex()) == 401
    key_id = keys.create_key(plant.admin, uri=service.uri).id
    terms = {"source": "cmms", "header": "X-Signature", "secret": SECRET}
    theirs = keys.create_key(plant.quality, uri=plant.quality.uri).id
    with pytest.raises(NotFound, match="not an active key of a service"):
        signatures.accept_signature(plant.admin, key_id=theirs, **terms)
    signatures.accept_signature(plant.admin, key_id=key_id, **terms)
    sources.save_source(plant.admin, source="cmms", mapping=CMMS)

    right = [mac().hex(), f"sha256={mac().hex().upper()}", b64encode(mac()).decode(), timed(10)]
    assert [status(one) for one in right] == [200] * 4
    wrong = ["", "é", mac(BODY + b" ").hex(), mac(secret="another").hex(), timed(400)]
    assert [status(one) for one in wrong] == [401] * 5
    elsewhere = ("ingest/mes", "ingest/unknown", "ingest/%00", "retrieve")
    assert [status(mac().hex(), path) for path in elsewhere] == [401] * 4
    assert MemoryItem.objects.get().source == "cmms:1"
    assert tables_holding(SECRET) == {"metis_site_ingestsource"}
    keys.revoke_key(plant.admin, key_id=key_id)
    assert status(mac().hex()) == 401
    assert verify_chain(plant.auditor).errors == []
