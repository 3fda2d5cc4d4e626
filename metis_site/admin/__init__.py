from metis_site.admin import deliveries, insight, upload

__all__ = ["deliveries", "insight", "upload"]
