"""Where Django looks for this app's console pages."""

# ruff: noqa: F401, I001 - importing a page registers it, and this is the order of the menu
import audit.people.admin
import audit.chain.admin
