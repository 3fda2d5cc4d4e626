"""The ways a verb says no. Each carries a sentence for the caller, and nothing was changed."""

from collections.abc import Iterable
from difflib import get_close_matches


class Refusal(Exception):
    """With a `field`, the argument's name begins the sentence and `problem` is the rest of it."""

    status = 400
    headers: dict[str, str] = {}

    def __init__(self, problem: str, *, field: str = "") -> None:
        super().__init__(f"{field} {problem}" if field else problem)
        self.problem, self.field = problem, field


class InvalidInput(Refusal):
    status = 422


class NotIdentified(Refusal):
    status = 401
    headers = {"WWW-Authenticate": "Bearer"}


class NotAllowed(Refusal):
    status = 403


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    """The request is sound, but not in the state that things are in."""

    status = 409


class StaleView(Conflict):
    """The person was looking at something that has since changed."""


class TooLarge(InvalidInput):
    status = 413


class TooManyRequests(Refusal):
    status = 429

    def __init__(self, sentence: str, *, retry_after: int) -> None:
        super().__init__(sentence)
        self.headers = {"Retry-After": str(retry_after)}


class Unavailable(Refusal):
    """The record could not be written. The same request may succeed later."""

    status = 503
    headers = {"Retry-After": "5"}


def quoted(value: object) -> str:
    """A caller's value, short and printable enough to repeat in a refusal."""
    text = str(value)
    return repr(text if len(text) <= 60 else text[:60] + "…")


def suggestion(word: object, known: Iterable[str]) -> str:
    """The hint for a wrong name: the nearest right one, or else all of them."""
    names = list(known)
    for nearest in get_close_matches(str(word)[:60].lower(), names, n=1):
        return f"did you mean {nearest}?"
    return f"use one of {', '.join(names)}." if names else "leave it out."
