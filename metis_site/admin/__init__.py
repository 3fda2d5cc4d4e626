from metis_site.admin import deliveries, discovery, entry, insight, labels, report, sources, upload  # noqa: F401
