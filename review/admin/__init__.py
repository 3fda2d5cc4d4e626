# ruff: noqa: F401, I001 - importing a page registers it, and this is the order of the menu
from review.admin import reviews, contests, erasure, bulk, panels
from review.change_requests import admin as change_requests
