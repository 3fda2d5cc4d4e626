"""The worker's page, at `/my/`."""
