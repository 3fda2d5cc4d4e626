from metis_site.admin import deliveries, entry, insight, sources, upload

__all__ = ["deliveries", "entry", "insight", "sources", "upload"]
