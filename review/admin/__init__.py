"""Where Django looks for this app's console pages."""

# ruff: noqa: F401, I001 - importing a page registers it, and this is the order of the menu
import review.admin.reviews
import review.admin.contests
import review.admin.erasure
import review.queue.admin
import review.change_requests.admin
