"""How this app reaches the ones above it. Each is sent inside the transaction, with `record`."""

from django.dispatch import Signal

# `fragment` needs reviewers: its worker has agreed to it, or an agent has proposed it.
fragment_confirmed = Signal()

# `whisper`, about a reviewer's wording, has closed. `agreed` is what the worker accepted, or None.
rewording_settled = Signal()

# A procedure or an asset, named in `what`, went from the text `before` to the text `after`.
# `fragments` are those linked to it.
linked_changed = Signal()

# Someone is about to erase words that belong to no fragment. A receiver may refuse.
erasing = Signal()
