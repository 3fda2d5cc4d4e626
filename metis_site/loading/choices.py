"""What a person can say about how a file is to be read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from audit.refusals import InvalidInput, quoted
from fragments.formats.values import Order

Progress = Callable[[str, int, int], None]  # what is counted, how many, and of how many or else 0


def no_progress(what: str, done: int, total: int) -> None:
    """For a caller that shows no progress."""


@dataclass(frozen=True)
class Choices:
    renamed: Mapping[str, str] = field(default_factory=dict)  # by field, its column's heading
    ignored: Sequence[str] = ()  # headings
    encoding: str | None = None
    sheet: str | None = None
    dates: Order | None = None
    no_machine: Literal["skip", "load"] | None = None  # what to do with a case that names none
    # The rest are for procedures.
    defaults: Mapping[str, str] = field(default_factory=dict)  # the revision, and scope by field
    listing: tuple[str, bytes] | None = None  # the mapping file's name and content
    skip_unreadable: bool = False
    # By its source, the procedure that each replaces, or "" for none. The key "" is the only one.
    replaces: Mapping[str, str] = field(default_factory=dict)
    all_new: bool = False  # whether any other that looks like a revision is a new procedure


def pairs(given: Sequence[str], option: str, right_side: str) -> dict[str, str]:
    found: dict[str, str] = {}
    for pair in given:
        name, _, value = (part.strip() for part in pair.partition("="))
        if not (name and value):
            raise InvalidInput(f"has {quoted(pair)}; write it as FIELD={right_side}.", field=option)
        if found.setdefault(name, value) != value:
            raise InvalidInput(f"gives {quoted(name)} twice; give it once.", field=option)
    return found
