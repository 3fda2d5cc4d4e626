"""Text in a situation that the plant does not know stays off the chain, and can be erased."""

import pytest

from audit.chain import reading, verification
from audit.refusals import Conflict, NotAllowed, NotFound
from fragments import terms
from metis_site.ops.sweep import sweep_once
from retrieval import deciding, escalations, recall
from review import holds, retirement
from tests.plant import AT_THE_PUMP, sql, tables_holding

SAID = "Zoë Wombat left it open"
HERE = {**AT_THE_PUMP, "equipment_id": "P-1"}


def traces():
    return tables_holding("Wombat") | tables_holding("wombat")


@pytest.mark.both_databases
def test_only_what_the_plant_knows_goes_on_the_chain_and_in_mail(plant, mailoutbox):
    ref = plant.in_use()
    terms.save_terms(plant.quality, terms=[{"term": "night", "field": "shift_pattern"}])
    known = {**HERE, "shift_pattern": "night"}
    readings = {"oil": "70 degC", "guard_open": "true"}
    free = {"trigger_context": SAID, "environmental_conditions": {**readings, "wombat": "told me"}}
    seq = plant.ask(known | free, role="Wombat's deputy").recorded_at_seq
    task = plant.ask(known | free, risk_class="high").escalation_task_id
    retirement.retire(plant.quality, fragment_id=ref, reason="safety_concern")
    sweep_once()

    assert plant.entries()[seq].facts["context"] == known | {"environmental_conditions": readings}
    assert "wombat" not in plant.chain_text().lower()
    mail = " ".join(one.body for one in mailoutbox).lower()
    assert (task.lower() in mail, "night" in mail, "wombat" in mail) == (True, True, False)
    assert recall.recall(plant.lead, fragment_id=ref)[0].context == known | free
    assert escalations.show_escalation(plant.lead, task_id=task).situations[0].context == (
        known | free | {"risk_class": "high"}
    )


@pytest.mark.both_databases
@pytest.mark.parametrize("by", ["its words", "its escalation"])
def test_erasing_it_leaves_no_copy_and_loosens_nothing(plant, by):
    terms.save_terms(plant.quality, terms=[{"term": "leak", "field": "trigger_context"}])
    plant.in_use()
    seq = plant.ask(HERE, trigger_context=SAID).recorded_at_seq
    plant.ask(HERE, equipment_family="fan", trigger_context=SAID)
    plant.decide(plant.ask(HERE, operating_mode=SAID), "does_not_apply")
    task = plant.ask(HERE, trigger_context=SAID, risk_class="high").escalation_task_id
    plant.decide(task, "does_not_apply")
    plant.ask(HERE, trigger_context="another matter")
    sweep_once()
    assert {"metis_site_gap", "fragments_unrecognisedvalue", "retrieval_ruling"} <= traces()

    if by == "its words":
        deciding.erase_words(plant.lead, words="ZOË  wombat")
    else:
        deciding.erase_intents(plant.lead, task_id=task)
    assert traces() == set()
    assert tables_holding("another matter")
    assert verification.verify_chain(plant.auditor).verified
    assert (
        "have been erased"
        in reading.explain_entry(plant.auditor, seq=seq).explanation["In words"][0]
    )
    again = plant.ask(HERE, trigger_context=SAID)
    assert (again.verdict, again.guidance) == ("wait", [])


def test_erasing_words_is_for_leads_and_admins_and_waits_for_a_legal_hold(plant):
    plant.ask(trigger_context=SAID)
    with pytest.raises(NotAllowed):
        deciding.erase_words(plant.quality, words="wombat")
    with pytest.raises(NotFound):
        deciding.erase_words(plant.admin, words="badger")
    holds.place_hold(plant.admin, reason="A claim.")
    with pytest.raises(Conflict, match="legal hold"):
        deciding.erase_words(plant.admin, words="wombat")


def test_text_that_was_altered_with_sql_is_not_shown_as_what_the_agent_said(plant):
    ref = plant.in_use()
    plant.ask(trigger_context=SAID)
    sql("UPDATE fragments_freetext SET text = replace(text, 'open', 'shut')")
    assert recall.recall(plant.lead, fragment_id=ref)[0].context == AT_THE_PUMP


def test_a_stop_that_is_decided_on_free_text_alone_does_not_put_it_on_the_chain(plant):
    asked = {"trigger_context": SAID, "risk_class": "high"}
    plant.decide(plant.ask(asked), action="stop")
    assert plant.ask(asked).verdict == "stop"
    assert "Wombat" not in plant.chain_text()
