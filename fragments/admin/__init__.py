# ruff: noqa: F401, I001 - importing a page registers it, and this is the order of the menu
from fragments.admin import library, observing, stores, naming, unrecognised, closed_fields, changes
from fragments.admin import patterns, questions, interviews
