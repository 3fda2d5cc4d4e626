"""Putting a situation to the gate, and making an answer of what it says."""
