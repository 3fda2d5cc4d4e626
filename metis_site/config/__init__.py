"""Reads the settings from the environment, or says in one sentence what is wrong with them.

No sentence repeats a value that could hold a password.
"""
