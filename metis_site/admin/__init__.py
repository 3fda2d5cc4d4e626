from metis_site.admin import deliveries, insight, labels, upload

__all__ = ["deliveries", "insight", "labels", "upload"]
