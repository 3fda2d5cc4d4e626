from metis_site.admin import deliveries, discovery, insight, upload

__all__ = ["deliveries", "discovery", "insight", "upload"]
