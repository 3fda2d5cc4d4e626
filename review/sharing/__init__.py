"""Offering a fragment to another workspace, and keeping the copy tied to its origin."""
