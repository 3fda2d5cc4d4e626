"""Saves a small METIS_HOME with a row of every governed kind, for each later release to open.

Run once for a release, and never change an earlier file: python -m tests.releases.save VERSION
Its keys were made for it, and open nothing else.
"""

import json
import os
import sys
import tarfile
import tempfile
from pathlib import Path

HERE = Path(__file__).parent
SITUATION = {
    "equipment_id": "P-101",
    "operating_mode": "high_load",
    "environmental_conditions": {"heat": "161.6 °F"},
    "risk_class": "low",
}


def furnish():
    from unittest.mock import patch

    from django.test import override_settings

    from audit.chain import attesting
    from audit.people import invitations, keys, subjects
    from fragments import assets, endogenous, evidence, memory, terms
    from fragments.llm import model_client, model_drafts
    from metis_site.entry import tablets
    from metis_site.notifications import webhooks
    from retrieval import deciding, outcomes
    from review import erasure, holds
    from tests.plant import PUMP, Plant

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
        patch.object(
            model_client, "suggest", lambda *_: model_client.Suggestion("It sags.", "", {})
        ),
    ):
        model_drafts.draft_waiting()
    plant.observe("Still to be answered.")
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


def save(version, home):
    import metis_site

    metis_site.setup()
    from django.apps import apps
    from django.db import connection

    from audit.chain.governed import Governed
    from metis_site.jobs import background

    background.wake = lambda: None  # so that the outbox is saved with mail in it
    (home / "expected.json").write_text(json.dumps(furnish(), indent=2))
    empty = [m for m in apps.get_models() if issubclass(m, Governed) and not m.objects.exists()]
    assert not empty, empty
    connection.cursor().execute("VACUUM")
    connection.close()
    with tarfile.open(HERE / f"{version}.tar.xz", "x:xz") as archive:
        for name in ("metis.sqlite3", "ledgers", "keys", "expected.json"):
            archive.add(home / name, name)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as os.environ["METIS_HOME"]:
        save(sys.argv[1], Path(os.environ["METIS_HOME"]))
