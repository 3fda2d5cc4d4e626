"""Where Django looks for this app's console pages."""

# ruff: noqa: F401 - importing a page registers it
import retrieval.admin.floors
import retrieval.admin.outcomes
import retrieval.admin.panels
import retrieval.admin.stops
import retrieval.admin.trial
import retrieval.closures.admin
import retrieval.escalation.admin
import retrieval.scenarios.admin
