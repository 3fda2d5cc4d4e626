# ruff: noqa: F401 - importing a page registers it
from metis_site.admin import (
    deliveries,
    discovery,
    entry,
    first_run,
    insight,
    labels,
    report,
    sources,
    upload,
)
