"""How this app reaches the ones above it. Each is sent inside the transaction, with `record`."""

from django.dispatch import Signal

# `fragment` has the worker's agreement and needs reviewers.
fragment_confirmed = Signal()

# `whisper`, about a reviewer's wording, has closed. `agreed` is what the worker accepted, or None.
rewording_settled = Signal()
