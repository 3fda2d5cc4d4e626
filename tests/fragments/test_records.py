"""The details of assets, procedures and cases, and the routes that read and send records."""

import re
from datetime import date

import pytest

from audit.people import policy
from audit.refusals import InvalidInput
from fragments import assets, changes, memory
from fragments.models import Asset, MemoryItem
from fragments.records import upserts
from metis_site.api.urls import ROUTES
from metis_site.loading import loader
from review.models import Review
from tests.console.browsing import submit
from tests.database_work import database_work
from tests.metis_site.api.test_api import HERE, api, busy, busy_scene, send

__all__ = ["busy", "busy_scene"]

DETAILS = {"description": "Feed pump", "criticality": "high", "parent": "SKID-1"}
PUMP = {"equipment_id": "P-1", "line": "3"}
CASE = {"source": "WO-1", "content": "Seal leaked.", "context": {"equipment_id": "P-1"}}


@pytest.fixture
def service(plant):
    return plant.add("service:cmms", "records")


@pytest.fixture
def put(plant, service):
    client = api(plant, service)

    def upsert(name, *records):
        return client.put(f"{HERE}/{name}", {name: records}, content_type="application/json").json()

    upsert.client = client
    return upsert


def save(plant, *rows):
    return assets.save_assets(plant.quality, assets=list(rows))


def details():
    return Asset.objects.values(*DETAILS).get(key="p_1")


def statuses(reply):
    return [record["status"] for record in reply["records"]]


def test_an_assets_details_are_kept_if_left_out_and_cleared_if_empty(plant):
    save(plant, PUMP | DETAILS | {"criticality": " High"})
    assert (save(plant, PUMP), save(plant, PUMP | {"line": "4"}), details()) == (0, 1, DETAILS)
    save(plant, PUMP | {"description": "", "criticality": None})
    assert details() == {"description": "", "criticality": "", "parent": "SKID-1"}


def test_a_loaded_file_keeps_an_absent_column_and_clears_an_empty_cell(plant):
    save(plant, PUMP | DETAILS)
    data = b"equipment_id,description,criticality\nP-1,,low\n"
    loader.apply_plan(loader.plan(plant.quality, "assets", "assets.csv", data))
    assert details() == {"description": "", "criticality": "low", "parent": "SKID-1"}


def test_details_change_nothing_that_is_served_and_reopen_no_review(plant):
    save(plant, PUMP)
    ref = plant.in_use(context={"equipment_id": "P-1"})
    save(plant, PUMP | DETAILS | {"criticality": "critical"})
    assert save(plant, {"equipment_id": "P-2", "parent": "P-1"}).waiting == []
    assert [plant.served({"risk_class": "low"}, equipment_id=n) for n in ("P-1", "P-2")] == [
        [ref],
        [],
    ]
    assert not Review.objects.filter(closed_at=None)


@pytest.mark.parametrize("links", [["A a"], ["X Y", "Y X"], ["C A"], ["N A", "C n"]])
def test_no_asset_can_be_a_part_of_itself(plant, links):
    def rows(links):
        return [dict(zip(("equipment_id", "parent"), one.split(), strict=True)) for one in links]

    save(plant, *rows(["A B", "B C"]))
    with pytest.raises(InvalidInput, match="parent makes a loop"):
        save(plant, *rows(links))
    assert save(plant, *rows(["A Z", "C A"])) == 2


def test_a_scope_revision_and_date_are_kept_if_left_out_and_cleared_if_empty(plant):
    def revise(store, item=None, **given):
        named = {"store": store, "source": "S", "content": "Text.", "replacing": item and item.pk}
        return memory.save_memory(plant.quality, **named, **given)

    sop = revise("procedural", revise("procedural", context={"line": "3"}, revision="B"))
    assert (sop.context, sop.revision) == ({"line": "3"}, "B")
    sop = revise("procedural", sop, context={}, revision="")
    assert (sop.context, sop.revision) == ({}, "")
    case = revise("episodic", revise("episodic", date="2026-03-02"))
    assert (case.date, revise("episodic", case, date="").date) == (date(2026, 3, 2), None)
    for wrong in ("03/04/2026", 0, "86400", "9999-12-31"):
        with pytest.raises(InvalidInput, match=r"^date "):
            revise("episodic", date=wrong)


@pytest.mark.both_databases
def test_the_console_edits_searches_and_filters_by_the_details(plant, as_):
    save(plant, PUMP | DETAILS, {"equipment_id": "Skid 1"})
    client, url = as_(plant.quality), "/admin/fragments/asset/"
    for query in ("q=feed", "criticality__exact=high"):
        assert [str(row) for row in client.get(f"{url}?{query}").context["cl"].result_list] == [
            "P-1"
        ]
    pump, skid = (f"{url}{row.pk}/change/" for row in Asset.objects.order_by("key"))
    assert (pump in client.get(skid).text, skid in client.get(pump).text) == (True, True)
    previewed = submit(client, pump, description="").context["form"].data["previewed"]
    submit(client, pump, description="", previewed=previewed)
    assert details() == DETAILS | {"description": ""}

    url = "/admin/fragments/case/"
    submit(client, f"{url}add/", source="WO-1", content="Leak.", date="2026-03-02")
    for query, count in {
        "q=2026-03": 1,
        "date__gte=2026-03-02": 1,
        "date__gte=2026-03-03": 0,
    }.items():
        assert client.get(f"{url}?{query}").context["cl"].result_count == count


@pytest.mark.parametrize(
    ("name", "record", "update"),
    [
        ("assets", PUMP | DETAILS, {"equipment_id": "p 1", "description": None}),
        ("terms", {"term": "pump", "aliases": ["pmp"]}, {"term": "pump", "parents": ["machine"]}),
        ("procedures", CASE | {"revision": "A"}, CASE | {"content": "Vent.", "revision": "B"}),
        ("facts", CASE, CASE | {"content": "Rated 4 bar."}),
        ("cases", CASE | {"date": "2026-03-02"}, CASE | {"content": "Seal replaced."}),
    ],
)
@pytest.mark.both_databases
def test_a_record_is_created_read_repeated_and_updated(plant, put, name, record, update):
    assert statuses(put(name, record, record)) == ["created", "unchanged"]
    (read,), entries = put.client.get(f"{HERE}/{name}").json(), len(plant.entries())
    assert read | record == read
    assert [put(name, one)["unchanged"] for one in (record, read)] == [1, 1]
    assert len(plant.entries()) == entries
    (outcome,) = put(name, update)["records"]
    was = {field: read[field] for field in update if read[field] != update[field]}
    assert outcome == {"status": "updated", "was": was}
    assert put.client.get(f"{HERE}/{name}").json() == [read | update]


@pytest.mark.parametrize(
    ("name", "records", "said"),
    [
        ("cases", [CASE, CASE | {"context": {"role": "x"}}], "cases.1.context has role"),
        ("cases", [CASE, CASE | {"replacing": 1}], "cases.1.replacing. is not a known"),
        ("assets", [PUMP, PUMP | {"criticality": "A"}], "assets.1.criticality .* must be low"),
        ("assets", [PUMP, PUMP | {"line": "4"}], "assets.1 is the same thing as assets.0"),
        ("cases", [CASE | {"context": {"equipment_id": None}}], "cases.0.context has null"),
        ("facts", [CASE] * 201, "the limit is 200"),
    ],
)
def test_one_bad_record_is_named_and_nothing_is_saved(put, name, records, said):
    assert re.search(said, put(name, *records)["detail"])
    assert (MemoryItem.objects.count(), Asset.objects.count()) == (0, 0)


def test_cases_that_share_a_source_and_context_never_overwrite_each_other(put):
    log = [CASE | {"date": f"2026-03-{day:02}"} for day in range(1, 26)]
    assert (put("cases", *log)["created"], put("cases", *log)["unchanged"]) == (25, 25)
    assert statuses(put("cases", log[24])) == ["unchanged"]
    assert statuses(put("cases", CASE | {"content": "Bearing hot."})) == ["created"]
    other = CASE | {"context": {"equipment_id": "P-2"}}
    assert [statuses(put("cases", other | {"content": t})) for t in "ab"] == [
        ["created"],
        ["updated"],
    ]

    url, days = f"{HERE}/cases?limit=4&since=2026-03-16", []
    while url:
        response = put.client.get(url)
        days += [case["date"] for case in response.json()]
        url = response.get("Link", "<>")[1:].partition(">")[0]
    assert days == [case["date"] for case in log[15:]]


def test_other_words_on_another_day_are_another_case_but_a_date_can_be_corrected(put):
    sent = [
        {"date": "2026-03-01"},
        {"date": "2026-03-02"},
        {"date": "2026-03-09", "content": "Hot."},
    ]
    outcomes = [statuses(put("cases", CASE | {"source": "Shift log"} | one))[0] for one in sent]
    assert outcomes == ["created", "updated", "created"]


@pytest.mark.both_databases
def test_a_case_is_known_by_its_number_whatever_else_changes(put):
    put("cases", CASE | {"date": "2026-03-01"})
    moved = CASE | {"context": {"equipment_id": "P-2"}, "content": "Hot.", "date": "2026-03-09"}
    assert put("cases", moved)["records"][0]["was"] == {
        "content": CASE["content"], "context": CASE["context"], "date": "2026-03-01",
    }  # fmt: skip
    assert statuses(put("cases", moved | {"context": {"equipment_id": "p 2"}})) == ["unchanged"]
    assert statuses(put("cases", {"source": "WO-1", "content": "Cooled."})) == ["updated"]
    assert MemoryItem.objects.values_list("content", "context").get() == (
        "Cooled.",
        moved["context"],
    )


def test_an_upsert_does_no_more_work_among_many_other_rows(plant, service):
    def upsert(*names):
        with database_work(steps=1) as work:
            cases = [CASE | {"source": f"WO-{name}", "content": name} for name in names]
            upserts.upsert_cases(service, cases=cases)
            upserts.upsert_assets(service, assets=[DETAILS | {"equipment_id": n} for n in names])
        return sum(work)

    upsert("first")
    among_few = upsert("A-1")
    upsert(*(f"other-{n}" for n in range(200)))
    assert upsert("B-1") - among_few < 200  # reading a row takes SQLite at least one step


@pytest.mark.parametrize("quorum", [1, 2])
@pytest.mark.parametrize(
    ("name", "record"),
    [("assets", PUMP | {"line": "4"}), ("terms", {"term": "4", "aliases": ["3"]})],
)
def test_what_a_service_would_widen_waits_for_a_full_quorum(plant, put, quorum, name, record):
    put("assets", PUMP)
    ref, here = plant.in_use(context={"line": "4"}), {"equipment_id": "P-1", "risk_class": "low"}
    policy.set_policy(plant.admin, quorum=quorum)
    for _repeat in range(2):
        reply = put(name, record)
        assert (reply["waiting"], reply["records"][0]["change_id"]) == (1, "CHG-00001")
        assert ref not in str(reply)
    for reviewer in (plant.quality, plant.process)[:quorum]:
        assert plant.served(here) == []
        changes.approve_change(reviewer, change_id="CHG-00001")
    assert plant.served(here) == [ref]


def test_the_records_role_opens_its_own_routes_and_none_that_shows_a_fragment(busy):
    client = api(busy, busy.add("service:cmms", "records"))
    opened = {r.verb.__name__ for r in ROUTES if send(client, r).status_code not in (403, 404)}
    own = {r.verb.__name__ for r in ROUTES if r.verb.__module__.startswith("fragments.records")}
    of_any_member = {"who_am_i", "read_inbox", "list_workspaces", "describe_workspace"}
    assert opened - own == {*of_any_member, "verify_chain"}
    assert "TF-" not in client.get("/v1/me/inbox").text
    assert len(opened & own) == 10
