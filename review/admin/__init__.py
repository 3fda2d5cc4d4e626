from review.admin import reviews, contests, erasure, bulk  # noqa: I001 - the order of the menu

__all__ = ["bulk", "contests", "erasure", "reviews"]
