from metis_site.admin import deliveries, insight, sources, upload

__all__ = ["deliveries", "insight", "sources", "upload"]
