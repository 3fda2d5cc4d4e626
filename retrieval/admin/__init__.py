from retrieval.admin import escalations, outcomes, trial

__all__ = ["escalations", "outcomes", "trial"]
