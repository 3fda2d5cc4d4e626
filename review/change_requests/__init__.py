"""Change requests: asking a procedure's owner to write in know-how that keeps helping."""
