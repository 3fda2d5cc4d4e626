"""Participants, workspaces, roles and policy."""
