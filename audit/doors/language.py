"""A page or a notice may be in its reader's language, but a verb always runs in English.

So nothing that a verb stores, digests, compares, caches or returns depends on who called it.
The one exception is the sentence of a refusal, which is only ever shown.
"""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from typing import Any

from django.utils import translation

ENGLISH = "en-gb"

_reader: ContextVar[str] = ContextVar("reader's language", default=ENGLISH)


@contextmanager
def in_language(language: str) -> Iterator[None]:
    """Word a page or a notice in this language."""
    token = _reader.set(language)
    try:
        with translation.override(language):
            yield
    finally:
        _reader.reset(token)


def is_english() -> bool:
    return translation.get_language() == ENGLISH


def in_english() -> AbstractContextManager[Any]:
    return nullcontext() if is_english() else translation.override(ENGLISH)


def for_the_reader(message: Any) -> str:
    """`gettext` for a refusal that a worker can meet. It also takes a lazy string, or a label."""
    with in_english():
        english = str(message)
    with translation.override(_reader.get()):
        return translation.gettext(english)
