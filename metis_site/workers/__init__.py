"""The worker's pages, at `/my/`, and their languages."""
