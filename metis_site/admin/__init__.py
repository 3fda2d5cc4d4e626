from metis_site.admin import deliveries, insight, labels, report, sources, upload  # noqa: F401
