"""From a person's words to a situation. It only suggests: the agent still asks the gate."""

from collections import Counter
from functools import lru_cache
from typing import Annotated

from pydantic import Field

from audit.doors.arguments import Note
from audit.doors.verbs import Result, verb
from audit.people.actors import Actor
from audit.people.roles import READERS, Role
from fragments.conditions.matching import nested
from fragments.lookup import situations
from fragments.lookup.known_names import names_of
from fragments.lookup.sentence import MACHINE, Lexicon, Sentence
from fragments.lookup.situations import Ask

TEXT_LIMIT = 1_000
MOST_FIELDS = 16  # of candidates
MOST_CANDIDATES = 5  # for each field

_NEXT = "Add a risk_class and whatever else you know, then ask the gate."
_CANDIDATES = "Keep a candidate only if the person says that it holds now. Do not guess."
_ASK = "Ask them, in one question, for whatever in ask they have not said."
_NO_MACHINE = "No machine is sure. Once you know which it is, send its id alone to get ask."


Utterance = Annotated[Note, Field(max_length=TEXT_LIMIT, description="What the person said.")]


class SuggestedContext(Result):
    context: dict[str, str | dict[str, str]] = Field(
        description="The machine and readings, if sure."
    )
    candidates: dict[str, list[str] | dict[str, list[str]]] = Field(
        description="The plant's values whose words were said, even in a denial. Likeliest first."
    )
    ask: list[Ask] = Field(description="What else the guidance for that machine depends on.")
    descriptions: dict[str, str] = Field(description="The register's words for those machines.")
    note: str


@verb
def suggest_context(actor: Actor, /, *, text: Utterance) -> SuggestedContext:
    """The plant's own names for what a sentence describes. The text is not kept."""
    actor.require(Role.AGENT, Role.CAPTURE, *READERS)
    names = names_of(actor.workspace.pk)
    said = Sentence(text, _lexicon(names))
    sure, candidates, ask = {}, said.values(), []
    if machine := said.sure_machine():
        sure[MACHINE], machines = machine.name, [machine]
        known = situations.resolve(actor.workspace.pk, {MACHINE: machine.name}).situation
        candidates = {name: some for name, some in candidates.items() if known.lacks(name)}
        ask = situations.to_ask_about(actor.workspace.pk, known)
    elif machines := said.machines()[:MOST_CANDIDATES]:
        candidates = {MACHINE: [one.name for one in machines], **candidates}

    readings = list(said.readings())
    times = Counter(name for name, _, _ in readings)
    for name, value, is_plain in readings:
        # Where several machines may be meant, nothing says whose reading it is.
        if is_plain and times[name] == 1 and (machine or not said.namings):
            sure[name] = value
            candidates.pop(name, None)
        elif value not in candidates.setdefault(name, []):
            candidates[name].append(value)

    offered = {name: some[:MOST_CANDIDATES] for name, some in [*candidates.items()][:MOST_FIELDS]}
    notes = [_CANDIDATES * bool(offered), _ASK * bool(ask), _NO_MACHINE * (not machine), _NEXT]
    return SuggestedContext(
        context=nested(sure),
        candidates=nested(offered),
        ask=[one for one in ask if one.field not in sure],
        descriptions={one.name: one.description for one in machines if one.description},
        note=" ".join(filter(None, notes)),
    )


_lexicon = lru_cache(maxsize=8)(Lexicon)
