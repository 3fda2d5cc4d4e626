"""Where Django looks for this app's console pages."""

# ruff: noqa: F401 - importing a page registers it
import audit.chain.admin
import audit.people.admin
