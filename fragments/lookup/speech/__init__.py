"""Reads a sentence as an operator speaks it. Nothing here touches the database."""
