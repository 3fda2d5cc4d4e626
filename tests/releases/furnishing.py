"""A small plant with a row of every governed kind. Django must be set up before the import."""

from unittest.mock import patch

from django.test import override_settings

from audit.chain import attesting
from audit.chain.recording import recording
from audit.people import invitations, keys, subjects, workspaces
from fragments import assets, closed_fields, endogenous, evidence, memory, model_help, terms
from fragments.discovery import interviews
from fragments.lifecycle import colleagues
from metis_site.entry import tablets
from metis_site.insight import topics
from metis_site.loading.ingest import signatures, sources
from metis_site.notifications import webhooks
from retrieval import deciding, outcomes
from retrieval.closures import closing
from retrieval.closures.models import Closure
from retrieval.scenarios import saving
from review import erasure, holds
from review.change_requests import raising
from review.sharing import shares
from tests.discovery import scene
from tests.plant import ACCOUNT, PUMP, Plant

SITUATION = {
    "equipment_id": "P-101",
    "operating_mode": "high_load",
    "environmental_conditions": {"heat": "161.6 °F"},
    "risk_class": "low",
}


def furnish():
    """Gives what a later release must serve, and what it needs to ask."""
    plant, sop = Plant(), {"store": "procedural", "source": "SOP-1"}
    reviewer = plant.quality
    terms.save_terms(reviewer, terms=[{"term": "PUMP-A", "aliases": ["P-101"]}])
    pump = {"equipment_id": "PUMP-A", "equipment_family": "centrifugal_pump"}
    assets.save_assets(reviewer, assets=[pump])
    procedure = memory.save_memory(reviewer, content="Wait for the alarm.", **sop)
    warm = {**PUMP, "environmental_conditions": {"heat": {"min": 60, "max": 80, "unit": "degC"}}}
    ref = plant.in_use(context=warm, use_constraints=["Suggest only."])
    erasure.erase_fragment(plant.worker, fragment_id=plant.in_use("To be erased."))
    evidence.link_procedures(reviewer, fragment_id=ref, sources=["SOP-1"])
    memory.save_memory(reviewer, content="Wait for either alarm.", replacing=procedure.pk, **sop)
    plant.contest(plant.colleague, ref)
    plant.report(ref, "helped", **SITUATION)
    outcomes.weigh_outcome(reviewer, outcome_id="OUT-1", accept=True)
    task = plant.ask(SITUATION, risk_class="high").escalation_task_id
    deciding.decide(plant.lead, task_id=task, outcome="applies", rationale="Checked.")
    proposal = {"proposal_id": "1", "account": "It sags first.", "supporting_cases": ["Run 1"]}
    endogenous.propose_fragment(plant.agent, context=PUMP, **proposal)
    with (
        override_settings(METIS_MODEL_URL="unused", METIS_MODEL="stand-in"),
        patch.object(model_help, "suggest", lambda *_: model_help.Suggestion("It sags.", "", {})),
    ):
        model_help.draft_waiting()
    plant.observe("Still to be answered.")
    _look_for_know_how(plant)
    _keep_house(plant, ref)
    holds.place_hold(plant.admin, reason="A claim.", fragment_id=ref)
    hook = webhooks.add_webhook(plant.operator, url="http://127.0.0.1:1/removed-before-use")
    webhooks.remove_webhook(plant.operator, webhook_id=hook.id)
    with override_settings(METIS_OIDC={"provider_id": "https://id.example.org"}):
        subjects.map_subject(plant.admin, subject="line", uri=plant.agent.uri)
    invitations.invite(plant.operator, uri=plant.worker.uri)
    tablets.add_tablet(plant.admin, name="Line 3")
    key = keys.create_key(plant.admin, uri=plant.agent.uri).key
    guidance = [item.as_json() for item in plant.ask(SITUATION).guidance]
    checkpoint = attesting.make_checkpoint(plant.auditor).as_json()
    return {"key": key, "situation": SITUATION, "guidance": guidance, "checkpoint": checkpoint}


def _look_for_know_how(plant):
    scene.choose_lathes(plant.worker, plant.colleague)
    scene.answer(plant.colleague, scene.ask(plant, pattern_id=scene.pattern(plant)))
    scene.pattern(plant, action="stopped the spindle")
    topic = topics.list_topics(plant.quality)[0].topic_id
    topics.dismiss_topic(plant.quality, topic_id=topic, reason="The controller does it.")
    told = interviews.bring_in(plant.quality, worker=plant.worker.uri, transcript=scene.WORDS)
    interviews.mark_passage(plant.quality, interview_id=told.interview_id, turn=1)


def _keep_house(plant, ref):
    colleagues.let_colleagues_read(plant.worker, fragment_id=ref, words=[ACCOUNT])
    raising.raise_request(plant.quality, fragment_id=ref, procedure="SOP-1", proposal="Add it.")
    south = workspaces.create_workspace(workspace_id="wsp_without_members")
    offered = shares.offer_share(plant.quality, fragment_id=ref, to=south.pk)
    shares.agree_share(plant.worker, share_id=offered.share_id)
    saving.save_scenario(plant.quality, name="Pump", context=SITUATION, served=[ref])
    plant.floor({"equipment_family": "boiler"})
    for risk_class in ("high", "low"):
        plant.ask(equipment_family="fan", equipment_id="FAN-1", risk_class=risk_class)
    plant.stop({"equipment_id": "K-1", "equipment_family": "kiln"})
    widening = {"field": "operating_mode", "term": "high_load", "aliases": ["flat out"]}
    terms.save_terms(plant.process, terms=[widening])
    closed_fields.close_field(plant.quality, field="operating_mode")
    mapping = {"kind": "cases", "fields": {"id": "$.id", "content": "$.text"}}
    sources.save_source(plant.admin, source="cmms", mapping=mapping)
    key_id = keys.create_key(plant.admin, uri=plant.sensor.uri).id
    signing = {"key_id": key_id, "header": "X-Signature", "secret": "made for this home alone"}
    signatures.accept_signature(plant.admin, source="cmms", **signing)
    with recording(plant.operator) as record:
        closure = closing.close_gate(record, Closure.Cause.RESTORE, ["1 term was lost."])
    closing.reopen_gate(plant.lead, closure_id=closure.ref, reason="It is loaded again.")
