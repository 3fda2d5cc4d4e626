"""Keeps people out of patterns.

No list of headings or names could be complete, so any column may say who did the work. Its values
are shown only where there is a reason to think that they say something else.
"""

import re
from collections.abc import Collection
from dataclasses import dataclass

from fragments.conditions.values import normalise
from fragments.conditions.vocabulary import Vocabulary
from fragments.discovery.mining.headings import Heading

# These catch only the plainest slips, in a context field or in the action that a user typed.
_WHO = r"(crew|team|gang|squad|operator|worker|badge|employee|technician|user)"
_SAYS_WHO = re.compile(rf"{_WHO}( ?(id|no|number|name))?|name|\w+ed ?by")
_IS_SOMEONE = re.compile(
    rf"""
    \S+@\S+\.\S+ | human:\S+ | ([A-Z]\.\s?)+[A-Z][a-z'-]+
    | (?i:{_WHO}[\s_#-]*(\d+|[a-z]) | (crew|team)[\s_-]\w+ | \w+[\s_-](crew|team))
    """,
    re.VERBOSE,
)


@dataclass(frozen=True)
class Disclosure:
    """Which of a log's values may be shown and stored."""

    included: Collection[Heading]
    vocabulary: Vocabulary

    def allows(self, heading: Heading, value: str) -> bool:
        return (
            heading in self.included
            or self.vocabulary[heading.key].knows(normalise(value))
            or (heading.is_a_field and not _IS_SOMEONE.fullmatch(value))
        )


def plainly_says_who(heading: Heading, value: str) -> bool:
    """True of "Operator ID=7" and "Closed by=JS", and not of "Operator action=ease off"."""
    return bool(_SAYS_WHO.fullmatch(" ".join(heading.words)) or _IS_SOMEONE.fullmatch(value))
