"""The console's menu: a link for each job, and a tab for each page that the job needs."""

from typing import Any, NamedTuple

from django.contrib import admin
from django.http import HttpRequest
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from audit.doors import scope
from audit.doors.pages import PAGES

# A tab names a `ConsolePage`, or the model of a `ConsoleAdmin`.
MENU: dict[Any, dict[str, Any]] = {
    _("Reviews"): {
        "review_review": _("Reviews"),
        "review_contest": _("Contests"),
        "retrieval_outcomereport": _("Outcomes"),
        "fragments_waitingchange": _("Edits to approve"),
    },
    _("Escalations"): {
        "retrieval_escalation": _("Escalations"),
        "retrieval_ruling": _("Rulings"),
    },
    _("Stops"): {
        "retrieval_stop": _("Stops"),
        "retrieval_riskfloor": _("Risk floors"),
        "retrieval_closure": _("Gate closures"),
    },
    _("Know-how"): {
        "fragments_fragment": _("Fragments"),
        "review_changerequest": _("Procedure requests"),
        "shares": _("Shares"),
    },
    _("Collect know-how"): {
        "where_to_ask": _("Where to ask"),
        "fragments_question": _("Questions"),
        "start_interview": _("Interviews"),
        "fragments_observation": _("Record an observation"),
        "fragments_pattern": _("Patterns"),
        "discover": _("Find patterns in a log"),
    },
    _("Machines"): {
        "fragments_asset": _("Assets"),
        "fragments_term": _("Vocabulary"),
        "fragments_unrecognisedvalue": _("Unrecognised values"),
        "fragments_closedfield": _("Closed fields"),
        "labels": _("Machine labels"),
    },
    _("Documents"): {
        "fragments_procedure": _("Procedures"),
        "fragments_fact": _("Facts"),
        "fragments_case": _("Past cases"),
        "upload": _("Load a file"),
        "metis_site_ingestsource": _("Record sources"),
    },
    _("Test the gate"): {
        "try_gate": _("Try the gate"),
        "retrieval_scenario": _("Scenarios"),
        "validation_record": _("Validation record"),
    },
    _("Report"): {
        "report": _("Report"),
        "audit_entry": _("Chain entries"),
    },
    _("People"): {
        "audit_membership": _("Members"),
        "invitations": _("Invitations"),
        "metis_site_tablet": _("Shared tablets"),
        "free_badge": _("Free a badge number"),
        "review_erasurerequest": _("Erasures"),
        "review_legalhold": _("Legal holds"),
    },
    _("Settings"): {
        "audit_policy": _("Policy"),
        "audit_apikey": _("API keys"),
        "audit_tokensubject": _("Token subjects"),
        "metis_site_delivery": _("Unsent messages"),
    },
}


class Tab(NamedTuple):
    job: Any
    label: Any
    url: str
    page: Any  # a `ConsoleAdmin`, or the class of a `ConsolePage`


def tabs() -> list[Tab]:
    pages: dict[str, tuple[str, Any]] = {page.name: (page.name, page) for page in PAGES}
    for model, page in admin.site._registry.items():
        name = model._meta.label_lower.replace(".", "_")
        pages[name] = (f"{name}_changelist", page)
    return [
        Tab(job, label, reverse(f"admin:{pages[name][0]}"), pages[name][1])
        for job, labels in MENU.items()
        for name, label in labels.items()
    ]


def around(request: HttpRequest) -> dict[str, Any]:
    """What surrounds a page: the workspaces, the jobs, and the tabs of the page's own job."""
    here, home = scope.here(request), reverse("admin:index")
    mine = [tab for tab in tabs() if scope.holds(request, here.pk, *tab.page.seen_by)]
    current = next((tab for tab in mine if request.path.startswith(tab.url)), None)
    jobs: dict[Any, str] = {}
    for tab in mine:
        jobs.setdefault(tab.job, tab.url)

    def way_into(workspace_id: str) -> str:
        stays = current and scope.holds(request, workspace_id, *current.page.seen_by)
        return current.url if current and stays else home

    return {
        "here": here,
        "others": [
            (one, way_into(pk))
            for pk, one in scope.console_workspaces(request).items()
            if one != here
        ],
        "jobs": jobs.items(),
        "current": current,
        "tabs": [tab for tab in mine if current and tab.job == current.job],
    }
