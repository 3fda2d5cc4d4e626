from audit.admin import people, subjects, chain  # noqa: I001 - this is the order of the menu

__all__ = ["chain", "people", "subjects"]
