"""Keeps slow clients from using up the threads and connections of a web process."""
