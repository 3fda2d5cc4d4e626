"""A verb words its sentences once, for every door. A page shows them in a plant's words."""

import re

from audit.models import Membership, Participant

_PERSON = re.compile(r"\bhuman:([\w.@+-]*\w)")
_CODE = re.compile(r"(?<![^\s'“(])[a-z]+(_[a-z0-9]+)+(?=[.,;:?'”)]*(\s|$))")
# A sentence may end with what to type at a terminal, in one of these forms.
_FOR_A_TERMINAL = re.compile(r"(; see|; run|, with|, or) `metis [^`]*`| \(--[^)]*\)")


def as_labels(text: object) -> str:
    """Shows centrifugal_pump as centrifugal pump, which the gate takes for the same value."""
    return _CODE.sub(lambda code: code[0].replace("_", " "), str(text))


def for_a_page(sentence: object, workspace_id: str = "") -> str:
    """Names people as this workspace may, and leaves out commands and their options."""
    said = _FOR_A_TERMINAL.sub("", str(sentence))
    uris = {found[0] for found in _PERSON.finditer(said) if workspace_id}  # none costs no query
    members = Membership.objects.filter(workspace=workspace_id, participant__uri__in=uris)
    names = {one.participant.uri: str(one) for one in members.select_related("participant")}
    return _PERSON.sub(lambda found: names.get(found[0], found[1]), said)


def plain(sentence: object, workspace_id: str = "") -> str:
    """Also in labels. The chain names two settings after near misses, which pages never say."""
    said = as_labels(sentence).replace("Near miss", "Close match")
    said = said.replace("near miss", "close match")
    return for_a_page(said, workspace_id)


def name_in(person: Participant, workspace_id: str) -> str:
    return person.name_in(workspace_id).removeprefix("human:")
