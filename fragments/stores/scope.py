"""Which of a workspace's items may bear on a situation."""

from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import PlainValidator, WithJsonSchema

from fragments.conditions import fields
from fragments.conditions.matching import Conditions, Match, Situation
from fragments.conditions.validation import clean_situation
from fragments.models import MemoryItem


def _clean_scope(raw: Any) -> dict[str, Any]:
    """An agent may send its whole situation, but a search needs no risk class."""
    cleaned = clean_situation(raw | {"risk_class": "low"} if isinstance(raw, dict) else raw)
    return {name: value for name, value in cleaned.items() if name != "risk_class"}


ScopeInput = Annotated[
    dict[str, Any],
    PlainValidator(_clean_scope),
    WithJsonSchema(
        {
            "type": "object",
            "description": "Leaves out what is for other equipment or places.",
            "properties": {name: {"type": "string"} for name in fields.IDENTITY},
        }
    ),
]


@dataclass(frozen=True)
class Scope:
    workspace_id: str
    situation: Situation
    keys: dict[str, list[int]]  # for an index, which may find too much

    @classmethod
    def of(cls, workspace_id: str, situation: Situation) -> "Scope":
        related = {}
        for name in (name for name in fields.IDENTITY if not situation.lacks(name)):
            terms = situation.vocabulary[name]
            kinds = {kind for value in situation.values[name] for kind in terms.kinds(value)}
            if len(kinds) <= 100:  # past that, the index would be no quicker than reading on
                related[name] = sorted(situation.covering(name) | terms.spellings(kinds))
        return cls(workspace_id, situation, MemoryItem.keys_for(related))

    @property
    def stated(self) -> list[str]:
        """The identity fields that the situation gives."""
        return [name for name in fields.IDENTITY if not self.situation.lacks(name)]

    def admits(self, item: MemoryItem) -> bool:
        """An item is left out only when it and the situation disagree on an identity field."""
        identity = Conditions.of(item.context).identity
        return self.situation.match_exclusion(identity) is not Match.NO
