from retrieval.admin import escalations, trial

__all__ = ["escalations", "trial"]
