"""How this app reaches the ones above it. Most are sent in a transaction, with `record`."""

from django.dispatch import Signal

# `fragment` needs reviewers: its worker has agreed to it, or an agent has proposed it.
fragment_confirmed = Signal()

# `whisper`, about a reviewer's wording, has closed. `agreed` is what the worker accepted, or None.
rewording_settled = Signal()

# A procedure or an asset, named in `what`, went from the text `before` to the text `after`.
# `fragments` are those linked to it.
linked_changed = Signal()

# A change to the terms, assets or procedures of `workspace` is over, and its lock is free again.
change_settled = Signal()

# The worker is about to answer `whisper`, about a reviewer's wording. It is sent before the lock is
# taken. A receiver returns a context manager, which is left once the answer is recorded.
rewording_expected = Signal()
