"""Whatever bears on every answer is held to the chain, and the gate closes if it differs."""

import pytest
from django.db import connection

from audit.chain import attesting, triggers
from audit.chain.verification import verify_chain
from audit.models import SuspectRow
from audit.refusals import Conflict
from fragments import assets, closed_fields, terms
from fragments.models import Term
from metis_site.ops.sweep import sweep_once
from retrieval import floors
from retrieval.closures import closing, tampering
from tests.plant import Plant, sql

pytestmark = pytest.mark.both_databases

# Each table, with what its row is known as and a change to it.
RULES = {
    "retrieval_stop": ("stop STOP-00001", "ends_at = placed_at"),
    "retrieval_riskfloor": ("risk floor RF-00001", "at_least = 'low'"),
    "fragments_term": ("term startup", "aliases = '[]'"),
    "fragments_closedfield": ("closed field operating_mode", "field = 'shift'"),
    "fragments_asset": ("asset B-7", "key = 'b_8'"),
}


def plant_with_rules():
    plant = Plant()
    modes = [{"term": "startup", "aliases": ["preheat"]}, {"term": "high_load"}]
    terms.save_terms(plant.quality, terms=[{"field": "operating_mode", **one} for one in modes])
    closed_fields.close_field(plant.quality, field="operating_mode")
    assets.save_assets(
        plant.quality, assets=[{"equipment_id": "B-7", "equipment_family": "boiler"}]
    )
    plant.floor({"equipment_family": "boiler"})
    plant.stop("B-7")
    plant.in_use()
    assert not SuspectRow.objects.exists()
    return plant


@pytest.fixture(scope="module")
def scene(snapshot):
    return snapshot(plant_with_rules)


@pytest.fixture
def plant(db, scene):
    plant = scene.restore()
    assert plant.served() == ["TF-00001"]  # which also fills this process's caches
    return plant


def findings(plant):
    tampering.close_if_found(plant.workspace)
    return [line for one in closing.list_closures(plant.lead) for line in one.findings[:-1]]


def is_closed(plant):
    answer = plant.ask()
    closed = (answer.verdict, answer.guidance) == ("wait", [])
    assert closed == ("The gate is closed" in " ".join(answer.required_human_actions))
    return closed


def reopen(plant):
    for one in closing.list_closures(plant.lead):
        closing.reopen_gate(plant.lead, closure_id=one.closure_id, reason="Read, and mended.")


def last_of(table):
    return f"WHERE id = (SELECT max(id) FROM {table})"


def alter(table):
    sql(f"UPDATE {table} SET {RULES[table][1]} {last_of(table)}")


def delete(table):
    sql("DELETE FROM fragments_assetword")
    sql(f"DELETE FROM {table} {last_of(table)}")


def move_away(table):
    Plant("wsp_other")
    sql(f"UPDATE {table} SET workspace_id = 'wsp_other' {last_of(table)}")


@pytest.mark.parametrize("table", RULES)
@pytest.mark.parametrize("tamper", [alter, delete, move_away])
def test_the_gate_closes_until_it_is_acknowledged_and_a_lead_has_read_why(plant, table, tamper):
    tamper(table)
    assert is_closed(plant)
    (finding,) = findings(plant)
    assert finding.startswith(f"The {RULES[table][0]} {'differs' if tamper is alter else 'is mis'}")
    with pytest.raises(Conflict, match="stays closed"):
        reopen(plant)
    attesting.acknowledge(plant.operator, reference="DEV-1")
    assert (findings(plant), is_closed(plant)) == ([finding], True)
    reopen(plant)
    assert (findings(plant), is_closed(plant)) == ([], False)


def test_a_row_that_was_inserted_closes_the_gate(plant, mailoutbox):
    sql(
        "INSERT INTO fragments_term (salt, workspace_id, field, term, key, aliases, parents) "
        "VALUES ('x', 'wsp_test', '', 'idle', 'idle', '[]', '[]')"
    )
    assert is_closed(plant)
    sweep_once()
    assert closing.list_closures(plant.lead)[0].findings[0] == "The term idle was never recorded."
    told = {mail.to[0] for mail in mailoutbox if "The gate is closed" in mail.subject}
    assert told >= {"lead@example.org", "admin@example.org"}


def test_acknowledging_at_once_does_not_get_past_the_leads(plant):
    delete("retrieval_riskfloor")
    attesting.acknowledge(plant.operator, reference="DEV-1")
    assert findings(plant) == ["The risk floor RF-00001 is missing."]


def test_neither_a_verb_nor_a_shell_vouches_for_an_altered_row(plant):
    alter("fragments_term")
    terms.save_terms(
        plant.quality, terms=[{"field": "operating_mode", "term": "startup", "parents": ["hot"]}]
    )
    Term.objects.get(term="high_load").save()
    assert len(findings(plant)) == 2


def test_one_reviewer_cannot_quietly_vouch_for_an_altered_floor(plant):
    alter("retrieval_riskfloor")
    floors.remove_floor(plant.quality, floor_id="RF-00001")
    assert is_closed(plant)


def test_deleting_a_closure_makes_another(plant):
    delete("retrieval_riskfloor")
    attesting.acknowledge(plant.operator, reference="DEV-1")
    sql("DELETE FROM retrieval_closure")
    assert is_closed(plant)
    assert findings(plant) == ["The gate closure CLO-00001 is missing."]


def test_a_row_that_was_put_back_leaves_nothing_behind(plant):
    def is_known():
        return terms.vocabulary_of("wsp_test")["operating_mode"].knows("preheat")

    alter("fragments_term")
    assert not is_known()
    sql("UPDATE fragments_term SET aliases = '[\"preheat\"]' WHERE term = 'startup'")
    assert (is_known(), plant.served(), findings(plant)) == (True, ["TF-00001"], [])
    assert not SuspectRow.objects.exists()


def test_verification_closes_the_gate_on_what_got_past_the_triggers(plant):
    connection.check_constraints()  # or PostgreSQL would not alter the tables
    triggers.stop_watching("default", plan=["a migration"])
    alter("retrieval_riskfloor")
    assert findings(plant) == []
    assert not verify_chain(plant.auditor).verified
    assert is_closed(plant)
    assert len(findings(plant)) == 1


@pytest.mark.only_on("postgresql")
@pytest.mark.parametrize(
    "how", ["TRUNCATE", "SET LOCAL session_replication_role = replica; DELETE FROM"]
)
def test_postgresqls_ways_round_a_trigger_are_noticed(plant, how):
    connection.check_constraints()
    sql(f"{how} retrieval_riskfloor")
    assert findings(plant) == ["The risk floor RF-00001 is missing."]
