from fragments.admin import library, observing, stores, naming  # noqa: I001 - the menu's order

__all__ = ["library", "naming", "observing", "stores"]
