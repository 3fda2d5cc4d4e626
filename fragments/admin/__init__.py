"""Where Django looks for this app's console pages."""

# ruff: noqa: F401, I001 - importing a page registers it, and this is the order of the menu
import fragments.admin.library
import fragments.stores.admin
import fragments.admin.vocabulary
import fragments.lookup.admin
import fragments.quorum.admin
import fragments.discovery.admin
import fragments.interviewing.admin
