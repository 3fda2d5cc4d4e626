"""From a log's cells to its patterns, with no ORM and no clock.

It imports Polars, NumPy and scikit-learn, so import it only where a log is being read.
"""
