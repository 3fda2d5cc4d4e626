"""Where Django looks for this app's console pages."""

# ruff: noqa: F401, I001 - importing a page registers it, and this is the order of the menu
import metis_site.notifications.admin
import metis_site.insight.admin
import metis_site.entry.admin
import metis_site.ops.admin
import metis_site.workers.admin
import metis_site.report.admin
import metis_site.loading.ingest.admin
import metis_site.loading.admin
