"""Situations, the conditions that a fragment puts on them, and how the two compare.

Everything here is pure: no ORM and no clock.
"""
