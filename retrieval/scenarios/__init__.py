"""Scenarios: situations, each with the answer that the gate must keep giving."""
