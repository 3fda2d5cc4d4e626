"""`metis backup` and `metis restore`."""
