from fragments.admin import library, observing, stores  # noqa: I001 - the menu's order
from fragments.admin import naming, unrecognised, closed_fields, changes

__all__ = ["changes", "closed_fields", "library", "naming", "observing", "stores", "unrecognised"]
