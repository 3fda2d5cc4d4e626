from review.admin import reviews, contests, erasure  # noqa: I001 - this is the order of the menu
from review.change_requests import admin as change_requests

__all__ = ["change_requests", "contests", "erasure", "reviews"]
