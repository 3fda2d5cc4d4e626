from metis_site.admin import deliveries, first_run, insight, upload

__all__ = ["deliveries", "first_run", "insight", "upload"]
