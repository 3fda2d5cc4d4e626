"""The names of things that happen. Only a declared action can go on a chain.

Each app declares its actions in its `events.py`, which is imported when Django starts.
"""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise

ACTIONS: dict[str, "Action"] = {}


@dataclass(frozen=True)
class Action:
    name: str
    words: "StrOrPromise"
    # A person's URI goes on the chain only with an official act. Otherwise a pseudonym does.
    official: bool = False

    def __post_init__(self) -> None:
        if ACTIONS.setdefault(self.name, self) is not self:
            raise ValueError(f"The action {self.name} is declared twice.")
