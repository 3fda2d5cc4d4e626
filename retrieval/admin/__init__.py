"""Where Django looks for this app's console pages."""

# ruff: noqa: F401, I001 - importing a page registers it, and this is the order of the menu
import retrieval.escalation.admin
import retrieval.admin.stops
import retrieval.admin.floors
import retrieval.admin.outcomes
import retrieval.admin.trial
import retrieval.scenarios.admin
import retrieval.closures.admin
import retrieval.admin.panels
