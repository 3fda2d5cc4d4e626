"""Closing the whole gate when its answers cannot be trusted, and reopening it on record."""
