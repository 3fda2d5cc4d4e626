# ruff: noqa: F401, I001 - importing a page registers it, and this is the order of the menu
from retrieval.admin import escalations, stops, rulings, floors, outcomes, trial, scenarios, recall
from retrieval.admin import closures, panels
