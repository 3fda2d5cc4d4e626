# In the order of the console's menu.
from retrieval.admin import escalations, rulings, floors, outcomes, trial  # isort: skip

__all__ = ["escalations", "floors", "outcomes", "rulings", "trial"]
