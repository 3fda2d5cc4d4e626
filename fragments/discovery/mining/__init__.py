"""From a log's rows to its patterns, with no ORM and no clock.

It imports NumPy and scikit-learn, so import it only where a log is being read.
"""
