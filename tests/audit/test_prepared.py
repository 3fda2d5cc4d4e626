import sys
from datetime import timedelta
from types import FunctionType

import pytest
from django.db import connection
from django.db.models import Model
from django.forms import model_to_dict
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from audit.chain.recording import recording
from audit.db import prepared
from audit.models import Entry
from audit.people import keys, members, subjects, workspaces
from audit.people.actors import Actor
from audit.people.callers import Caller
from audit.people.roles import Channel
from fragments import assets, evidence, memory, terms
from fragments.conditions.matching import Situation
from fragments.conditions.validation import clean_situation
from fragments.models import Fragment
from fragments.stores.passages import Reader
from fragments.stores.scope import Scope
from retrieval import broker, events
from retrieval.models import Escalation
from tests.metis_site.api.test_api import post
from tests.plant import AT_THE_PUMP, Plant, sql

APPS = ("metis_site", "retrieval", "review", "fragments", "audit")
FETCH = prepared.select(list).__code__


def entries(workspace_id, columns, since):
    wanted = {f"{name}__in": values for name, values in columns.items()}
    rows = Entry.objects.filter(workspace=workspace_id, at__gt=since, **wanted)
    return rows.order_by("seq").values_list("seq", "action", "at")


@pytest.mark.parametrize("count", range(7))
@pytest.mark.both_databases
def test_a_prepared_query_answers_as_the_orm_does_for_each_new_argument(plant, count):
    other, fetch = Plant("wsp_other"), prepared.select(entries)
    long_ago, middle = timezone.now() - timedelta(days=1), plant.entries()[3].at
    methods = ["task.create", "participant.join", "it's 100% ?", "%s"]
    for workspace, first, since in ((plant, 0, long_ago), (other, 5, long_ago), (plant, 2, middle)):
        columns = {"seq": list(range(first, first + count)), "method": methods}
        arguments = (workspace.workspace.pk, columns, since)
        assert fetch(*arguments) == list(entries(*arguments))
    assert bool(fetch(plant.workspace.pk, {"seq": list(range(count))}, long_ago)) == bool(count)


@pytest.mark.both_databases
def test_it_compiles_once_and_reads_every_time(plant):
    built = []

    @prepared.select
    def numbered(number):
        built.append(number)
        return Fragment.objects.select_related("revision", "consent").filter(number=number)

    assert numbered(1) == []
    stored = plant.fragment(plant.in_use())
    with CaptureQueriesContext(connection) as queries:
        (found,) = numbered(1)
        parts = found.parts
    assert (len(built), len(queries)) == (1, 1)
    assert list(map(model_to_dict, parts)) == list(map(model_to_dict, stored.parts))
    assert [part.digest() for part in parts] == [part.digest() for part in stored.parts]


@pytest.mark.both_databases
def test_a_row_is_derived_again_only_when_a_column_differs(plant):
    derived = []

    def state_of(fragment):
        derived.append(fragment.state)
        return fragment.state

    @prepared.select_as(state_of, kept=4)
    def numbered(number):
        return Fragment.objects.filter(number=number)

    plant.in_use()
    assert numbered(1) + numbered(1) == ["advisory", "advisory"]
    sql("UPDATE fragments_fragment SET state = 'held'")
    assert numbered(1) + numbered(1) == ["held", "held"]
    assert derived == ["advisory", "held"]


def prepared_queries():
    """Each function of the product that `prepared` has wrapped, with its module and name."""
    for module in list(sys.modules.values()):
        if getattr(module, "__name__", "").partition(".")[0] in APPS:
            for name, value in vars(module).items():
                if isinstance(value, FunctionType) and value.__code__ is FETCH:
                    yield module, name, value


def columns_of(row):
    if not isinstance(row, Model):
        return list(row)
    own = {name: value for name, value in vars(row).items() if name != "_state"}
    related = {
        name: other and (type(other), other.pk, other.digest() if hasattr(other, "digest") else 0)
        for name, other in row._state.fields_cache.items()
    }
    return [type(row), own, related]


@pytest.mark.both_databases
def test_each_prepared_query_serves_a_retrieval_and_answers_as_the_orm_does(
    plant, monkeypatch, settings
):
    at_p1 = {**AT_THE_PUMP, "equipment_id": "P-1"}
    assets.save_assets(plant.quality, assets=[{"equipment_id": "P-1", "site": "North"}])
    terms.save_terms(plant.quality, terms=[{"term": "high_load", "aliases": ["full load"]}])
    memory.save_memory(plant.quality, store="semantic", source="Plate", content="Inspect yearly.")
    memory.save_memory(plant.quality, store="procedural", source="SOP-1", content="Look first.")
    plant.floor({"site": "South"})
    members.add_member(plant.operator, uri="human:lead", roles=["escalation"], display_name="Lee")
    evidence.link_procedures(plant.quality, fragment_id=plant.in_use(), sources=["SOP-1"])
    settings.METIS_OIDC = {"provider_id": "https://id.example.org"}
    subjects.map_subject(plant.admin, subject="line", uri="agent:line")
    plant.decide(plant.ask(at_p1, operating_mode="idle"), "does_not_apply")
    key = keys.create_key(plant.admin, uri="agent:line", days=1).key
    client, found_rows = Client(headers={"Authorization": f"Bearer {key}"}), {}

    def checked(fetch):
        def fetch_and_compare(*arguments):
            build = fetch.__wrapped__
            rows = prepared.select(build)(*arguments)
            assert list(map(columns_of, rows)) == list(map(columns_of, build(*arguments)))
            found_rows[fetch] |= bool(rows)
            return fetch(*arguments)

        return fetch_and_compare

    for module, name, fetch in prepared_queries():
        found_rows[fetch] = False
        monkeypatch.setattr(module, name, checked(fetch))
    for change in ({}, {"operating_mode": "idle"}, {"risk_class": "high"}, {"risk_class": "high"}):
        assert post(client, "/retrieve", {"context": at_p1 | change}).status_code == 200
    assert plant.ask(at_p1).required_human_actions == plant.ask(at_p1).required_human_actions
    plant.decide(plant.ask(at_p1, risk_class="high"), "does_not_apply")
    assert plant.ask(at_p1).verdict == "wait"
    for _ in range(2):
        plant.ask(equipment_id="P-2", operating_mode="flushing")
    plant.ask({"equipment_id": "K-1", "risk_class": "high"})
    with recording(plant.lead) as record:  # as release 0.1.0 keyed it
        waiting = Escalation.objects.latest("number")
        waiting.share_key = waiting.requests.get().situation_key
        waiting.save()
        record.event(events.ESCALATION_OPENED, waiting.ref)
    plant.ask({"equipment_id": "K-2", "risk_class": "high"})
    plant.stop("P-3"), plant.ask(equipment_id="P-3")
    at_p1["equipment_id"] = "P-4"
    Plant("wsp_other").add("agent:line", "agent")
    everywhere = keys.create_key(plant.operator, uri="agent:line").key
    assert Caller.admit(f"Bearer {everywhere}", Channel.API).actor_in("wsp_other")
    local = Actor.local_agent(workspaces.find_workspace(workspace="wsp_test"))  # as over stdio
    broker.agent_memory_context(local, task="Inspect it", context=at_p1)
    broker.agent_memory_context(local, task="Inspect it", context=at_p1, max_chars=24_000)
    assert subjects.in_force("line")
    situation = Situation.of(clean_situation(at_p1), terms.vocabulary_of("wsp_test"))
    reader = Reader(Scope.of("wsp_test", situation))
    (fact,) = reader.whole(memory.Store("semantic"))
    memory.remove_memory(plant.quality, item_id=fact.item_id)
    assert not reader.holds_for(reader.scope)
    assert len(found_rows) > 10
    assert [fetch.__qualname__ for fetch, found in found_rows.items() if not found] == []
