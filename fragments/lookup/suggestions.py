"""From a person's words to a situation. It only suggests: the agent still asks the gate."""

from functools import lru_cache
from typing import Annotated

from pydantic import AfterValidator, Field

from audit.doors.arguments import Note
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from fragments.conditions.matching import nested
from fragments.conditions.vocabulary import normalise
from fragments.lookup.known_names import KnownNames, names_of
from fragments.lookup.name_index import RegisterSearch
from fragments.lookup.speech.parser import SituationParser

TEXT_LIMIT = 1_000
MOST_FIELDS = 16  # of candidates

_NEXT = "Add a risk_class and whatever else you know, then ask the gate."
_ASK = "Ask the person which candidates hold, if any; do not guess."
_NOTHING = "None of these words is a name that the plant uses. Ask the person which machine it is."


def _brief(text: str) -> str:
    if len(text) > TEXT_LIMIT:
        raise ValueError(f"has {len(text):,} characters; the limit is {TEXT_LIMIT:,}.")
    return text


Utterance = Annotated[
    Note,
    AfterValidator(_brief),
    Field(description="What the person said.", json_schema_extra={"maxLength": TEXT_LIMIT}),
]


class SuggestedContext(Result):
    context: dict[str, str | dict[str, str]] = Field(description="The fields that are sure.")
    candidates: dict[str, list[str] | dict[str, list[str]]] = Field(
        description="For each doubtful field, the values that may be meant, likeliest first."
    )
    descriptions: dict[str, str] = Field(description="The register's words for those machines.")
    note: str


@verb
def suggest_context(actor: Actor, /, *, text: Utterance) -> SuggestedContext:
    """The plant's own names for what a sentence describes. The text is not kept."""
    actor.require(Role.AGENT, Role.CAPTURE, *READERS)
    heard = parser_for(names_of(actor.workspace.pk)).understand(text)
    candidates = dict(list(heard.candidates.items())[:MOST_FIELDS])
    ids = candidates.get("equipment_id") or filter(None, [heard.sure.get("equipment_id")])
    machines = (heard.machines[normalise(one)] for one in ids)
    return SuggestedContext(
        context=nested(heard.sure),
        candidates=nested(candidates),
        descriptions={one.name: one.description for one in machines if one.description},
        note=f"{_ASK} {_NEXT}" if candidates else _NEXT if heard.sure else _NOTHING,
    )


@lru_cache(maxsize=8)
def parser_for(names: KnownNames) -> SituationParser:
    spellings = {field: names.spellings(field) for field in sorted(names.field_names)}
    return SituationParser(
        spellings, names.units, names.vocabulary, RegisterSearch(names.workspace_id)
    )
