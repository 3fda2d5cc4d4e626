"""What IT watches: probes, measures for Prometheus, and the log."""
