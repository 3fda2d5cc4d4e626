# In the order of the console's menu.
from retrieval.admin import escalations, rulings, floors, outcomes, trial, scenarios, recall  # isort: skip

__all__ = ["escalations", "floors", "outcomes", "recall", "rulings", "scenarios", "trial"]
