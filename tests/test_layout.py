"""The shape of the source, where import-linter cannot hold it."""

import re
from importlib import import_module

import grimp
import pytest

from audit.doors.panels import PANELS
from tests.site import ROOT

APPS = ["audit", "fragments", "review", "retrieval", "metis_site"]

FIRST_RELEASE = {
    "metis_site": "setup",
    "audit.refusals": "Refusal InvalidInput NotAllowed NotFound Conflict Unavailable",
    "audit.people.actors": "Actor",
    "audit.people.workspaces": "create_workspace find_workspace",
    "audit.people.members": "add_member set_member remove_member list_members",
    "audit.people.policy": "set_policy",
    "audit.people.keys": "create_key revoke_key list_keys",
    "audit.chain.reading": "read_entries tail explain_entry",
    "audit.chain.verification": "verify_chain",
    "audit.chain.export": "export_chain",
    "audit.chain.attesting": "make_checkpoint acknowledge",
    "fragments.capture": "submit_observation list_pending_whispers",
    "fragments.answering": "answer_whisper",
    "fragments.storing": "offer_know_how",
    "fragments.endogenous": "propose_fragment",
    "fragments.library": "list_fragments show_fragment list_tacit_memory",
    "fragments.evidence": "record_evidence link_procedures",
    "fragments.recurrence": "count_as_case",
    "fragments.memory": "save_memory save_memories remove_memory list_store",
    "fragments.terms": "save_terms remove_term",
    "fragments.assets": "save_assets remove_asset",
    "review.reviews": "list_reviews open_review",
    "review.briefing": "show_review",
    "review.voting": "cast",
    "review.contests": "contest_fragment withdraw",
    "review.retirement": "retire",
    "review.erasure": "erase_fragment erase_person",
    "review.holds": "place_hold release_hold list_holds",
    "retrieval.broker": "retrieve_guidance agent_memory_context",
    "retrieval.overview": "describe_workspace",
    "retrieval.escalations": "check_escalation list_escalations show_escalation",
    "retrieval.deciding": "decide",
    "retrieval.outcomes": "report_outcome list_outcomes weigh_outcome",
    "retrieval.trial": "try_gate",
    "retrieval.recall": "recall",
}


@pytest.mark.parametrize("app", APPS)
def test_an_app_declares_its_actions_in_one_file(app):
    declaring = [p for p in (ROOT / app).rglob("*.py") if " Action(" in p.read_text()]
    assert declaring == [ROOT / app / "events.py"]


def test_no_modules_import_each_other_in_a_circle():
    graph = grimp.build_graph(*APPS, cache_dir=None)
    circles = [
        (module, imported)
        for module in graph.modules
        for imported in graph.find_modules_directly_imported_by(module)
        if graph.chain_exists(imported, module)
    ]
    assert circles == []


def test_every_name_of_the_first_release_can_still_be_imported():
    for module, names in FIRST_RELEASE.items():
        assert [name for name in names.split() if not hasattr(import_module(module), name)] == []


def test_every_panel_has_a_place_on_a_page_and_every_place_has_a_panel():
    pages = "".join(path.read_text() for path in (ROOT / "templates").rglob("*.html"))
    offered = set(re.findall(r'{% panels "(.+?)"', pages))
    assert offered == {place for place, panels in PANELS.items() if panels}


def test_only_the_gates_own_templates_load_its_tags():
    templates = (ROOT / "templates").rglob("*.html")
    assert {p.parent.name for p in templates if "retrieval_tags" in p.read_text()} == {"retrieval"}
