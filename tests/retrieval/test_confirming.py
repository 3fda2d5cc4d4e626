"""An answer is worked out without the lock. Whatever happens before it has the lock must count."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta

import psycopg
import pytest
import time_machine
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from audit.chain import group_commit, read_sets
from audit.chain.recording import hold_chain, recording
from audit.chain.verification import verify_chain
from audit.db import sending
from audit.people import keys, members
from audit.refusals import NotAllowed
from fragments import assets, memory
from retrieval import broker
from retrieval.answer import decision
from review import contests
from tests.metis_site.api.test_api import post
from tests.plant import AT_THE_PUMP, PUMP, sql

pytestmark = pytest.mark.both_databases


@pytest.fixture
def plant(committing_plant):
    return committing_plant


@pytest.fixture
def meanwhile(monkeypatch):
    """`meanwhile(change)` makes it on another connection, once the next answer has been judged."""

    def arrange(change):
        def elsewhere():
            try:
                change()
            finally:
                connection.close()

        def after_the_change(original):
            def call(*arguments, **options):
                monkeypatch.undo()
                with ThreadPoolExecutor(1) as other:
                    other.submit(elsewhere).result()
                return original(*arguments, **options)

            return call

        for module, name in ((group_commit, "append"), (decision, "hold_chain")):
            monkeypatch.setattr(module, name, after_the_change(getattr(module, name)))

    return arrange


@pytest.fixture
def judgings():
    """For each time that an answer was judged, whether the lock was held."""
    locked, judge = [], broker.judge

    def noting(*arguments):
        locked.append(connection.in_atomic_block)
        return judge(*arguments)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(broker, "judge", noting)
        yield locked


def stop_the_work(plant, _):
    plant.decide(plant.ask(risk_class="high"), "does_not_apply", action="stop")


CHANGES = {
    "a withdrawal": lambda plant, ref: contests.withdraw(plant.worker, fragment_id=ref),
    "words altered by SQL": lambda *_: sql("UPDATE fragments_revision SET account = 'Run it dry.'"),
    "a digest's salt altered by SQL": lambda *_: sql("UPDATE fragments_consent SET salt = 'x'"),
    "a risk floor": lambda plant, _: plant.floor({"equipment_family": PUMP["equipment_family"]}),
    "a stop": stop_the_work,
}


@pytest.mark.parametrize("change", CHANGES)
def test_an_answer_is_the_one_that_holds_at_its_entry(plant, meanwhile, change):
    ref = plant.in_use()
    before = plant.ask()
    meanwhile(lambda: CHANGES[change](plant, ref))
    during, after = plant.ask(), plant.ask()
    said = [one.as_json() | {"recorded_at_seq": 0} for one in (before, during, after)]
    assert said[0] != said[1] == said[2]


@pytest.mark.parametrize("change", CHANGES)
def test_without_the_confirmation_each_change_would_be_missed(plant, meanwhile, change):
    ref = plant.in_use()
    before = plant.ask()
    with pytest.MonkeyPatch.context() as patch:

        def change_and_stop_confirming():
            CHANGES[change](plant, ref)
            patch.setattr(read_sets, "confirm", lambda *_, **__: [True])

        meanwhile(change_and_stop_confirming)
        during = plant.ask()
    assert (during.guidance, during.required_human_actions) == (before.guidance, [])


def test_an_agent_that_loses_its_role_meanwhile_is_refused(plant, meanwhile):
    plant.in_use(), plant.ask()
    meanwhile(lambda: members.remove_member(plant.admin, uri=plant.agent.uri))
    with pytest.raises(NotAllowed):
        plant.ask()
    assert len(plant.entries("retrieval.answered")) == 1


def test_a_machine_that_is_registered_meanwhile_is_filled_in(plant, meanwhile):
    plant.ask()
    meanwhile(
        lambda: assets.save_assets(plant.quality, assets=[{"equipment_id": "P-1", "site": "North"}])
    )
    assert plant.ask(equipment_id="P-1").filled_in == {"site": "North"}


def test_a_procedure_that_is_replaced_meanwhile_is_given_as_it_now_reads(plant, meanwhile):
    sop = {"store": "procedural", "source": "SOP-1"}
    item = memory.save_memory(plant.quality, content="Torque to 90 Nm.", **sop)
    plant.brief()
    meanwhile(
        lambda: memory.save_memory(
            plant.quality, content="Torque to 60 Nm.", replacing=item.pk, **sop
        )
    )
    assert [one.content for one in plant.brief().procedural] == ["Torque to 60 Nm."]


def test_an_escalation_that_is_opened_meanwhile_is_joined(plant, meanwhile):
    plant.in_use()
    meanwhile(lambda: plant.ask(risk_class="high"))
    assert plant.ask(risk_class="high").escalation_task_id == "ESC-00001"
    assert [len(plant.entries(f"escalation.{what}")) for what in ("opened", "shared")] == [1, 0]


def until_its_review_date(plant):
    return plant.fragment(plant.in_use()).review_due_at, AT_THE_PUMP


def until_its_last_valid_moment(plant):
    end = timezone.now() + timedelta(hours=1)
    plant.in_use(context={**PUMP, "valid_until": end.isoformat()})
    return end, AT_THE_PUMP


def until_a_floor_starts(plant):
    start = timezone.now() + timedelta(hours=1)
    plant.in_use()
    plant.floor({"equipment_family": PUMP["equipment_family"], "valid_from": start.isoformat()})
    return start, AT_THE_PUMP


def until_a_ruling_ends(plant):
    plant.in_use()
    idle = {**AT_THE_PUMP, "operating_mode": "idle"}
    plant.decide(plant.ask(idle), "applies")
    return plant.workspace.ruling_set.get().holds_until, idle


@pytest.mark.parametrize(
    "served",
    [until_its_review_date, until_its_last_valid_moment, until_a_floor_starts, until_a_ruling_ends],
)
def test_what_ends_during_the_wait_for_the_lock_is_not_served(plant, meanwhile, served):
    end, context = served(plant)
    with time_machine.travel(end - timedelta(seconds=1), tick=False) as clock:
        assert plant.served(context)
        meanwhile(lambda: clock.shift(2))
        assert plant.served(context) == []


def test_other_work_does_not_make_an_answer_be_judged_again(plant, meanwhile, judgings):
    ref = plant.in_use()
    plant.ask(risk_class="high")
    for risk_class, served in (("low", [ref]), ("high", [])):
        for _ in range(2):  # until asking changes nothing more
            plant.ask(risk_class=risk_class), judgings.clear()
        meanwhile(
            lambda: memory.save_memory(plant.quality, store="semantic", source="A", content="B")
        )
        assert plant.served(risk_class=risk_class) == served
        assert judgings == [False]
    assert verify_chain(plant.auditor).errors == []


def test_judging_again_sends_no_query_that_was_just_repeated(plant, meanwhile, judgings):
    ref = plant.in_use()
    plant.ask(), judgings.clear()
    meanwhile(lambda: plant.floor({"equipment_family": "mixer"}))
    with CaptureQueriesContext(connection) as sent:
        assert plant.served() == [ref]
    assert judgings.count(True) == 1
    assert sum("fragments_gatekey" in one["sql"] for one in sent) == 2


def test_work_that_sent_an_unprepared_query_is_not_confirmed_after_a_commit(plant):
    plant.ask()
    reading, _ = read_sets.unlocked(plant.workspace.pk, plant.agent.uri, lambda _: plant.entries())
    plant.ask()
    with recording(plant.agent) as record:
        assert read_sets.confirm(record, [reading], own=reading) == [False]


@pytest.mark.parametrize("change", CHANGES)
def test_an_earlier_answer_is_never_given_in_place_of_todays(plant, change):
    ref = plant.in_use()
    assert plant.served() == plant.served() == [ref]
    CHANGES[change](plant, ref)
    assert plant.served() == []


def test_nobody_is_refused_on_what_an_earlier_call_read(plant):
    plant.ask()
    members.remove_member(plant.admin, uri=plant.agent.uri)
    for _ in range(2):
        with pytest.raises(NotAllowed):
            plant.ask()
    members.add_member(plant.admin, uri=plant.agent.uri, roles=["agent"])
    assert plant.ask().verdict == "go"


@pytest.mark.only_on("postgresql")
@pytest.mark.parametrize(("machine", "trips"), [("P-1", 3), ("P-never-seen", 5)])
def test_a_lone_agent_waits_for_few_round_trips(plant, tmp_path, machine, trips):
    plant.in_use()
    key = keys.create_key(plant.admin, uri=plant.agent.uri).key
    agent = Client(headers={"Authorization": f"Bearer {key}"})
    for _ in range(4):
        post(agent, "/retrieve", {"context": AT_THE_PUMP | {"equipment_id": "P-1"}})
    connection.health_check_done = False  # as at the start of a real request
    with (tmp_path / "trace").open("w") as trace:
        connection.connection.pgconn.trace(trace.fileno())
        answer = post(agent, "/retrieve", {"context": AT_THE_PUMP | {"equipment_id": machine}})
        connection.connection.pgconn.untrace()
    assert answer.json()["guidance"]
    assert (tmp_path / "trace").read_text().count("ReadyForQuery") == trips


@pytest.mark.only_on("postgresql")
def test_an_agent_does_not_notice_that_its_idle_connection_was_closed(plant):
    key = keys.create_key(plant.admin, uri=plant.agent.uri).key
    with psycopg.connect(**connection.get_connection_params()) as other:
        other.execute(
            "SELECT pg_terminate_backend(%s, 5000)", [connection.connection.info.backend_pid]
        )
    connection.health_check_done = False
    agent = Client(headers={"Authorization": f"Bearer {key}"})
    assert post(agent, "/retrieve", {"context": AT_THE_PUMP}).status_code == 200


@pytest.mark.only_on("postgresql")
def test_writers_read_what_is_committed_whatever_the_servers_default(plant):
    sql("SET default_transaction_isolation = serializable")
    try:
        for repeating in ((), [sending.NotedReads()]):
            with hold_chain(plant.workspace.pk, None, repeating=repeating):
                level = connection.cursor().execute("SHOW transaction_isolation").fetchone()
            assert level == ("read committed",)
    finally:
        sql("RESET default_transaction_isolation")
