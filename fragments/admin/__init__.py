"""Where Django looks for this app's console pages."""

# ruff: noqa: F401 - importing a page registers it
import fragments.admin.library
import fragments.admin.vocabulary
import fragments.discovery.admin
import fragments.interviewing.admin
import fragments.lookup.admin
import fragments.quorum.admin
import fragments.stores.admin
