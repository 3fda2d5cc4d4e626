from fragments.admin import library, observing, stores  # noqa: I001 - the menu's order
from fragments.admin import naming, closed_fields, changes, interviews

__all__ = ["changes", "closed_fields", "interviews", "library", "naming", "observing", "stores"]
