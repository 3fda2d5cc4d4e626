from metis_site.admin import deliveries, discovery, insight, labels, report, sources, upload  # noqa: F401
