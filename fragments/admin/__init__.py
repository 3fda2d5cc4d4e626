from fragments.admin import library, observing, stores

__all__ = ["library", "observing", "stores"]
