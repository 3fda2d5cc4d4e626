from metis_site.admin import deliveries, insight, report, upload

__all__ = ["deliveries", "insight", "report", "upload"]
