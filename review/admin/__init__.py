"""Where Django looks for this app's console pages."""

# ruff: noqa: F401 - importing a page registers it
import review.admin.contests
import review.admin.erasure
import review.admin.reviews
import review.change_requests.admin
import review.queue.admin
import review.sharing.admin
