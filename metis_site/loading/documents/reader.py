"""Reads documents in a process of its own, with a cap on its memory and on its time for each.

A small PDF can unpack without end or crash the library, which is also not safe in threads. This way
such a file is refused by name, and the server and the rest of the folder go on.
"""

import json
import subprocess
import sys
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, Self

from audit.inputs.texts import DOCUMENT_LIMIT
from audit.refusals import InvalidInput
from metis_site.loading.documents import caps, markdown
from metis_site.loading.formats import archives

MOST_MEMORY = 600_000_000
MOST_SECONDS = 30  # of processor time


class Reader:
    """Use it in a `with`. The process starts at the first document, and again after a crash."""

    _process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            with suppress(OSError):  # it ends when its input does
                self._process.__exit__(None, None, None)
        self._process = None

    def read(self, name: str, data: bytes) -> markdown.Text:
        self._process = self._process or subprocess.Popen(  # noqa: S603 (this very module)
            [sys.executable, "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=Path(__file__).parents[3],
        )
        pipes: Any = self._process
        with suppress(OSError):  # it has died; on Windows that is no BrokenPipeError
            pipes.stdin.writelines([json.dumps([name, len(data)]).encode(), b"\n", data])
            pipes.stdin.flush()
        if not (line := pipes.stdout.readline()):
            self.__exit__()
            raise InvalidInput(
                f"{name} could not be read within the limits of {MOST_MEMORY // 1_000_000} MB of "
                f"memory and {MOST_SECONDS} s; save it again, or load it in parts."
            )
        if isinstance(answer := json.loads(line), str):
            raise InvalidInput(answer)
        return markdown.Text(**answer)


def read(name: str, data: bytes) -> markdown.Text:
    if data.startswith(archives.ZIP):
        from metis_site.loading.documents import word

        text = word.read(name, data)
    else:
        from metis_site.loading.documents import pdf

        text = pdf.read(name, data)
    if len(text.content) > DOCUMENT_LIMIT:
        raise markdown.too_long(name)
    if not text.content:
        raise InvalidInput(f"{name} has no text.")
    if markdown.UNKNOWN in text.content:
        text.notes.append(f"Some symbols could not be read, and stand as {markdown.UNKNOWN}.")
    return text


def _serve(requests: IO[bytes]) -> None:
    allow_more_time = caps.impose(MOST_MEMORY, MOST_SECONDS)
    for line in requests:
        name, size = json.loads(line)
        allow_more_time()
        try:
            answer: object = asdict(read(name, requests.read(size)))
        except InvalidInput as refusal:
            answer = str(refusal)
        sys.stdout.write(json.dumps(answer) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    with suppress(MemoryError, KeyboardInterrupt):
        _serve(sys.stdin.buffer)
