"""What a page said when it asked for consent. A consent given meanwhile records that."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NamedTuple

from fragments.models import ConsentWording


class Shown(NamedTuple):
    language: str
    for_agents: str
    for_colleagues: str


_NOTHING = Shown("", "", "")
_shown: ContextVar[Shown] = ContextVar("consent wording", default=_NOTHING)


@contextmanager
def showing(shown: Shown) -> Iterator[None]:
    token = _shown.set(shown)
    try:
        yield
    finally:
        _shown.reset(token)


def for_agents() -> dict[str, str]:
    """The columns of a `Consent`. They are empty if another program asked, in its own words."""
    return _columns(_shown.get().for_agents)


def for_colleagues() -> dict[str, str]:
    """The columns of a `ColleagueConsent`."""
    return _columns(_shown.get().for_colleagues)


def _columns(text: str) -> dict[str, str]:
    if not text:
        return {"language": "", "wording_digest": ""}
    digest = ConsentWording.digest_of(text)
    if ConsentWording.text_with(digest) is None:
        ConsentWording.objects.update_or_create(digest=digest, defaults={"text": text})
    return {"language": _shown.get().language, "wording_digest": digest}
