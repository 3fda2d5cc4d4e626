"""Reads documents in a process of its own, with a cap on its memory and on its time for each.

A small PDF can unpack without end or crash the library, which is also not safe in threads. This way
such a file is refused by name, and the server and the rest of the folder go on.
"""

from audit.doors.arguments import DOCUMENT_LIMIT
from audit.refusals import InvalidInput
from fragments.formats import archives, markdown
from metis_site.ops.capped_child import Child, ChildDied

MOST_MEMORY = 600_000_000
MOST_SECONDS = 30  # of processor time


class Reader(Child):
    def __init__(self) -> None:
        super().__init__(memory=MOST_MEMORY, seconds=MOST_SECONDS)

    def read(self, name: str, data: bytes) -> markdown.Text:
        try:
            return self.call(read, name, data)
        except ChildDied:
            raise InvalidInput(
                f"{name} could not be read within the limits of {MOST_MEMORY // 1_000_000} MB of "
                f"memory and {MOST_SECONDS} s; save it again, or load it in parts."
            ) from None


def read(name: str, data: bytes) -> markdown.Text:
    if data.startswith(archives.ZIP):
        from fragments.formats import word

        text = word.read(name, data)
    else:
        from metis_site.loading.documents import pdf

        text = pdf.read(name, data)
    if len(text.content) > DOCUMENT_LIMIT:
        raise markdown.too_long(name)
    if not text.content:
        raise InvalidInput(f"{name} has no text.")
    if "~~" in text.content:
        text.notes.append("It has words that are struck out, which stand between ~~ marks.")
    return text
