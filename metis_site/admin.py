"""Where Django looks for this app's console pages."""

# ruff: noqa: F401 - importing a page registers it
import metis_site.console.admin
import metis_site.entry.admin
import metis_site.insight.admin
import metis_site.loading.admin
import metis_site.loading.ingest.admin
import metis_site.notifications.admin
import metis_site.ops.admin
import metis_site.report.admin
import metis_site.report.effect_panel
import metis_site.workers.admin
