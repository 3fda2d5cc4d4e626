"""Handing a situation to a person, and what their decisions then mean for the gate."""
