from review.admin import reviews, contests, erasure  # noqa: I001 - this is the order of the menu

__all__ = ["contests", "erasure", "reviews"]
