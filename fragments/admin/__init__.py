from fragments.admin import library, observing, stores  # noqa: F401, I001 - the menu's order
from fragments.admin import naming, unrecognised, closed_fields, changes, interviews  # noqa: F401
from fragments.admin import patterns, questions  # noqa: F401
