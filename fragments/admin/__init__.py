from fragments.admin import library, observing, stores  # noqa: I001 - the menu's order
from fragments.admin import naming, closed_fields, changes
from fragments.admin import patterns, questions

__all__ = ["changes", "closed_fields", "library", "naming", "observing", "stores"]
__all__ += ["patterns", "questions"]
