from metis_site.admin import deliveries, insight, labels, sources, upload  # noqa: F401
